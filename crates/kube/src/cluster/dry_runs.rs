//! The preview's dry runs, kept for the update that follows it.

use std::{collections::HashMap, sync::Mutex};

use plumb_core::lock;
use serde_json::Value as Json;

use super::{Answer, api::parse};

/// An apply, with all that its result depends on, short of the server's own rules.
pub(crate) struct Trial<'a> {
    pub(crate) live: &'a Json,
    pub(crate) manager: &'a str,
    pub(crate) body: &'a Json,
}

impl Trial<'_> {
    fn key(&self) -> String {
        let Self { live, manager, body } = self;
        let metadata = &live["metadata"];
        format!("{} {} {manager} {body}", metadata["uid"], metadata["resourceVersion"])
    }
}

/// As text, which takes far less memory.
#[derive(Default)]
pub(crate) struct DryRuns(Mutex<HashMap<String, String>>);

impl DryRuns {
    pub(crate) fn keep(&self, trial: &Trial<'_>, answer: &Answer) {
        let (key, answer) = (trial.key(), answer.body.to_string());
        lock(&self.0).insert(key, answer);
    }

    /// Each serves once. The real write brings the server's warnings again.
    pub(crate) fn take(&self, trial: &Trial<'_>) -> Option<Answer> {
        let key = trial.key();
        let answer = lock(&self.0).remove(&key)?;
        Some(Answer { body: parse(answer.as_bytes()).ok()?, warnings: Vec::new() })
    }
}
