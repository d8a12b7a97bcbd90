//! When the options call for a replacement, and how one is made.

use std::{borrow::Cow, sync::Arc};

use plumb_core::{
    Map, PathPattern, Problem, Urn, Value,
    diff::{self, Change},
    event::Op,
    lock,
    monitor::Goal,
    provider::{Desired, Occasion, Target},
};
use plumb_state::{Condition, Entry, Record, RecordId};

use super::{Done, Resource, dependents, step::Start};
use crate::{
    place::Placement,
    standstill,
    task::{Details, Stop, Task},
    teardown,
    write::{self, Disposal, Existing},
};

/// The goal's inputs, with the `recorded` values wherever changes are ignored.
pub(crate) fn inputs_of<'a>(
    task: &Task<'_>,
    goal: &'a Goal,
    recorded: Option<&Map>,
) -> Cow<'a, Map> {
    let mut inputs = Cow::Borrowed(&goal.inputs);
    for (pattern, recorded) in
        goal.options.ignore_changes.iter().filter_map(|it| Some((it, recorded?)))
    {
        if !pattern.restore(recorded, inputs.to_mut()) {
            task.cx.warn(format!(
                "cannot ignore all changes at `{pattern}`: elements were added or removed"
            ));
        }
    }
    inputs
}

/// Why the program or the user wants the resource of record `old` replaced, if they do.
pub(crate) fn demanded(
    task: &Task<'_>,
    patterns: &[PathPattern],
    place: &Placement,
    old: &Record,
    changes: &[Change],
) -> Option<String> {
    let watched = changes.iter().find(|change| patterns.iter().any(|it| it.covers(&change.path)));
    if task.run.settings.selection.replaces(&place.urns) {
        Some("`--replace` names it".into())
    } else if let Some(other) = &place.replaced_with {
        Some(format!("`{}`, in its `replaceWith`, is replaced", other.name()))
    } else if let Some(holder) = replaced_holder(task, old, place) {
        Some(format!("`{}`, in its `deletedWith`, is replaced", holder.name()))
    } else if triggers(&old.terms.trigger, &place.terms.trigger) {
        Some("its `replacementTrigger` changes".into())
    } else {
        watched.map(|change| format!("`{}` is in its `replaceOnChanges`", change.path))
    }
}

/// The resource that this one's object goes with, if that now has another object.
fn replaced_holder(task: &Task<'_>, old: &Record, place: &Placement) -> Option<Urn> {
    let (before, now) =
        old.terms.deleted_with.zip(place.terms.deleted_with).filter(|(a, b)| a != b)?;
    let ledger = task.run.ledger();
    let (before, now) = (ledger.get(before)?.record, ledger.get(now)?.record);
    (before.urn == now.urn).then(|| now.urn.clone())
}

fn triggers(old: &Value, new: &Value) -> bool {
    let as_map = |value: &Value| Map::from([(String::new(), value.clone())]);
    [old, new].iter().all(|value| *value.exposed() != Value::Null)
        && !diff::between(&as_map(old), &as_map(new)).is_empty()
}

/// One run may both unprotect a resource and replace it.
pub(crate) fn check_allowed(goal: &Goal, place: &Placement, old: &Record) -> Result<(), Problem> {
    if old.terms.protect && place.terms.protect {
        return Err(Problem::new("it would be replaced, and it is protected")
            .hint("undo the change, or set `protect` to false"));
    }
    if goal.options.import.is_some() {
        return Err(Problem::new("it would be replaced, and it still has the `import` option")
            .hint("undo the change, or remove `import`"));
    }
    Ok(())
}

/// Gives up the record of a replaced object, which then goes at the end of this run or a later one.
pub(crate) fn retire(task: &Task<'_>, id: RecordId) {
    let mut ledger = task.run.ledger();
    if ledger.replace(id, task.urn())
        && let Some(found) = ledger.get(id)
    {
        let mut record = Record::clone(&found.record);
        record.terms.protect = false;
        task.run.commit_in(&mut ledger, Entry::Put(id, Arc::new(record)));
    }
}

impl Resource<'_> {
    /// Creates the successor first, unless it needs the old object's name or is told otherwise.
    pub(super) async fn replace(
        &self,
        prior: &Existing,
        desired: &Desired,
        provider_deletes_first: bool,
        mut details: Details,
    ) -> Done {
        let (task, run, id) = (self.task, self.task.run, prior.found.id);
        if prior.condition != Condition::Deleted && lock(&run.irreplaceable).contains(&id) {
            standstill::tell(task, "going back would replace it");
            task.start(Op::Same, Details::of(&prior.found.record));
            return self.keep(prior, prior.object.clone()).await;
        }
        let successor = match self.provider.keeps_name(&prior.object) {
            true => desired.clone(),
            false => self.check_as(Some(&prior.object), None).await?,
        };
        details.new_inputs = Some(successor.inputs.clone());
        task.start(Op::Replace, details.clone());
        task.keeps_to_plan()?;
        check_allowed(self.goal, self.place, &prior.found.record)?;

        let same_object =
            successor.identity.is_some() && successor.identity == prior.object.identity;
        // The old object of a renamed one may yet go to another resource, so only the end of the
        // run can tell whether it is destroyed.
        let renamed = desired.identity.is_some() && desired.identity != prior.object.identity;
        let deleted = prior.condition == Condition::Deleted;
        if same_object && !deleted && prior.found.record.terms.retain_on_delete {
            return Err(Problem::new(
                "it would be replaced under the same name, and the old object is to be retained",
            )
            .hint("undo the change, or give the object another name")
            .hint("to let the old object go, first remove `retainOnDelete` in an `up` of its own")
            .into());
        }
        if !renamed && !deleted && !run.may_destroy(id) {
            return Err(unapproved("it").into());
        }
        let asked = self.goal.options.delete_before_replace.unwrap_or(provider_deletes_first);
        let made_way = deleted
            || ((same_object || asked)
                && self.make_way(prior, renamed, same_object, &details).await?);
        if made_way && (same_object || successor.identity.is_none()) {
            return self.write(id, Start::Nothing(Target::Successor), &successor).await;
        }

        retire(task, id);
        let made = match successor.identity {
            Some(_) => self.claim(&successor, None).await?,
            None => None,
        };
        match made {
            // An earlier try of this replacement has made it already.
            Some(made) => self.update(&made, None, &successor).await,
            None => {
                let target = if made_way { Target::Successor } else { Target::New };
                self.arrive(None, &successor, target, Op::Replace, details).await
            }
        }
    }

    /// Deletes the old object, after the dependents that hold it in place. Returns false if it is
    /// no longer this resource's to delete.
    async fn make_way(
        &self,
        prior: &Existing,
        renamed: bool,
        same_object: bool,
        details: &Details,
    ) -> Result<bool, Stop> {
        let (task, run, id) = (self.task, self.task.run, prior.found.id);
        let turn = task.unless_halted(run.clearing.lock(), Stop::Skipped).await?;
        if !(run.may_destroy(id) && run.ledger().hold(id, task.urn())) {
            return Ok(false);
        }
        let mut disposal = Disposal::of(&prior.found.record.terms, |_| false);
        let occasion = if same_object { Occasion::Replacement } else { Occasion::Removal };
        if disposal == Disposal::Delete {
            let parting;
            (disposal, parting) = write::plan_removal(task, prior, occasion).await?;
            if disposal == Disposal::HandBack && same_object {
                return Err(not_ours(&parting.reasons).into());
            }
            if !parting.reasons.is_empty() {
                let reasons = [details.reasons.clone(), parting.reasons].concat();
                task.start(Op::Replace, Details { reasons, ..details.clone() });
            }
        }
        if disposal == Disposal::Delete {
            teardown::check_contents(
                run,
                [&*prior.found.record].into_iter(),
                Occasion::Replacement,
                |other| other == id,
            )?;
        }
        dependents::clear(task, id).await?;
        // Whoever wants a name that this resource gives up must wait until it is free.
        let _turn = renamed.then_some(turn);

        write::remove(task, prior.found.clone(), disposal, prior.now(Condition::Deleted)).await?;
        Ok(true)
    }
}

fn not_ours(reasons: &[String]) -> Problem {
    Problem::new("it would be replaced, and its object is not this stack's to delete")
        .detail(reasons.join("\n"))
        .hint("undo the change, or delete the object yourself and run `plumb up` again")
}

pub(super) fn unapproved(what: &str) -> Problem {
    Problem::new(format!("{what} would be replaced, which the preview did not show"))
        .detail("It was left as it is.")
        .hint("run `plumb up` again, and review the new plan")
}
