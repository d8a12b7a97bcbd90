//! Ends the updates that depend on all that the program declares.

use futures::future::join_all;
use plumb_core::lock;
use plumb_state::{Condition, Life};

use crate::{
    secret_outputs,
    shared::Shared,
    task::{Limit, Stop, Task},
    write::{self, Existing},
};

pub(crate) async fn finalise_all(run: &Shared) {
    let ids = std::mem::take(&mut *lock(&run.provisional));
    let records = ids.into_iter().filter_map(|id| run.ledger().get(id).and_then(Existing::of));
    join_all(records.map(|existing| async move {
        // It was announced and counted with its update.
        let mut task = Task::of_record(run, &existing.found.record);
        task.quiet = true;
        let result = finalise(&task, &existing).await;
        task.close(result);
    }))
    .await;
}

async fn finalise(task: &Task<'_>, existing: &Existing) -> Result<(), Stop> {
    let (run, Existing { found, object, .. }) = (task.run, existing);
    let provider = run.providers.get(run, existing.provider)?;
    let limit = Limit::new(task.cx.timeouts.update, provider.timeout(&object.inputs));
    let mut object = task.write(limit, || provider.finalise(&task.cx, object)).await?;
    secret_outputs::hide_outputs(&mut object.outputs, &found.record.terms);
    run.put(found.id, write::with_life(&found.record, Life::Created(object, Condition::Ready)));
    Ok(())
}
