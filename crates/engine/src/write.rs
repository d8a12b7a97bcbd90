//! The protocol that keeps the records true: a durable intent, the write, then its result.

use std::{sync::Arc, time::Duration};

use plumb_core::{
    Problem, Provider,
    provider::{Failure, Object, Removal},
};
use plumb_state::{Body, Condition, Entry, Life, Record, RecordId};

use crate::{
    ledger::Found,
    task::{Limit, Stop, Task},
};

/// The record of an object that is known to have been created.
pub(crate) struct Existing {
    pub(crate) found: Found,
    pub(crate) object: Object,
    pub(crate) condition: Condition,
}

impl Existing {
    pub(crate) fn of(found: Found) -> Option<Self> {
        let Life::Created(object, condition) = found.record.life()?.clone() else { return None };
        Some(Self { found, object, condition })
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
    let before = task.run.ledger().get(id);
    task.run.commit(Entry::Put(id, Arc::new(intent)));
    let result = match task.run.sync().await {
        Ok(()) => task.write(limit, write).await,
        Err(problem) => Err(problem.into()),
    };
    if let Err(Stop::Failed(_) | Stop::Skipped) = result {
        task.run.commit(before.map_or(Entry::Remove(id), |before| Entry::Put(id, before.record)));
    }
    result
}

/// Closes an open intent to create, by looking at the world. `None` if nothing was created.
pub(crate) async fn settle(task: &Task<'_>, found: Found) -> Result<Option<Existing>, Stop> {
    let run = task.run;
    let Body::Managed { provider, timeouts, life: Life::Creating(desired) } = &found.record.body
    else {
        return Ok(Existing::of(found));
    };
    let provider = run.providers.get(run, *provider)?;
    let limit = Limit::new(timeouts.create, provider.timeout(&desired.inputs));
    let entry = match task.read(limit, || provider.recover(&task.cx, desired)).await? {
        Some(object) => {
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

/// Deletes an object, waits until it is gone, and only then forgets it.
pub(crate) async fn remove(
    task: &Task<'_>,
    Existing { found, object, .. }: &Existing,
    provider: &dyn Provider,
    timeout: Option<Duration>,
) -> Result<(), Stop> {
    if !task.run.is_preview() {
        let limit = Limit::new(timeout, provider.timeout(&object.inputs));
        let intent =
            with_life(&found.record, Life::Created(object.clone(), Condition::Interrupted));
        let remove = || provider.remove(&task.cx, object);
        if intended(task, found.id, intent, limit, remove).await? == Removal::Pending {
            let expired = |limit| {
                Problem::new(format!("{} was not gone within {limit:?}", describe(object)))
                    .detail("Its deletion was asked for, and it stays recorded until it is gone.")
            };
            task.wait(limit, provider.wait_removed(&task.cx, object), expired).await?;
        }
    }
    task.run.commit(Entry::Remove(found.id));
    Ok(())
}

/// What to call an object in a message.
pub(crate) fn describe(object: &Object) -> &str {
    object.identity.as_ref().map_or(&object.id, |identity| &identity.name)
}

fn with_life(record: &Record, new: Life) -> Record {
    let mut record = record.clone();
    if let Body::Managed { life, .. } = &mut record.body {
        *life = new;
    }
    record
}
