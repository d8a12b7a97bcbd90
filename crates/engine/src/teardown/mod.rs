//! Removes what the program no longer declares.

pub(crate) mod choice;
pub(crate) mod order;
mod schedule;
mod sweep;

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use futures::{StreamExt as _, stream::FuturesUnordered};
use plumb_core::{
    Problem, TypeToken,
    event::{Op, Role},
    provider::{Object, Occasion},
};
use plumb_state::{Condition, Entry, Life, Record, RecordId};

use crate::{
    Purpose,
    ledger::{Fate, Found},
    shared::Shared,
    task::{Details, Stop, Task},
    write::{self, Disposal},
};

struct Teardown<'run> {
    run: &'run Shared,
    doomed: BTreeMap<RecordId, Arc<Record>>,
    /// The objects that resources which stay have imported or read, perhaps from a record that goes.
    wanted: HashSet<(TypeToken, Option<String>)>,
    /// What providers say of the objects that are to be deleted. `None` where one has refused.
    partings: BTreeMap<RecordId, Option<(Disposal, Details)>>,
}

pub(crate) async fn remove_undeclared(run: &Shared) -> Result<(), Problem> {
    let mut teardown = Teardown::new(run)?;
    run.ledger().doomed = teardown.doomed.keys().copied().collect();
    // An object that is handed back leaves those that were to go with it to be planned.
    while let plans = teardown.plan().await
        && !plans.is_empty()
    {
        teardown.partings.extend(plans);
    }
    teardown.check()?;
    teardown.sweep().await;
    Ok(())
}

/// Refuses to delete an object that holds others of the stack's, unless those are `going` too.
pub(crate) fn check_contents<'a>(
    run: &Shared,
    deleted: impl Iterator<Item = &'a Record>,
    occasion: Occasion,
    going: impl Fn(RecordId) -> bool,
) -> Result<(), Problem> {
    let records = run.ledger().snapshot().records.clone();
    let staying = records.iter().filter(|(id, _)| !going(**id));
    let staying: Vec<_> = staying.filter_map(|(_, record)| named_object(record)).collect();
    for record in deleted.filter(|_| !staying.is_empty()) {
        let Some((provider, outer)) = record.provider().zip(named_object(record)) else { continue };
        let contents = run.providers.get(run, provider)?.contents(outer, occasion, &staying);
        if !contents.is_empty() {
            let names: Vec<_> = contents.into_iter().map(write::describe).collect();
            return Err(Problem::new(format!(
                "deleting {} would destroy objects that are to stay",
                write::describe(outer)
            ))
            .detail(names.join("\n"))
            .hint("remove them from the program too, and don't retain them")
            .hint(
                "to let go of it without deleting it, use `retainOnDelete` or `plumb state delete`",
            ));
        }
    }
    Ok(())
}

fn named_object(record: &Record) -> Option<&Object> {
    match record.life()? {
        Life::Created(object, _) => object.identity.is_some().then_some(object),
        Life::Creating(_) => None,
    }
}

fn object_of(record: &Record) -> (TypeToken, Option<String>) {
    (record.urn.type_token(), record.state().and_then(|state| state.id))
}

impl<'run> Teardown<'run> {
    fn new(run: &'run Shared) -> Result<Self, Problem> {
        let ledger = run.ledger();
        let records = &ledger.snapshot().records;
        let fate = |id| ledger.fate(id).filter(|_| run.settings.purpose != Purpose::Destroy);
        let ids = choice::doomed(records, fate, &run.settings.selection)?;
        let (doomed, staying): (BTreeMap<_, _>, BTreeMap<_, _>) =
            records.clone().into_iter().partition(|(id, _)| ids.contains(id));
        let wanted =
            staying.values().filter(|it| it.terms.import.is_some() || it.role() == Role::External);
        let wanted = wanted.map(|it| object_of(it)).collect();
        Ok(Self { run, doomed, wanted, partings: BTreeMap::new() })
    }

    /// Asks about every object before any is deleted, so that one refusal leaves them all.
    async fn plan(&self) -> BTreeMap<RecordId, Option<(Disposal, Details)>> {
        let unplanned = self.doomed.keys().filter(|id| !self.partings.contains_key(id));
        let deleted = unplanned.filter(|id| self.disposal(**id) == Disposal::Delete);
        // Open intents go first, so that what holds their objects knows those for the stack's.
        let (unsettled, settled): (Vec<RecordId>, _) =
            deleted.partition(|id| matches!(self.doomed[id].life(), Some(Life::Creating(_))));
        let next = if unsettled.is_empty() { settled } else { unsettled };
        let plans = next.into_iter().map(|id| async move {
            let found = Found { id, record: self.doomed[&id].clone() };
            let task = Task::of_record(self.run, &found.record);
            let plan = || async {
                let existing = write::settle(&task, found).await?;
                match existing.filter(|it| it.condition != Condition::Deleted) {
                    Some(it) => write::plan_removal(&task, &it, Occasion::Removal).await,
                    None => Ok((Disposal::Delete, Details::of(&self.doomed[&id]))),
                }
            };
            match task.admitted(plan).await {
                // It is counted when its turn comes.
                Err(Stop::Skipped) => (id, Some((Disposal::Delete, Details::default()))),
                result => (id, task.close(result)),
            }
        });
        plans.collect::<FuturesUnordered<_>>().collect().await
    }

    /// Refuses, before anything is deleted, what would otherwise stop it halfway.
    fn check(&self) -> Result<(), Problem> {
        let hooks = self.doomed.values().map(|record| &record.terms.hooks);
        let mut names = hooks.flat_map(|it| it.before_delete.iter().chain(&it.after_delete));
        names.try_for_each(|name| self.run.hooks.get(name).map(drop))?;

        let deleted = self.doomed.iter().filter(|(id, _)| self.disposal(**id) == Disposal::Delete);
        check_contents(self.run, deleted.map(|(_, record)| &**record), Occasion::Removal, |id| {
            self.doomed.contains_key(&id) && self.disposal(id) != Disposal::Retain
        })?;

        let objects = self.doomed.iter().filter(|(_, record)| record.role() == Role::Managed);
        let unapproved = objects.filter(|(id, _)| !self.run.may_destroy(**id));
        let unapproved: Vec<_> = unapproved.map(|(_, record)| record.urn.as_str()).collect();
        if unapproved.is_empty() {
            return Ok(());
        }
        Err(Problem::new(
            "the program no longer declares resources that it declared in the preview",
        )
        .detail(unapproved.join("\n"))
        .detail("They were not deleted.")
        .hint("run `plumb up` again, and review the new plan"))
    }

    fn disposal(&self, id: RecordId) -> Disposal {
        if let Some(Some((disposal, _))) = self.partings.get(&id) {
            return *disposal;
        }
        let record = &self.doomed[&id];
        // What is handed back takes nothing with it.
        let goes = |id| {
            let stays = matches!(self.partings.get(&id), Some(Some((Disposal::HandBack, _))));
            self.doomed.contains_key(&id) && !stays
        };
        match Disposal::of(&record.terms, goes) {
            Disposal::Delete if self.wanted.contains(&object_of(record)) => Disposal::Retain,
            asked => asked,
        }
    }

    /// Returns the record's id if it is gone.
    async fn remove(&self, id: RecordId) -> Option<RecordId> {
        let record = self.doomed[&id].clone();
        let disposal = self.disposal(id);
        let details = match self.partings.get(&id) {
            Some(parting) => parting.as_ref()?.1.clone(),
            None => Details::of(&record),
        };
        let (op, superseded) = {
            let ledger = self.run.ledger();
            let op = match ledger.fate(id) {
                _ if record.role() == Role::External => Op::Discard,
                _ if disposal == Disposal::HandBack => Op::HandBack,
                Some(Fate::Replaced) if self.run.follows_goals() => Op::DeleteReplaced,
                _ => Op::Delete,
            };
            (op, op == Op::Delete && self.run.follows_goals() && ledger.is_declared(&record.urn))
        };
        let reason = disposal.reason().filter(|_| record.role() == Role::Managed);
        let reason = reason.or(superseded.then_some("another object has its place"));

        let task = Task::of_record(self.run, &record);
        let step = || async {
            task.start(op, reason.into_iter().fold(details, Details::because));
            if self.run.halt.is_cancelled() {
                return Err(Stop::Skipped);
            }
            // Planning may have settled an intent.
            let found = self.run.ledger().get(id).unwrap_or(Found { id, record });
            write::remove(&task, found, disposal, Entry::Remove(id)).await
        };
        let result = task.admitted(step).await;
        task.close(result.map(|()| id))
    }
}
