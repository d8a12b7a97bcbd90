//! Words a failed request for the user, and says whether trying again may help.

use std::time::Duration;

use plumb_core::{Problem, provider::Failure};
use serde_json::Value as Json;

use super::Session;
use crate::{
    cluster::{ApiError, Class, Fact},
    object::{
        address::{Address, Kind},
        annotations::{OWNER, PATCH_FORCE},
    },
};

/// How long to wait for something that the program does not declare. It may be a typo.
const UNPROMISED: Duration = Duration::from_secs(60);
/// How long to go on asking a server that has stopped answering.
const UNANSWERED: Duration = Duration::from_secs(10);

pub(super) fn of_discovery(kind: &Kind, error: &ApiError) -> Failure {
    let problem = Problem::new(format!("cannot discover the API `{}`", kind.api_version()));
    let problem = problem.detail(error.to_string());
    match error.class() {
        Class::Busy => {
            let problem = problem.hint("`kubectl get apiservices` shows which APIs are down");
            not_yet(
                format!("the API `{}` is unavailable", kind.api_version()),
                Some(UNPROMISED),
                problem,
            )
        }
        Class::Uncertain => {
            not_yet("the API server does not answer".into(), Some(UNANSWERED), problem)
        }
        _ => problem.into(),
    }
}

pub(super) fn being_deleted(address: &Address) -> Failure {
    let problem = Problem::new(format!("{address} is being deleted"))
        .hint(format!("`kubectl get {} -o yaml` shows its finalizers", address.for_kubectl()));
    not_yet("an object of this name is still being deleted".into(), None, problem)
}

/// The refusal to create over `live`, which this stack has no record of.
pub(super) fn taken(address: &Address, live: &Json, us: &str) -> Problem {
    let managers = live["metadata"]["managedFields"].as_array().into_iter().flatten();
    let mut managers: Vec<_> = managers.filter_map(|entry| entry["manager"].as_str()).collect();
    managers.dedup();
    let holder = match live["metadata"]["annotations"][OWNER].as_str() {
        Some(owner) if owner == us => "It bears this stack's mark, which may be a copy. ".into(),
        Some(owner) => format!("It bears the mark of the stack `{owner}`. "),
        None if managers.is_empty() => String::new(),
        None => format!("It was written by `{}`. ", managers.join("`, `")),
    };
    Problem::new(format!("{address} already exists, and this stack has no record of it"))
        .detail(format!("{holder}It was left as it is."))
        .hint(format!("to take it over, set the resource option `import` to `{}`", address.id()))
        .hint("or give the resource another name")
        .hint(format!(
            "or, if nothing needs the object, `kubectl delete {}`",
            address.for_kubectl()
        ))
}

fn not_yet(reason: String, patience: Option<Duration>, problem: Problem) -> Failure {
    Failure::NotYet { reason, patience, problem }
}

impl Session<'_> {
    pub(super) fn not_served(&self, kind: &Kind) -> Failure {
        self.cluster.discovery.forget(kind);
        let what = format!("`{}` in `{}`", kind.name, kind.api_version());
        let problem = Problem::new(format!("the cluster does not serve the kind {what}"))
            .hint("check `apiVersion` and `kind` against `kubectl api-resources`");
        if !kind.may_be_custom() {
            return problem.into();
        }
        let problem = problem.hint("if it is a custom resource, declare or install its CRD");
        not_yet(
            format!("the kind {what} is not served yet"),
            self.patience(&Fact::DeclaresKind(kind.to_string())),
            problem,
        )
    }

    pub(super) fn read_failure(&self, address: &Address, error: &ApiError) -> Failure {
        match self.failure("read", address, error) {
            Failure::Unsure(problem) => {
                not_yet("the API server does not answer".into(), Some(UNANSWERED), problem)
            }
            other => other,
        }
    }

    pub(super) fn failure(&self, verb: &str, address: &Address, error: &ApiError) -> Failure {
        let problem = Problem::new(format!("cannot {verb} {address}")).detail(error.to_string());
        match error.class() {
            Class::NotServed => self.not_served(&address.kind),
            Class::Absent { resource, name } if resource == "namespaces" => {
                let namespace = format!("Namespace `{name}`");
                let problem = problem.hint(format!("declare the {namespace}, or correct the name"));
                not_yet(
                    format!("{namespace} does not exist yet"),
                    self.patience(&Fact::DeclaresNamespace(name)),
                    problem,
                )
            }
            Class::Absent { .. } => not_yet(error.to_string(), Some(UNPROMISED), problem),
            Class::Unsettled | Class::Busy => not_yet(error.to_string(), None, problem),
            Class::Uncertain => Failure::Unsure(problem.hint("run the command again")),
            Class::Stale => problem
                .detail("Somebody deleted or replaced it during the run.")
                .hint("run the command again")
                .into(),
            Class::Contested => problem
                .detail("Somebody else has set these fields. The object was not changed.")
                .hint("to leave a field to them, remove it from the program")
                .hint(format!("to take it over, set the annotation `{PATCH_FORCE}: \"true\"`"))
                .into(),
            Class::Unauthenticated => {
                problem.hint("renew your credentials, and run the command again").into()
            }
            Class::Forbidden => {
                problem.hint("check your rights and the namespace's policies").into()
            }
            Class::Invalid if self.schema_changes(&address.kind) => {
                not_yet("its CRD is being changed".into(), Some(UNANSWERED), problem)
            }
            Class::Immutable | Class::Invalid => {
                problem.hint("correct the resource in the program").into()
            }
        }
    }

    /// Whether the server may judge this kind by a schema that the same run replaces.
    pub(super) fn schema_changes(&self, kind: &Kind) -> bool {
        self.cluster.knows(&Fact::ChangesKind(kind.to_string()))
    }

    fn patience(&self, promise: &Fact) -> Option<Duration> {
        (!self.cluster.knows(promise)).then_some(UNPROMISED)
    }
}
