//! Asking the holder of a stack's lease to stop.
//!
//! The request is a file that quotes the lease's token, so it can't strike a later run.

use plumb_core::Problem;

use crate::{Holder, Stack, envelope, layout::CANCEL};

impl Stack {
    /// Asks `holder` to stop.
    pub async fn request_cancel(&self, holder: &Holder) -> Result<(), Problem> {
        self.folder.put(CANCEL, envelope::wrap(&holder.token)?).await
    }

    pub(crate) async fn is_cancel_requested(&self, holder: &Holder) -> bool {
        let request = self.folder.get(CANCEL).await.ok().flatten();
        request.is_some_and(|bytes| envelope::unwrap(&bytes) == Ok(holder.token))
    }
}
