//! The protocol that keeps the records true: a durable intent, the write, then its result.

use std::sync::Arc;

use plumb_core::{
    Problem,
    event::Op,
    provider::{Failure, Object, Occasion, Parting, Removal},
};
use plumb_state::{Body, Condition, Entry, Life, Record, RecordId, Terms};

use crate::{
    Activity, hooks,
    ledger::Found,
    secret_outputs::{hide_changes, hide_outputs},
    task::{Details, Limit, Stop, Task},
};

/// The record of an object that is known to have been created.
pub(crate) struct Existing {
    pub(crate) found: Found,
    pub(crate) provider: RecordId,
    pub(crate) object: Object,
    pub(crate) condition: Condition,
}

impl Existing {
    pub(crate) fn of(found: Found) -> Option<Self> {
        let Life::Created(object, condition) = found.record.life()?.clone() else { return None };
        Some(Self { provider: found.record.provider()?, found, object, condition })
    }

    /// The entry that puts this record in another condition.
    pub(crate) fn now(&self, condition: Condition) -> Entry {
        let record = with_life(&self.found.record, Life::Created(self.object.clone(), condition));
        Entry::Put(self.found.id, Arc::new(record))
    }
}

/// What becomes of an object whose record goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Disposal {
    Delete,
    /// Its provider says that it is not the stack's to delete.
    HandBack,
    Retain,
    GoesWithAnother,
}

impl Disposal {
    /// What a record's options ask for. `going` tells which other records go with it.
    pub(crate) fn of(terms: &Terms, going: impl Fn(RecordId) -> bool) -> Self {
        if terms.retain_on_delete {
            Self::Retain
        } else if terms.deleted_with.is_some_and(going) {
            Self::GoesWithAnother
        } else {
            Self::Delete
        }
    }

    pub(crate) fn reason(self) -> Option<&'static str> {
        match self {
            Self::Delete | Self::HandBack => None,
            Self::Retain => Some("the object is retained, and only its record goes"),
            Self::GoesWithAnother => Some("it goes with the resource in its `deletedWith`"),
        }
    }
}

/// Makes a write, once `intent` is durable as record `id`. The caller commits the result.
///
/// If the write certainly did not happen, the record is put back. If that is not certain, the
/// intent stays open for the next run to settle.
pub(crate) async fn intended<T, F>(
    task: &Task<'_>,
    id: RecordId,
    intent: Record,
    limit: Limit,
    write: impl Fn() -> F,
) -> Result<T, Stop>
where
    F: Future<Output = Result<T, Failure>>,
{
    let (run, intent) = (task.run, Arc::new(intent));
    let before = run.ledger().get(id);
    run.commit(Entry::Put(id, intent.clone()));
    let storing = task.stopwatch.time(Activity::State);
    let stored = run.sync().await;
    drop(storing);
    let result = match stored {
        Ok(()) => task.write(limit, write).await,
        Err(_) => {
            // The run says why, once.
            run.halt.cancel();
            Err(Stop::Skipped)
        }
    };
    match result {
        Err(Stop::Failed(_) | Stop::Outdated(_) | Stop::Skipped) => {
            run.commit(before.map_or(Entry::Remove(id), |before| Entry::Put(id, before.record)));
            result
        }
        Err(Stop::Partial(mut object, problem)) => {
            hide_outputs(&mut object.outputs, &intent.terms);
            run.put(id, with_life(&intent, Life::Created(*object, Condition::Interrupted)));
            Err(problem.into())
        }
        _ => result,
    }
}

/// Closes an open intent to create, by looking at the world. `None` if nothing was created.
pub(crate) async fn settle(task: &Task<'_>, found: Found) -> Result<Option<Existing>, Stop> {
    let (run, terms) = (task.run, &found.record.terms);
    let Body::Managed { provider, life: Life::Creating(desired) } = &found.record.body else {
        return Ok(Existing::of(found));
    };
    let provider = run.providers.get(run, *provider)?;
    let limit = Limit::new(terms.timeouts.create, provider.timeout(&desired.inputs));
    let entry = match task.read(limit, || provider.recover(&task.cx, desired)).await? {
        Some(mut object) => {
            hide_outputs(&mut object.outputs, terms);
            let record = with_life(&found.record, Life::Created(object, Condition::Unready));
            Entry::Put(found.id, Arc::new(record))
        }
        None => Entry::Remove(found.id),
    };
    let mut ledger = run.ledger();
    // Another resource may have settled it, and gone on, in the meantime.
    if ledger.get(found.id).is_some_and(|now| Arc::ptr_eq(&now.record, &found.record)) {
        run.commit_in(&mut ledger, entry);
    }
    Ok(ledger.get(found.id).and_then(Existing::of))
}

/// Asks the provider about an object that is to be deleted, which may turn out to stay.
pub(crate) async fn plan_removal(
    task: &Task<'_>,
    existing: &Existing,
    occasion: Occasion,
) -> Result<(Disposal, Details), Stop> {
    let Existing { found, object, .. } = existing;
    task.run.events.conceal_all(&object.inputs);
    let provider = task.run.providers.get(task.run, existing.provider)?;
    let limit = Limit::new(task.cx.timeouts.delete, provider.timeout(&object.inputs));
    let Parting { keeps, changes, reasons } =
        task.read(limit, || provider.plan_removal(&task.cx, object, occasion)).await?;
    let changes = hide_changes(changes, &found.record.terms);
    let details = Details { changes, reasons, ..Details::of(&found.record) };
    Ok((if keeps { Disposal::HandBack } else { Disposal::Delete }, details))
}

/// Disposes of a record's object, if it has one, between its hooks. Once it is gone, commits `then`.
pub(crate) async fn remove(
    task: &Task<'_>,
    found: Found,
    disposal: Disposal,
    then: Entry,
) -> Result<(), Stop> {
    let record = found.record.clone();
    let existing = settle(task, found).await?.filter(|it| it.condition != Condition::Deleted);
    if existing.is_none() && record.life().is_some() {
        task.run.commit(then);
        return Ok(());
    }

    let (bound, call) = (&record.terms.hooks, hooks::call(task, Op::Delete, Some(&record)));
    hooks::run(task, &bound.before_delete, &call).await?;
    let writes = matches!(disposal, Disposal::Delete | Disposal::HandBack);
    if let Some(existing) = existing.filter(|_| writes && !task.run.is_preview()) {
        let write = |_| dispose(task, &existing, disposal);
        hooks::retrying(task, &bound.on_error, call.clone(), write).await?;
        if disposal == Disposal::Delete {
            task.run.settings.stacks.deleted(&existing.found.record).await?;
        }
    }
    task.run.commit(then);
    hooks::run(task, &bound.after_delete, &call).await.map(drop)
}

/// Completes a deletion that was cut short, once the object of its record is found to be gone.
pub(crate) async fn found_gone(task: &Task<'_>, record: &Record) -> Result<(), Stop> {
    let was_begun = matches!(record.life(), Some(Life::Created(_, Condition::Interrupted)));
    if was_begun && !task.run.is_preview() {
        task.run.settings.stacks.deleted(record).await?;
    }
    Ok(())
}

async fn dispose(task: &Task<'_>, existing: &Existing, disposal: Disposal) -> Result<(), Stop> {
    let Existing { found, object, .. } = existing;
    task.run.events.conceal_all(&object.inputs);
    let provider = task.run.providers.get(task.run, existing.provider)?;
    let limit = Limit::new(task.cx.timeouts.delete, provider.timeout(&object.inputs));
    let intent = with_life(&found.record, Life::Created(object.clone(), Condition::Interrupted));
    if disposal == Disposal::HandBack {
        let hand_back = || provider.hand_back(&task.cx, object);
        return intended(task, found.id, intent, limit, hand_back).await;
    }
    let remove = || provider.remove(&task.cx, object);
    if intended(task, found.id, intent, limit, remove).await? == Removal::Gone {
        return Ok(());
    }
    let expired = |limit| {
        Problem::new(format!("{} was not gone within {limit:?}", describe(object)))
            .detail("Its deletion was asked for, and it stays recorded until it is gone.")
    };
    task.wait(limit, provider.wait_removed(&task.cx, object), expired).await
}

/// What to call an object in a message.
pub(crate) fn describe(object: &Object) -> &str {
    object.identity.as_ref().map_or(&object.id, |identity| &identity.name)
}

pub(crate) fn with_life(record: &Record, new: Life) -> Record {
    let mut record = record.clone();
    if let Body::Managed { life, .. } = &mut record.body {
        *life = new;
    }
    record
}
