//! Before an object is deleted to make way, so are the dependents that can't outlast it.
//!
//! Objects with identities are left out: they refer to others by name, and so hold nothing in place.

use std::{
    collections::{BTreeMap, BTreeSet},
    slice,
    sync::Arc,
};

use plumb_core::{
    Map, Problem, Value,
    event::Op,
    provider::{Desired, Plan, Prior},
};
use plumb_state::{Condition, Life, RecordId};

use super::replacement::unapproved;
use crate::{
    selection::Standing,
    task::{Details, Limit, Stop, Task},
    teardown::order::DeletionOrder,
    write::{self, Disposal, Existing},
};

/// Deletes them, dependents first. Each is created again when the program declares it.
///
/// The caller holds the run's `clearing` lock.
pub(super) async fn clear(task: &Task<'_>, replaced: RecordId) -> Result<(), Stop> {
    let run = task.run;
    let condemned = find(task, replaced).await?;
    condemned.values().try_for_each(|dependent| check(task, dependent))?;

    let needs = condemned.iter().map(|(id, it)| (*id, it.found.record.needs().collect()));
    let mut order = DeletionOrder::new(needs);
    let mut free = order.first();
    while let Some(id) = free.pop().or_else(|| order.break_circle()) {
        let dependent = &condemned[&id];
        let record = &dependent.found.record;
        let disposal =
            Disposal::of(&record.terms, |id| id == replaced || condemned.contains_key(&id));
        let own = Task::of_record(run, record);
        let reason = format!("`{}` is deleted before it is replaced", task.urn().name());
        own.start(Op::DeleteReplaced, Details::of(record).because(reason));
        let result = write::remove(
            &own,
            dependent.found.clone(),
            disposal,
            dependent.now(Condition::Deleted),
        )
        .await;
        own.close(result).ok_or(Stop::Skipped)?;
        free.extend(order.gone(id));
    }
    Ok(())
}

async fn find(task: &Task<'_>, replaced: RecordId) -> Result<BTreeMap<RecordId, Existing>, Stop> {
    let undecided = task.run.ledger().undecided();
    let nameless =
        undecided.into_iter().filter(|it| it.record.life().and_then(Life::identity).is_none());
    let candidates = nameless.filter_map(Existing::of);
    let mut candidates: Vec<_> =
        candidates.filter(|it| it.condition != Condition::Deleted).collect();
    let (mut condemned, mut going) = (BTreeMap::new(), BTreeSet::from([replaced]));
    let mut newly = going.clone();
    while !newly.is_empty() {
        let affected =
            |it: &mut Existing| it.found.record.needs().any(|need| newly.contains(&need));
        let affected: Vec<_> = candidates.extract_if(.., affected).collect();
        newly.clear();
        for dependent in affected {
            if is_replaced(task, &dependent, &going).await? {
                newly.insert(dependent.found.id);
                condemned.insert(dependent.found.id, dependent);
            } else {
                candidates.push(dependent);
            }
        }
        going.extend(&newly);
    }
    Ok(condemned)
}

/// Asks the dependent's provider what it would do if its inputs from `going` were unknown.
async fn is_replaced(
    task: &Task<'_>,
    dependent: &Existing,
    going: &BTreeSet<RecordId>,
) -> Result<bool, Stop> {
    let (run, record) = (task.run, &dependent.found.record);
    if record
        .terms
        .deleted_with
        .iter()
        .chain(&record.terms.replace_with)
        .any(|it| going.contains(it))
    {
        return Ok(true);
    }
    let affected =
        record.terms.sources.iter().filter(|(_, ids)| ids.iter().any(|id| going.contains(id)));
    let unknowns: Map = affected.map(|(key, _)| (key.clone(), Value::Unknown)).collect();
    if unknowns.is_empty() {
        return Ok(false);
    }
    let inputs = Map::clone(&dependent.object.inputs).into_iter().chain(unknowns).collect();
    let desired = Desired { inputs: Arc::new(inputs), identity: None };
    let (own, provider) =
        (Task::of_record(run, record), run.providers.get(run, dependent.provider)?);
    let prior = Prior { object: &dependent.object, interrupted: false };
    let limit = Limit::new(None, provider.timeout(&desired.inputs));
    let plan = own.read(limit, || provider.plan(&own.cx, &desired, prior)).await?;
    Ok(matches!(plan.plan, Plan::Replace { .. }))
}

fn check(task: &Task<'_>, dependent: &Existing) -> Result<(), Problem> {
    let (selection, record) = (&task.run.settings.selection, &dependent.found.record);
    let name = format!("its dependent `{}`", record.urn);
    let from_target = [Standing { targeted: true, excluded: false }];
    if record.terms.protect {
        Err(Problem::new(format!("{name} would be deleted first, and it is protected"))
            .hint("undo the change, or use `plumb state unprotect`"))
    } else if !selection.admits(selection.standing(slice::from_ref(&record.urn), &from_target)) {
        Err(Problem::new(format!("{name} would be deleted first, and it is left out of this run"))
            .hint("target that one too, or add `--target-dependents`"))
    } else if !task.run.may_destroy(dependent.found.id) {
        Err(unapproved(&name))
    } else {
        Ok(())
    }
}
