//! Finds out why a wait goes on, beside the wait, so that it never holds up a verdict.

use std::{convert::Infallible, sync::Mutex, time::Duration};

use plumb_core::lock;
use serde_json::Value as Json;

use super::{Session, is_terminating};
use crate::{
    diagnosis::{events, pods, removal, selector},
    object::address::Address,
};

/// Most waits end sooner, and cost no diagnosis.
pub(super) const FIRST_PAUSE: Duration = Duration::from_millis(500);
pub(super) const LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// What is known of one wait.
#[derive(Default)]
pub(super) struct Case(Mutex<Notes>);

#[derive(Default)]
struct Notes {
    live: Option<Json>,
    reason: String,
    findings: Vec<String>,
    /// The last finding about a pod. A Job that fails may delete its pods.
    about_pod: Option<String>,
}

impl Notes {
    fn summary(&self) -> String {
        [std::slice::from_ref(&self.reason), &self.findings].concat().join("; ")
    }
}

impl Case {
    /// Takes note of a look, and returns its `reason` with what has been found out.
    pub(super) fn note(&self, live: Json, reason: String) -> String {
        let mut notes = lock(&self.0);
        (notes.live, notes.reason) = (Some(live), reason);
        notes.summary()
    }

    /// The last `findings`, with what is no longer to be found.
    pub(super) fn complete(&self, mut findings: Vec<String>) -> Vec<String> {
        if about_pod(&findings).is_none() {
            findings.extend(lock(&self.0).about_pod.clone());
        }
        findings
    }
}

fn about_pod(findings: &[String]) -> Option<String> {
    findings.iter().find(|finding| finding.starts_with("pod ")).cloned()
}

impl Session<'_> {
    /// Runs `wait`, and meanwhile keeps the findings of its `case` on screen.
    pub(super) async fn diagnosing<T>(
        &self,
        address: &Address,
        case: &Case,
        wait: impl Future<Output = T>,
    ) -> T {
        tokio::select! {
            value = wait => value,
            never = self.investigate(address, case) => match never {},
        }
    }

    async fn investigate(&self, address: &Address, case: &Case) -> Infallible {
        let mut pause = FIRST_PAUSE;
        loop {
            tokio::time::sleep(pause).await;
            self.cluster.evidence.rounds.turn().await;
            let Some(live) = lock(&case.0).live.clone() else { continue };
            let findings = self.findings(address, &live).await;
            let mut notes = lock(&case.0);
            if notes.findings != findings {
                notes.about_pod = about_pod(&findings).or(notes.about_pod.take());
                notes.findings = findings;
                self.cx.waiting(notes.summary());
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// What the object's Events and its pods tell.
    pub(super) async fn findings(&self, address: &Address, live: &Json) -> Vec<String> {
        let evidence = &self.cluster.evidence;
        // That is where the Events of cluster-wide objects are kept.
        let namespace = address.namespace.as_deref().unwrap_or("default");
        let warnings = evidence.warnings(namespace).await;
        if address.kind.is("", "PersistentVolumeClaim") && is_terminating(live) {
            return Vec::from_iter(removal::users(
                &address.name,
                &evidence.pods(namespace, "").await,
            ));
        }
        let (mut findings, pods) = match selector::query(&address.kind, live) {
            _ if address.kind.is("", "Pod") => (Vec::new(), vec![live.clone()]),
            Some(query) => (events::about(live, &warnings), evidence.pods(namespace, &query).await),
            None => return events::about(live, &warnings),
        };
        let Some(pod) = pods::culprit(&pods) else { return findings };
        let name = pod["metadata"]["name"].as_str().unwrap_or_default();
        let mut about = Vec::new();
        if let Some(trouble) = pods::trouble(pod) {
            about.push(trouble.what);
            if let Some((container, previous)) = trouble.crashed {
                let log = evidence.log(namespace, name, container, previous).await;
                about.extend(log.as_deref().and_then(pods::last_words));
            }
        }
        about.extend(events::about(pod, &warnings));
        about.extend(pods::left_behind(live, pod));
        if !about.is_empty() {
            findings.push(format!("pod {name}: {}", about.join("; ")));
        }
        findings
    }
}
