//! Gives providers a last look at the objects that they have asked to see again.

use futures::future::join_all;
use plumb_core::{lock, provider::Hindsight};

use crate::{shared::Shared, task::Task, write::Existing};

pub(crate) async fn all(run: &Shared, hindsight: Hindsight) {
    let ids = std::mem::take(&mut *lock(&run.to_review));
    let records = ids.into_iter().filter_map(|id| run.ledger().get(id).and_then(Existing::of));
    let reviews = join_all(records.map(|existing| async move {
        if let Ok(provider) = run.providers.get(run, existing.provider) {
            let task = Task::of_record(run, &existing.found.record);
            provider.review(&task.cx, &existing.object, hindsight).await;
        }
    }));
    reviews.await;
}
