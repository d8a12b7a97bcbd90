//! When an object is ready. Each rule is a pure function, in a file named for its kind.

mod definition;
mod deployment;
pub(crate) mod service;

use serde_json::Value as Json;

use crate::object::address::Kind;

/// What a look at an object tells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Ready,
    /// Not yet, for this reason.
    Waiting(String),
    /// It won't become ready without a change, for this reason.
    Failed(String),
}

/// Judges an object by its own status.
pub(crate) type Rule = fn(&Json) -> Verdict;

/// The rule for a kind. One that has none is ready once it is written.
pub(crate) fn rule(kind: &Kind) -> Option<Rule> {
    match (kind.group.as_str(), kind.name.as_str()) {
        ("", "Service") => Some(service::verdict),
        ("apps", "Deployment") => Some(deployment::verdict),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => Some(definition::verdict),
        _ => None,
    }
}

fn items(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array().into_iter().flatten()
}

/// The condition of this type, if it has this status.
fn condition<'a>(object: &'a Json, kind: &str, status: &str) -> Option<&'a Json> {
    items(&object["status"]["conditions"]).find(|it| it["type"] == kind && it["status"] == status)
}

fn message(condition: &Json) -> &str {
    condition["message"].as_str().unwrap_or("no reason was given").trim_end_matches('.')
}

#[cfg(test)]
fn judge(rule: Rule, yaml: &str) -> String {
    match rule(&plumb_core::yaml::document(yaml).unwrap()) {
        Verdict::Ready => "ready".into(),
        Verdict::Waiting(reason) => format!("waiting: {reason}"),
        Verdict::Failed(reason) => format!("failed: {reason}"),
    }
}
