//! plumb's events in the shape of Pulumi's engine events, which the Automation API hands to scripts.

use std::{collections::HashMap, sync::Arc};

use plumb_core::{
    Config, Event, Map, Problem, Secret, Urn,
    event::{Op, Outcome, Role, Severity, Step, Subject},
    monitor::ResourceState,
};
use serde_json::{Value as Json, json};

use super::{
    Model,
    json::{self, masked},
};

/// Each method returns the events to send, which lack only their number and time.
#[derive(Default)]
pub(crate) struct Translator {
    planning: bool,
    under_way: HashMap<u64, Arc<Step>>,
    /// The stack's own step. Its last event waits for the stack's outputs.
    root: Option<Arc<Step>>,
}

impl Translator {
    /// Begins a preview or an update.
    pub(crate) fn begin(&mut self, planning: bool, config: &Config) -> Vec<Json> {
        *self = Self { planning, ..Self::default() };
        let mut values: Json = config.exposed().collect();
        config.secret_keys().for_each(|key| values[key] = Secret::MASK.into());
        vec![json!({"preludeEvent": {"config": values}})]
    }

    pub(crate) fn event(&mut self, event: &Event) -> Vec<Json> {
        match event {
            Event::Started(step) if step.subject.role != Role::DefaultProvider => {
                // Scripts pair a step's beginning with its end, which tells of the last plan.
                if self.under_way.insert(step.subject.serial, step.clone()).is_some() {
                    return Vec::new();
                }
                let metadata = metadata(step, None);
                vec![json!({"resourcePreEvent": {"metadata": metadata, "planning": self.planning}})]
            }
            Event::Ended { subject, outcome, state } => {
                self.ended(subject, outcome, state.as_ref())
            }
            Event::Waiting { subject, reason } => {
                let mut status = diagnostic(Severity::Info, Some(&subject.urn), reason);
                status["diagnosticEvent"]["ephemeral"] = json!(true);
                vec![status]
            }
            Event::Diagnostic(it) => vec![diagnostic(it.severity, it.urn.as_ref(), &it.message)],
            Event::Output(line) => vec![diagnostic(Severity::Info, None, line)],
            Event::Started(_) | Event::Activity { .. } => Vec::new(),
        }
    }

    fn ended(
        &mut self,
        subject: &Subject,
        outcome: &Outcome,
        state: Option<&ResourceState>,
    ) -> Vec<Json> {
        let step = self.under_way.remove(&subject.serial);
        let failed = |step: Arc<Step>| json!({"resOpFailedEvent": {"metadata": metadata(&step, None), "status": 0, "steps": 1}});
        match outcome {
            Outcome::Done if subject.urn.is_root() && state.is_some() => {
                self.root = step;
                Vec::new()
            }
            Outcome::Done => step.iter().map(|step| self.done(step, state)).collect(),
            Outcome::Failed(problem) => {
                let error = diagnostic(Severity::Error, Some(&subject.urn), &problem.to_string());
                std::iter::once(error).chain(step.map(failed)).collect()
            }
            Outcome::Skipped | Outcome::Unfinished => step.map(failed).into_iter().collect(),
        }
    }

    fn done(&self, step: &Step, state: Option<&ResourceState>) -> Json {
        json!({"resOutputsEvent": {"metadata": metadata(step, state), "planning": self.planning}})
    }

    /// Ends a preview or an update.
    pub(crate) fn end(&mut self, model: &Model, outputs: &Arc<Map>) -> Vec<Json> {
        let state = ResourceState::new(None, outputs.clone());
        let root = self.root.take().map(|step| self.done(&step, Some(&state)));
        let summary = json!({"summaryEvent": {
            "isPreview": self.planning,
            "maybeCorrupt": false,
            "durationSeconds": model.elapsed.as_secs(),
            "resourceChanges": json::change_summary(model),
            "PolicyPacks": {},
        }});
        root.into_iter().chain([summary]).collect()
    }

    /// Ends the command.
    pub(crate) fn close(failure: Option<&Problem>) -> Vec<Json> {
        let error = failure.map(|it| diagnostic(Severity::Error, None, &it.to_string()));
        error.into_iter().chain([json!({"cancelEvent": {}})]).collect()
    }
}

fn diagnostic(severity: Severity, urn: Option<&Urn>, message: &str) -> Json {
    let mut diagnostic = json::diagnostic(severity, urn, message);
    diagnostic["color"] = json!("never");
    json!({"diagnosticEvent": diagnostic})
}

/// `after` is the resource once the step is done.
fn metadata(step: &Step, after: Option<&ResourceState>) -> Json {
    let side = |inputs: Option<&Arc<Map>>, state: Option<&ResourceState>| {
        let mut side = json::state(step, inputs.map_or(&Map::new(), |inputs| inputs));
        side["id"] = json!(state.and_then(|it| it.id.as_deref()).unwrap_or_default());
        side["outputs"] = state.map_or(json!({}), |it| masked(&it.outputs));
        side["provider"] = json!("");
        side
    };
    let existed = step.old_inputs.is_some() || step.old_state.is_some();
    let remains = !matches!(step.op, Op::Delete | Op::DeleteReplaced | Op::HandBack | Op::Discard);
    let mut metadata = json!({
        "op": step.op.name(),
        "urn": step.subject.urn,
        "type": step.subject.urn.type_token().as_str(),
        "provider": "",
        "logical": step.op != Op::DeleteReplaced,
        "old": existed.then(|| side(step.old_inputs.as_ref(), step.old_state.as_ref())),
        "new": remains.then(|| side(step.new_inputs.as_ref(), after)),
    });
    json::name_action(step, &mut metadata);
    if !step.changes.is_empty() {
        metadata["diffs"] = json::changed_keys(step);
        metadata["detailedDiff"] = json::detailed_diff(step, "diffKind");
        if step.op == Op::Replace {
            metadata["keys"] = json::changed_keys(step);
        }
    }
    metadata
}
