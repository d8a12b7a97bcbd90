//! Jobs and Pods that are no longer there, because they have done their work.

use std::time::Duration;

use plumb_core::{Problem, provider::Object};
use serde_json::json;

use super::{Session, seen, uid, wait::as_recorded};
use crate::{
    object::{
        address::Address,
        annotations::{self, SKIP_AWAIT},
        at, replacement,
    },
    readiness::{Verdict, job},
};

/// Whether it is a Job that Kubernetes removes once it has ended.
pub(super) fn expires(address: &Address, object: &Object) -> bool {
    address.kind.is("batch", "Job")
        && at(&object.inputs, &["spec", "ttlSecondsAfterFinished"]).is_some()
}

/// The record of a Job that has completed out of sight.
pub(super) fn completed(object: &Object) -> Result<Object, Problem> {
    let mut last = as_recorded(object);
    last["status"] = json!({"conditions": [{"type": "Complete", "status": "True"}]});
    seen(object, last)
}

impl Session<'_> {
    /// The record to keep of an object that has vanished, if that is as it should be.
    pub(super) async fn if_finished(
        &self,
        address: &Address,
        object: &Object,
    ) -> Result<Option<Object>, Problem> {
        if replacement::has_finished(&address.kind, &object.outputs) {
            return Ok(Some(object.clone()));
        }
        if !expires(address, object) {
            return Ok(None);
        }
        // Events last an hour. Nobody has asked how a Job with `skipAwait` ends.
        let is_done = match self.epitaph(address, uid(object)?).await {
            Some(verdict) => verdict == Verdict::Ready,
            None => annotations::is_on(&object.inputs, SKIP_AWAIT),
        };
        is_done.then(|| completed(object)).transpose()
    }

    /// Events are posted in the background, so the last may come after the Job has gone.
    pub(super) async fn epitaph(&self, job: &Address, uid: &str) -> Option<Verdict> {
        for pause in [0, 100, 400, 1500] {
            tokio::time::sleep(Duration::from_millis(pause)).await;
            let events = self.cluster.evidence.events_of(job.namespace.as_deref()?, uid).await;
            if let Some(verdict) = job::epitaph(&events) {
                return Some(verdict);
            }
        }
        None
    }
}
