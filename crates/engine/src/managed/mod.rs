//! Brings a real object to its goal: find its record, plan, and take the step.

mod dependents;
mod import;
pub(crate) mod replacement;
mod step;

use std::time::Duration;

use plumb_core::{
    PathPattern, Problem, Provider,
    diff::{self, Change},
    event::{Op, Role},
    monitor::{Goal, ResourceState},
    provider::{Desired, Known, Object, Plan, Prior, Target},
};
use plumb_state::{Condition, RecordId};

use crate::{
    declare::Reached,
    place::Placement,
    task::{Details, Limit, Stop, Task},
    write::{self, Existing},
};

pub(crate) async fn converge(
    task: &Task<'_>,
    goal: &Goal,
    place: &Placement,
) -> Result<Reached, Stop> {
    if let Some(lacking) = &place.lacks {
        return Err(Problem::new(format!(
            "it needs `{lacking}`, which does not exist and is left out"
        ))
        .hint("target that resource too, or leave this one out as well")
        .into());
    }
    let run = task.run;
    let provider_id = run.providers.for_goal(run, goal, place).await?;
    let provider = run.providers.get(run, provider_id)?;
    let resource = Resource { task, goal, place, provider_id, provider: &*provider };

    let named = resource.named().await?;
    let (prior, (id, mut state)) = if let Some(id) = resource.id_to_import(named.as_ref()) {
        let done = resource.import(id, named.as_ref()).await?;
        (named, done)
    } else {
        let desired = resource.check(named.as_ref().map(|named| &named.object)).await?;
        let prior = resource.claim(&desired, named.as_ref()).await?;
        let done = resource.reach(prior.as_ref(), desired).await?;
        (prior, done)
    };
    write::hide_outputs(&mut state.outputs, &place.terms);
    Ok(Reached::new(id, prior.as_ref().map(|prior| &prior.found), state))
}

struct Resource<'a> {
    task: &'a Task<'a>,
    goal: &'a Goal,
    place: &'a Placement,
    provider_id: RecordId,
    provider: &'a dyn Provider,
}

type Done = Result<(RecordId, ResourceState), Stop>;

impl Resource<'_> {
    /// The record that has this resource's name, or one of its aliases.
    async fn named(&self) -> Result<Option<Existing>, Stop> {
        loop {
            let found = self.task.run.ledger().named(&self.place.urns, Role::Managed);
            let Some(found) = found else { return Ok(None) };
            // An intent that came to nothing is dropped, and may have hidden an older record.
            if let Some(existing) = write::settle(self.task, found).await? {
                return Ok(Some(existing));
            }
        }
    }

    async fn check(&self, prior: Option<&Object>) -> Result<Desired, Stop> {
        self.check_as(prior, prior).await
    }

    /// Ignored inputs come from `remembered`, and drawn names from `prior`.
    async fn check_as(
        &self,
        remembered: Option<&Object>,
        prior: Option<&Object>,
    ) -> Result<Desired, Stop> {
        let inputs = replacement::inputs_of(self.task, self.goal, remembered.map(|it| &*it.inputs));
        let limit = self.limit(remembered.is_some());
        self.task.read(limit, || self.provider.check(&self.task.cx, &inputs, prior)).await
    }

    /// Reserves the desired object, and returns the record that the step starts from.
    async fn claim(
        &self,
        desired: &Desired,
        named: Option<&Existing>,
    ) -> Result<Option<Existing>, Stop> {
        let (run, identity) = (self.task.run, desired.identity.as_ref());
        let holder = identity.and_then(|identity| run.ledger().holder(identity));
        let is_own = holder.as_ref().is_none_or(|holder| holder.record.urn == *self.task.urn());
        if let Some(holder) = holder {
            write::settle(self.task, holder).await?;
        }
        let _turn =
            if identity.is_some() && is_own { None } else { Some(run.clearing.lock().await) };
        let prior =
            run.ledger().claim(self.task.urn(), identity, named.map(|named| named.found.id))?;
        Ok(prior.and_then(Existing::of))
    }

    async fn reach(&self, prior: Option<&Existing>, desired: Desired) -> Done {
        let task = self.task;
        let Some(prior) = prior else {
            task.start(Op::Create, self.details(None, &desired, Vec::new()));
            return self.create(&desired, Target::New).await;
        };
        prior.object.inputs.values().for_each(|input| task.run.events.conceal(input));
        let details = |changes| self.details(Some(prior), &desired, changes);
        match self.plan(prior, &desired).await? {
            Plan::Same => {
                task.start(Op::Same, details(Vec::new()));
                self.keep(prior, prior.object.clone()).await
            }
            Plan::Equivalent(object) => {
                task.start(Op::Same, details(Vec::new()));
                self.keep(prior, object).await
            }
            Plan::Update(changes) => {
                let unknown = Known::new(&desired).is_none();
                let reason =
                    unknown.then(|| "once its inputs are known, it may need replacing".to_owned());
                task.start(Op::Update, Details { reason, ..details(changes) });
                self.update(prior, &desired).await
            }
            Plan::Recreate => {
                let reason = Some(match prior.condition {
                    Condition::Interrupted => "it no longer exists".to_owned(),
                    _ => "it was deleted outside this stack".to_owned(),
                });
                task.start(Op::Create, Details { reason, ..details(Vec::new()) });
                self.write(prior.found.id, None, &desired, Target::New).await
            }
            Plan::Replace { changes, reason, delete_first } => {
                let details = Details { reason: Some(reason), ..details(changes) };
                self.replace(prior, &desired, delete_first, details).await
            }
        }
    }

    /// The provider's plan, unless the program or the user asks for a replacement.
    async fn plan(&self, prior: &Existing, desired: &Desired) -> Result<Plan, Stop> {
        let (task, run) = (self.task, self.task.run);
        let edits = || diff::between(&prior.object.inputs, &desired.inputs);
        let patterns = self.checked_paths(&self.goal.options.replace_on_changes);
        let demanded = |changes: &[Change]| {
            replacement::demanded(task, &patterns, self.place, &prior.found.record, changes)
        };
        // A provider with identities may refuse to replace unasked, so it is not even asked.
        let watched = desired.identity.is_some() && !patterns.is_empty();
        let reason = if prior.condition == Condition::Deleted {
            Some("it was deleted to make way".to_owned())
        } else if run.providers.supersedes(run, prior.provider, self.provider_id).await? {
            Some("its provider is replaced".to_owned())
        } else {
            demanded(&if watched { edits() } else { Vec::new() })
        };
        if let Some(reason) = reason {
            return Ok(Plan::Replace { changes: edits(), reason, delete_first: false });
        }

        let from =
            Prior { object: &prior.object, interrupted: prior.condition == Condition::Interrupted };
        Ok(
            match task
                .read(self.limit(true), || self.provider.plan(&task.cx, desired, from))
                .await?
            {
                Plan::Update(changes) => match demanded(&changes) {
                    Some(reason) => Plan::Replace { changes, reason, delete_first: false },
                    None => Plan::Update(changes),
                },
                plan => plan,
            },
        )
    }

    fn details(
        &self,
        prior: Option<&Existing>,
        desired: &Desired,
        mut changes: Vec<Change>,
    ) -> Details {
        let hidden = self.checked_paths(&self.goal.options.hide_diffs);
        changes.retain(|change| !hidden.iter().any(|pattern| pattern.covers(&change.path)));
        Details {
            changes: write::hide_changes(changes, &self.place.terms),
            new_inputs: Some(desired.inputs.clone()),
            ..prior.map(|prior| Details::of(&prior.found.record)).unwrap_or_default()
        }
    }

    /// An option's paths, also where the provider's check moves them.
    fn checked_paths(&self, paths: &[PathPattern]) -> Vec<PathPattern> {
        let moved = paths.iter().filter_map(|path| self.provider.checked_path(path));
        moved.chain(paths.iter().cloned()).collect()
    }

    /// The time limit of an update, or of a creation.
    fn limit(&self, update: bool) -> Limit {
        let timeouts = self.goal.options.timeouts;
        let custom: Option<Duration> = if update { timeouts.update } else { timeouts.create };
        Limit::new(custom, self.provider.timeout(&self.goal.inputs))
    }
}
