//! The first step of an object: it is created, or adopted if it is there already.

use plumb_core::{
    event::Op,
    provider::{Adoption, Desired, Target},
};
use plumb_state::RecordId;

use super::{Done, Resource, replanning, step::Start};
use crate::task::Details;

impl Resource<'_> {
    /// Announces `op`, and takes the step under record `id`, or a new one. `target` is what a
    /// creation is aimed at.
    pub(super) async fn arrive(
        &self,
        id: Option<RecordId>,
        desired: &Desired,
        target: Target<'_>,
        op: Op,
        details: Details,
    ) -> Done {
        let task = self.task;
        let id = id.unwrap_or_else(|| task.run.ledger().allocate(task.urn()));
        replanning(|| async {
            let mut details = details.clone();
            let look = || self.provider.adopt(&task.cx, desired);
            let Some(adoption) = task.read(self.limit(false), look).await? else {
                if task.op() != Some(op) {
                    task.start(op, details);
                }
                return self.write(id, Start::Nothing(target), desired).await;
            };
            let Adoption { object, whole, changes, reasons } = adoption;
            details.changes = self.details(None, desired, changes).changes;
            details.reasons.extend(reasons);
            task.start(if whole && op == Op::Create { Op::Adopt } else { op }, details);
            self.write(id, Start::Found(&object), desired).await
        })
        .await
    }
}
