//! The right to change a stack, and what is stored when a run ends.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use plumb_core::{
    Config, Problem,
    event::{Op, Severity},
};
use plumb_engine::Summary;
use plumb_state::{Cipher, Journal, Lease, Setting, Stack, Update};
use tokio_util::task::AbortOnDropHandle;

use super::Request;
use crate::context::Context;

/// How soon a run notices `plumb cancel`.
const CANCEL_POLL: Duration = Duration::from_millis(200);

/// The stack's lock, held from before the preview, and its key.
pub(super) struct Writer {
    lease: Lease,
    cipher: Cipher,
    _cancel_watch: AbortOnDropHandle<()>,
}

impl Writer {
    pub(super) fn new(cx: &Context, state: Stack, lease: Lease, cipher: Cipher) -> Self {
        let (events, stop) = (cx.ui.events().clone(), cx.signals.stop.clone());
        let watch = tokio::spawn(async move {
            while !state.is_cancel_requested() {
                tokio::time::sleep(CANCEL_POLL).await;
            }
            events.say(Severity::Warning, "cancelled; writes in flight finish first");
            stop.cancel();
        });
        Self { lease, cipher, _cancel_watch: AbortOnDropHandle::new(watch) }
    }

    pub(super) fn journal(&self) -> Result<Arc<dyn Journal>, Problem> {
        Ok(Arc::new(self.lease.journal(self.cipher.clone())?))
    }

    /// Folds the journal in, and adds the run to the history.
    ///
    /// A failure loses no record: the journal stays, and is read with the snapshot.
    pub(super) fn conclude(
        &self,
        cx: &Context,
        Request { verb, options, .. }: &Request,
        config: &Config,
        started: Timestamp,
        summary: &Summary,
    ) {
        let compacted = self.lease.compact();
        let mut message = options.message.clone().unwrap_or_default();
        cx.ui.events().mask_text(&mut message);
        let origin = options.exec_kind.clone().unwrap_or_else(|| "cli".into());
        let agent = options.exec_agent.clone().map(|agent| ("exec.agent".into(), agent));
        let recorded = Setting::all(config, &self.cipher).and_then(|config| {
            self.lease.record(&Update {
                kind: verb.words().kind.into(),
                started,
                ended: Timestamp::now(),
                message,
                environment: [("exec.kind".into(), origin)].into_iter().chain(agent).collect(),
                config,
                succeeded: summary.succeeded,
                changes: Op::tally(&summary.steps),
            })
        });
        for problem in [compacted, recorded].into_iter().filter_map(Result::err) {
            cx.ui.events().say(Severity::Warning, problem.to_string());
        }
    }
}
