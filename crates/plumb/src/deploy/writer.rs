//! The right to change a stack, and what is stored when a run ends.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use plumb_core::{
    Problem, Urn,
    event::{Op, Severity},
    monitor::Position,
};
use plumb_state::{Cipher, Declaration, Interruption, Journal, Lease, Setting, Update};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{Pass, Request, Verb, target::Target};
use crate::{context::Context, display, env};

/// What the history is to say of a run that follows a saved plan, or goes back to a version.
#[derive(Default)]
pub(super) struct Provenance {
    /// An entry of the update's `environment`.
    pub(super) fact: Option<(String, String)>,
    /// The configuration to record, for a run that reads none.
    pub(super) config: Option<BTreeMap<String, Setting>>,
}

/// The stack's lease, held from before the preview, and its key.
pub(super) struct Writer {
    lease: Lease,
    cipher: Cipher,
    /// Cancelled by a signal, by `plumb cancel`, and when the lease is lost.
    pub(super) stop: CancellationToken,
    _watch: AbortOnDropHandle<()>,
}

impl Writer {
    pub(super) fn new(cx: &Context, lease: Lease, cipher: Cipher) -> Self {
        let stop = cx.signals.stop.child_token();
        let (cx, halt, interruption) = (cx.clone(), stop.clone(), lease.interruption());
        let watch = tokio::spawn(async move {
            match interruption.await {
                Interruption::Cancelled => {
                    let notice = "cancelled; writes in flight finish first";
                    cx.ui.events().say(Severity::Warning, notice);
                    cx.signals.stop.cancel();
                }
                Interruption::Lost => halt.cancel(),
            }
        });
        Self { lease, cipher, stop, _watch: AbortOnDropHandle::new(watch) }
    }

    pub(super) fn journal(&self) -> Arc<dyn Journal> {
        self.lease.journal(self.cipher.clone())
    }

    /// Why nothing more can be recorded, if that is so.
    pub(super) fn loss(&self) -> Option<Problem> {
        self.lease.loss()
    }

    /// Adds the run to the history. A failure loses no record.
    pub(super) async fn conclude(
        &self,
        cx: &Context,
        Request { verb, options, .. }: &Request,
        Target { config, provenance, .. }: &Target,
        started: Timestamp,
        Pass { model, summary, .. }: &Pass,
    ) {
        let mut message = options.message.clone().unwrap_or_default();
        cx.ui.events().mask_text(&mut message);
        let origin = options.exec_kind.clone().unwrap_or_else(|| "cli".into());
        let user = (Update::USER.into(), env::user());
        let agent = options.exec_agent.clone().map(|agent| ("exec.agent".into(), agent));
        let declare = |(at, urns): (&Position, &Vec<Urn>)| Declaration {
            at: at.clone(),
            resources: urns.iter().collect(),
        };
        let recorded = async {
            let update = Update {
                kind: verb.words().kind.into(),
                started,
                ended: Timestamp::now(),
                message,
                environment: [("exec.kind".into(), origin), user]
                    .into_iter()
                    .chain(agent)
                    .chain(provenance.fact.clone())
                    .collect(),
                config: provenance
                    .config
                    .clone()
                    .map_or_else(|| Setting::all(config, &self.cipher), Ok)?,
                succeeded: summary.succeeded,
                changes: Op::tally(&summary.steps),
                // A refresh changes no object.
                deeds: if matches!(verb, Verb::Refresh) {
                    Vec::new()
                } else {
                    display::deeds(model)
                },
                declarations: summary.positions.iter().map(declare).collect(),
                deployment: None,
            };
            self.lease
                .record(update, summary.succeeded && matches!(verb, Verb::Up | Verb::Rollback(_)))
                .await
        };
        if let Err(problem) = recorded.await
            && summary.problem.as_ref() != Some(&problem)
        {
            let notice = format!("the stack's history is incomplete: {problem}");
            cx.ui.events().say(Severity::Warning, notice);
        }
    }
}
