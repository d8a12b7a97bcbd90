//! When an object is ready. Each rule is a pure function, in a file named for its kind.

mod api_service;
mod certificate;
pub(crate) mod claim;
mod daemon_set;
mod definition;
pub(crate) mod deployment;
pub(crate) mod expectation;
mod generic;
mod ingress;
pub(crate) mod job;
mod namespace;
pub(crate) mod pod;
mod replica_set;
pub(crate) mod secret;
pub(crate) mod service;
mod snapshot;
mod stateful_set;

use plumb_core::{Map, Problem};
use serde_json::Value as Json;

use self::expectation::Expectation;
use crate::{
    object::{
        address::Kind,
        annotations::{self, REPLACE_UNREADY, SKIP_AWAIT},
        live::items,
    },
    settings::Settings,
};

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

/// What an object is awaited by.
pub(crate) enum Criterion {
    Rule(Rule),
    /// `pulumi.com/waitFor`.
    Asked(Vec<Expectation>),
}

impl Criterion {
    /// `None` for an object that is ready once it is written.
    pub(crate) fn of(inputs: &Map, settings: &Settings) -> Result<Option<Self>, Problem> {
        if annotations::is_on(inputs, SKIP_AWAIT) {
            return Ok(None);
        }
        if let Some(asked) = annotations::wait_for(inputs)? {
            return Ok(Some(Self::Asked(asked)));
        }
        let kind = Kind::of(inputs)?;
        if kind.is("", "Pod") && annotations::is_hook(inputs) {
            return Ok(Some(Self::Rule(pod::as_hook)));
        }
        // No pod of the sandbox could ever answer for one.
        if settings.rehearsal && kind.is("apiregistration.k8s.io", "APIService") {
            return Ok(None);
        }
        Ok(rule(&kind).or(settings.await_all.then_some(generic::verdict)).map(Self::Rule))
    }

    pub(crate) fn verdict(&self, object: &Json) -> Verdict {
        match self {
            Self::Rule(rule) => rule(object),
            Self::Asked(all) => {
                let mut verdicts = all.iter().map(|it| it.verdict(object));
                let unmet = verdicts.find(|it| *it != Verdict::Ready);
                unmet.map_or(Verdict::Ready, |it| end_in_failure(object).unwrap_or(it))
            }
        }
    }
}

/// The verdict on a Job or Pod that has failed, after which no expectation can be met.
fn end_in_failure(object: &Json) -> Option<Verdict> {
    let verdict = match (object["apiVersion"].as_str()?, object["kind"].as_str()?) {
        ("batch/v1", "Job") => job::verdict(object),
        ("v1", "Pod") => pod::verdict(object),
        _ => return None,
    };
    matches!(verdict, Verdict::Failed(_)).then_some(verdict)
}

fn rule(kind: &Kind) -> Option<Rule> {
    Some(match (kind.group.as_str(), kind.name.as_str()) {
        ("", "Namespace") => namespace::verdict,
        ("", "PersistentVolumeClaim") => claim::verdict,
        ("", "Pod") => pod::verdict,
        ("", "Secret") => secret::verdict,
        ("", "Service") => service::verdict,
        ("", "ReplicationController") | ("apps", "ReplicaSet") => replica_set::verdict,
        ("apps", "DaemonSet") => daemon_set::verdict,
        ("apps", "Deployment") => deployment::verdict,
        ("apps", "StatefulSet") => stateful_set::verdict,
        ("batch", "Job") => job::verdict,
        ("apiextensions.k8s.io", "CustomResourceDefinition") => definition::verdict,
        ("apiregistration.k8s.io", "APIService") => api_service::verdict,
        ("cert-manager.io", "Certificate" | "ClusterIssuer" | "Issuer") => certificate::verdict,
        ("networking.k8s.io", "Ingress") => ingress::verdict,
        ("snapshot.storage.k8s.io", "VolumeSnapshot") => snapshot::verdict,
        _ => return None,
    })
}

/// Whether `pulumi.com/replaceUnready` calls for a new Job in place of the `live` one.
pub(crate) fn is_due_for_rerun(kind: &Kind, inputs: &Map, live: &Json) -> bool {
    kind.is("batch", "Job")
        && annotations::is_on(inputs, REPLACE_UNREADY)
        && job::verdict(live) != Verdict::Ready
}

fn count(object: &Json, key: &str) -> i64 {
    object["status"][key].as_i64().unwrap_or(0)
}

fn wanted(workload: &Json) -> i64 {
    workload["spec"]["replicas"].as_i64().unwrap_or(1)
}

fn generation(object: &Json) -> i64 {
    object["metadata"]["generation"].as_i64().unwrap_or(0)
}

/// For a kind whose controller always says which generation it has seen.
fn is_observed(object: &Json) -> bool {
    count(object, "observedGeneration") >= generation(object)
}

/// Whether `report`, a status or a condition, says that it is about an earlier generation.
fn is_behind(object: &Json, report: &Json) -> bool {
    report["observedGeneration"].as_i64().is_some_and(|seen| seen < generation(object))
}

fn unobserved() -> Verdict {
    Verdict::Waiting("the controller has not seen this version yet".into())
}

/// Ready when the present generation has this condition with this status, in whatever case.
fn by_condition(object: &Json, kind: &str, status: &str) -> Verdict {
    let is = |text: &Json, word| text.as_str().is_some_and(|it| it.eq_ignore_ascii_case(word));
    let Some(found) = items(&object["status"]["conditions"]).find(|it| is(&it["type"], kind))
    else {
        return Verdict::Waiting(format!("it has no condition `{kind}` yet"));
    };
    let report = if found["observedGeneration"].is_null() { &object["status"] } else { found };
    let state = format!("`{kind}` is {}", found["status"].as_str().unwrap_or("not set"));
    if is_behind(object, report) {
        unobserved()
    } else if is(&found["status"], status) {
        Verdict::Ready
    } else if found["message"].as_str().is_none_or(str::is_empty) {
        Verdict::Waiting(state)
    } else {
        Verdict::Waiting(format!("{state}: {}", message(found)))
    }
}

/// The condition of this type, if it has this status.
pub(crate) fn condition<'a>(object: &'a Json, kind: &str, status: &str) -> Option<&'a Json> {
    items(&object["status"]["conditions"]).find(|it| it["type"] == kind && it["status"] == status)
}

pub(crate) fn message(condition: &Json) -> &str {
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
