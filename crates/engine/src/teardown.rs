//! Removes what the program no longer declares.

use std::{collections::BTreeMap, sync::Arc};

use futures::{StreamExt as _, stream::FuturesUnordered};
use plumb_core::{
    Problem,
    event::{Op, Role},
};
use plumb_state::{Body, Entry, Record, RecordId};

use crate::{
    ledger::{Fate, Found},
    order::DeletionOrder,
    run::Shared,
    task::{Details, Stop, Task},
    write,
};

pub(crate) async fn remove_undeclared(run: &Shared) -> Result<(), Problem> {
    let doomed = run.ledger().doomed();
    check_approved(run, &doomed)?;

    let mut order = DeletionOrder::new(doomed.iter().map(|(id, r)| (*id, r.needs().collect())));
    let start = |id| remove(run, Found { id, record: doomed[&id].clone() });
    let mut running: FuturesUnordered<_> = order.first().into_iter().map(start).collect();
    while let Some(removed) = running.next().await {
        running.extend(removed.into_iter().flat_map(|id| order.gone(id)).map(start));
    }

    if order.blocked() > 0 && run.is_healthy() {
        return Err(Problem::new("the stack's records depend on each other in a circle")
            .hint("restore the stack's state from a backup"));
    }
    run.summary().skipped += order.blocked();
    Ok(())
}

fn check_approved(run: &Shared, doomed: &BTreeMap<RecordId, Arc<Record>>) -> Result<(), Problem> {
    let objects = doomed.iter().filter(|(_, record)| record.role() == Role::Managed);
    let unapproved: Vec<_> =
        objects.filter(|(id, _)| !run.may_destroy(**id)).map(|(_, r)| r.urn.as_str()).collect();
    if unapproved.is_empty() {
        return Ok(());
    }
    Err(Problem::new("the program no longer declares resources that it declared in the preview")
        .detail(unapproved.join("\n"))
        .detail("They were not deleted.")
        .hint("run `plumb up` again, and review the new plan"))
}

/// Returns the record's id if it is gone.
async fn remove(run: &Shared, found: Found) -> Option<RecordId> {
    let (id, record) = (found.id, found.record.clone());
    let (op, reason, parent) = {
        let ledger = run.ledger();
        let parent = record.parent.and_then(|id| ledger.get(id)).map(|p| p.record.urn.clone());
        match (ledger.fate(id), ledger.declared(&record.urn)) {
            (Some(Fate::Replaced), _) => (Op::DeleteReplaced, None, parent),
            (_, Some(_)) => (Op::Delete, Some("another object has its place".to_owned()), parent),
            (_, None) => (Op::Delete, None, parent),
        }
    };
    let task = Task::new(run, record.urn.clone(), parent, record.role());
    task.start(op, Details { reason, old_inputs: record.inputs().cloned(), ..Details::default() });
    let result = delete(&task, found).await;
    task.end(result.map(|()| id))
}

async fn delete(task: &Task<'_>, found: Found) -> Result<(), Stop> {
    let run = task.run;
    if run.halt.is_cancelled() {
        return Err(Stop::Skipped);
    }
    let Body::Managed { provider, timeouts, .. } = found.record.body else {
        run.commit(Entry::Remove(found.id));
        return Ok(());
    };
    let Some(existing) = write::settle(task, found).await? else { return Ok(()) };
    existing.object.inputs.values().for_each(|input| run.events.conceal(input));
    write::remove(task, &existing, &*run.providers.get(run, provider)?, timeouts.delete).await
}
