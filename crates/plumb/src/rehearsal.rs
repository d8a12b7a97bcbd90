//! The sandbox as the stand-in for AWS, and what a stack must forget when that has been emptied.

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use plumb_aws::{Emulator, StandIn};
use plumb_core::{Events, Problem, event::Severity};
use plumb_kube::Site;
use plumb_sandbox::Sandbox;
use plumb_state::{Journal, Life, Record, Snapshot, edit};
use tokio::sync::OnceCell;

use crate::{
    display::text::counted,
    home::{self, Home},
};

/// The emulator of AWS in a sandbox that is running.
pub(crate) struct SandboxAws {
    sandbox: Sandbox,
    events: Events,
    /// One that dies is not started again under the same command, whose records it has lost.
    emulator: OnceCell<Emulator>,
}

impl SandboxAws {
    pub(crate) fn shared(home: &Home, events: &Events) -> Arc<dyn StandIn> {
        let (sandbox, events) = (home.sandbox(), events.clone());
        Arc::new(Self { sandbox, events, emulator: OnceCell::new() })
    }
}

#[async_trait]
impl StandIn for SandboxAws {
    async fn start(&self) -> Result<Emulator, Problem> {
        let start = || async { self.sandbox.start_aws(&home::cache()?, &self.events).await };
        self.emulator.get_or_try_init(start).await.cloned()
    }

    fn authorities(&self) -> PathBuf {
        self.sandbox.aws_authorities()
    }
}

/// Drops the records of what went with an emulator that has stopped since the stack last ran.
///
/// Without a `journal`, as in a preview, only `snapshot` changes.
pub(crate) async fn forget_losses(
    sandbox: &Sandbox,
    owner: &str,
    snapshot: &mut Snapshot,
    journal: Option<Arc<dyn Journal>>,
    events: &Events,
) -> Result<(), Problem> {
    let losses = sandbox.losses(owner)?;
    let in_lost_cluster = |record: &Record| {
        record.object().and_then(Site::of).is_some_and(|site| losses.has_cluster(&site.server))
    };
    // An object that was still being created names only its provider.
    let records = snapshot.records.values();
    let providers: Vec<_> =
        records.filter(|it| in_lost_cluster(it)).map(|it| it.provider()).collect();
    let is_lost = |record: &Record| match record.life() {
        _ if record.provider().is_none() => false,
        _ if record.urn.type_token().package() == "aws" => losses.has_resources(),
        Some(Life::Creating(_)) => providers.contains(&record.provider()),
        _ => in_lost_cluster(record),
    };
    let lost = snapshot.records.iter().filter(|(_, it)| is_lost(it)).map(|(id, _)| *id).collect();
    for entry in edit::forget(snapshot, &lost) {
        journal.iter().for_each(|journal| journal.append(entry.clone()));
        snapshot.apply(entry);
    }
    if !lost.is_empty() {
        let notice = format!(
            "the sandbox's AWS has stopped since this stack last ran, and kept nothing: \
             the stack has lost {} there, which `up` creates anew",
            counted(lost.len(), "resource")
        );
        events.say(Severity::Warning, notice);
    }
    match journal {
        Some(journal) if !lost.is_empty() => journal.sync().await.and_then(|()| losses.settle()),
        Some(_) => losses.settle(),
        None => Ok(()),
    }
}
