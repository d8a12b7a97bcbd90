//! Finds out what helm waits for, which helm itself does not say.

use std::{convert::Infallible, sync::Mutex};

use plumb_core::{Problem, lock};
use plumb_helm::{Conduct, Document, Step};

use super::{Release, relay::Relay};
use crate::{
    diagnosis::removal::what_holds,
    object::properties,
    provider::{
        diagnose::{FIRST_PAUSE, LONGEST_PAUSE},
        is_terminating,
    },
    readiness::{Criterion, Verdict},
    release::manifest::kind_of,
};

/// How many objects are named at a time.
const NAMED: usize = 3;

impl Release<'_> {
    /// Runs `helm`, with what holds it up on screen, and in its error.
    pub(super) async fn narrating(
        &self,
        step: Step,
        conduct: &Conduct,
        documents: &[Document],
        relay: &Relay<'_>,
        helm: impl Future<Output = Result<(), Problem>>,
    ) -> Result<(), Problem> {
        let mut awaited: Vec<_> =
            documents.iter().filter(|it| is_awaited(it, step, conduct)).collect();
        awaited.sort_by_key(|it| (it.hooks().is_empty(), kind_of(&it.object).group.is_empty()));
        let seen = Mutex::default();
        let result = tokio::select! {
            result = helm => result,
            never = self.narrate(step, &awaited, relay, &seen) => match never {},
        };
        let Err(mut problem) = result else { return Ok(()) };
        // helm may have taken it all back by now.
        let seen = match conduct.atomic && step != Step::Uninstall {
            true => std::mem::take(&mut *lock(&seen)),
            false => self.obstacles(step, &awaited).await,
        };
        problem.details.extend(seen.into_iter().map(|it| format!("Last seen: {it}.")));
        Err(problem)
    }

    async fn narrate(
        &self,
        step: Step,
        awaited: &[&Document],
        relay: &Relay<'_>,
        seen: &Mutex<Vec<String>>,
    ) -> Infallible {
        let mut pause = FIRST_PAUSE;
        loop {
            tokio::time::sleep(pause).await;
            self.session.cluster.evidence.rounds.turn().await;
            let obstacles = self.obstacles(step, awaited).await;
            if !obstacles.is_empty() && !relay.holds_a_write() {
                self.session.cx.waiting(obstacles.join("; "));
                // A rollback has obstacles of its own, which are not the cause.
                let mut seen = lock(seen);
                if obstacles.concat().len() >= seen.concat().len() {
                    *seen = obstacles;
                }
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn obstacles(&self, step: Step, awaited: &[&Document]) -> Vec<String> {
        let mut obstacles = Vec::new();
        for document in awaited {
            obstacles.extend(self.obstacle(step, document).await);
            if obstacles.len() == NAMED {
                break;
            }
        }
        obstacles
    }

    async fn obstacle(&self, step: Step, document: &Document) -> Option<String> {
        let (session, is_hook) = (&self.session, !document.hooks().is_empty());
        let address = self.locate(&document.object).await.ok()??;
        let live = session.read(&address).await.ok()??;
        if step == Step::Uninstall && !is_hook {
            return is_terminating(&live).then(|| format!("{address}: {}", what_holds(&live)));
        }
        let criterion = Criterion::of(&properties(address.as_json()), session.settings).ok()??;
        let (Verdict::Waiting(reason) | Verdict::Failed(reason)) = criterion.verdict(&live) else {
            return None;
        };
        let said = [vec![reason], session.findings(&address, &live).await].concat().join("; ");
        Some(format!("{}{address}: {said}", if is_hook { "the hook " } else { "" }))
    }
}

/// Whether helm may wait for this object in this step.
fn is_awaited(document: &Document, step: Step, conduct: &Conduct) -> bool {
    let (kind, hooks) = (kind_of(&document.object), document.hooks());
    let event = match step {
        Step::Install | Step::Reinstall | Step::Complete => "-install",
        Step::Upgrade => "-upgrade",
        Step::Uninstall => "-delete",
    };
    match (kind.group.as_str(), kind.name.as_str()) {
        ("batch", "Job") | ("", "Pod") if !hooks.is_empty() => {
            hooks.iter().any(|it| it.ends_with(event))
        }
        _ if !hooks.is_empty() || document.from_crds || !(conduct.wait || conduct.atomic) => false,
        _ if step == Step::Uninstall => true,
        ("batch", "Job") => conduct.wait_for_jobs,
        ("apps", _) | ("", "Pod" | "PersistentVolumeClaim" | "Service") => true,
        _ => false,
    }
}
