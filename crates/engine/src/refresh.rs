//! Brings the records up to date with the world. It writes to no object.

use std::{collections::BTreeMap, slice, sync::atomic::Ordering};

use futures::{StreamExt as _, stream::FuturesUnordered};
use plumb_core::{
    Event,
    event::{Diagnostic, Op, Role, Severity},
    provider::{Lookup, Object},
};
use plumb_state::{Body, Condition, Entry, Life, Record, RecordId};

use crate::{
    Purpose,
    ledger::Found,
    secret_outputs,
    shared::Shared,
    task::{Details, Limit, Stop, Task},
    teardown::choice,
    write,
};

/// How a refresh tells what it finds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Voice {
    Steps,
    /// Before an update, whose steps are the ones that count.
    Notes,
}

pub(crate) async fn all(run: &Shared, voice: Voice) {
    let records = run.ledger().snapshot().records.clone();
    let standings: BTreeMap<_, _> = choice::standings(&records, &run.settings.selection);
    let selected =
        records.into_iter().filter(|(id, _)| run.settings.selection.admits(standings[id]));
    let selected = selected.filter(|(id, record)| {
        run.settings.purpose != Purpose::Drift || can_drift(run, *id, record)
    });
    let selected = selected.filter(|(_, record)| !is_put_off(run, record));
    let tasks = selected.map(|(id, record)| async move {
        let mut task = Task::of_record(run, &record);
        task.quiet = voice == Voice::Notes;
        let result = task.admitted(|| refresh(&task, Found { id, record })).await;
        let state = run.ledger().get(id).and_then(|found| found.record.state());
        task.end_with(result.map(|()| state));
    });
    tasks.collect::<FuturesUnordered<_>>().count().await;
}

/// Whether the record's own step is to refresh it.
pub(crate) fn is_put_off(run: &Shared, record: &Record) -> bool {
    let identity = match &record.body {
        Body::External { object, .. } => object.identity.as_ref(),
        _ => record.life().and_then(Life::identity),
    };
    identity.is_some() && run.refreshes_late.load(Ordering::SeqCst)
}

/// Neither what is only read can, nor a replaced object that awaits its deletion.
fn can_drift(run: &Shared, id: RecordId, record: &Record) -> bool {
    let newest = run.ledger().named(slice::from_ref(&record.urn), Role::Managed);
    newest.is_some_and(|newest| newest.id == id)
}

async fn refresh(task: &Task<'_>, found: Found) -> Result<(), Stop> {
    let (run, id) = (task.run, found.id);
    let mut record = Record::clone(&found.record);
    if let Some(Life::Creating(_)) = record.life() {
        match write::settle(task, found).await? {
            Some(existing) => record = Record::clone(&existing.found.record),
            None => return Ok(()),
        }
    }
    let (details, terms) = (Details::of(&record), record.terms.clone());
    let Some((provider, object)) = record.provider().zip(object_of(&mut record.body)) else {
        task.start(Op::Same, details);
        return Ok(());
    };

    let provider = run.providers.get(run, provider)?;
    let limit = Limit::new(None, provider.timeout(&object.inputs));
    let Some(observed) =
        task.read(limit, || provider.read(&task.cx, Lookup::Recorded(object))).await?
    else {
        write::found_gone(task, &record).await?;
        let reason = "it no longer exists, and only its record goes";
        note(task, reason.to_owned());
        task.start(Op::Delete, details.because(reason));
        run.commit(Entry::Remove(id));
        return Ok(());
    };

    *object = observed.object;
    secret_outputs::hide_outputs(&mut object.outputs, &terms);
    let changes = secret_outputs::hide_changes(observed.news, &terms);
    let op = if changes.is_empty() { Op::Same } else { Op::Update };
    let drift = secret_outputs::hide_drift(observed.drift, &terms);
    // An update reports a provider's own account of drift, in which it says who made it.
    if !drift.is_empty() && object.identity.is_none() {
        let paths: Vec<_> = drift.iter().map(|it| format!("`{}`", it.change.path)).collect();
        note(task, format!("it has drifted at {}", paths.join(", ")));
    }
    task.start(op, Details { changes, drift, new_inputs: Some(object.inputs.clone()), ..details });
    run.put(id, record);
    Ok(())
}

/// The object that there is to read.
fn object_of(body: &mut Body) -> Option<&mut Object> {
    match body {
        Body::Managed { life: Life::Created(_, Condition::Deleted), .. } => None,
        Body::Managed { life: Life::Created(object, _), .. } | Body::External { object, .. } => {
            Some(object)
        }
        _ => None,
    }
}

fn note(task: &Task<'_>, message: String) {
    if task.quiet {
        let urn = Some(task.urn().clone());
        task.run.events.emit(Event::Diagnostic(Diagnostic {
            severity: Severity::Info,
            urn,
            message,
        }));
    }
}
