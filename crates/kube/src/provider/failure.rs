//! Words a failed request about an object, and says whether trying again may help.

use std::time::Duration;

use plumb_core::{Problem, provider::Failure};
use serde_json::Value as Json;

use super::Session;
use crate::{
    cluster::{
        ApiError, Class, Fact,
        patience::{UNANSWERED, UNPROMISED, not_yet, unconnected},
    },
    diagnosis::removal::what_holds,
    object::address::{Address, Kind},
};

pub(super) fn being_deleted(address: &Address, live: &Json) -> Failure {
    let cause = what_holds(live);
    let problem = Problem::new(format!("{address} is being deleted"))
        .detail(format!("Last seen: {cause}."))
        .hint(format!("`kubectl describe {}` may say more", address.for_kubectl()));
    not_yet(format!("an object of this name is still being deleted: {cause}"), None, problem)
}

pub(super) fn no_account(secret: &Address, name: &str) -> Failure {
    let problem =
        Problem::new(format!("cannot create {secret}: there is no ServiceAccount `{name}`"))
            .hint("declare it, and add it to the Secret's `dependsOn`");
    not_yet(format!("ServiceAccount `{name}` does not exist yet"), Some(UNPROMISED), problem)
}

pub(super) fn keeps_changing(problem: Problem) -> Failure {
    not_yet("others keep changing it".into(), None, problem)
}

pub(super) fn no_target(address: &Address) -> Failure {
    let problem = Problem::new(format!("cannot patch {address}: it does not exist"))
        .hint("check its name and namespace")
        .hint("if the program creates it, add that resource to the Patch's `dependsOn`");
    not_yet("the object to patch does not exist yet".into(), Some(UNPROMISED), problem)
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
        let (promise, reason) =
            (Fact::DeclaresKind(kind.to_string()), format!("the kind {what} is not served yet"));
        self.awaiting(
            promise,
            reason,
            problem,
            "if it is a custom resource, declare or install its CRD",
        )
    }

    pub(super) fn read_failure(&self, address: &Address, error: &ApiError) -> Failure {
        self.read_failure_as("read", address, error)
    }

    /// For a request that changes nothing, such as a dry run of `verb`.
    pub(super) fn read_failure_as(
        &self,
        verb: &str,
        address: &Address,
        error: &ApiError,
    ) -> Failure {
        match self.failure(verb, address, error) {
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
                let hint = format!("declare the Namespace `{name}`, or correct the name");
                let reason = format!("Namespace `{name}` does not exist yet");
                self.awaiting(Fact::DeclaresNamespace(name), reason, problem, &hint)
            }
            Class::Absent { .. } => not_yet(error.to_string(), Some(UNPROMISED), problem),
            Class::Busy if error.is_unsent() => unconnected(problem),
            Class::Unsettled | Class::Busy => not_yet(error.to_string(), None, problem),
            Class::Uncertain => Failure::Unsure(problem.hint("run the command again")),
            Class::Stale | Class::Contested => problem
                .detail("Somebody changed, deleted or replaced it during the run.")
                .hint("run the command again")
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

    /// As [`Self::failure`], for a dry run of the first write to somebody else's object.
    pub(super) fn not_adopted(&self, address: &Address, whole: bool, error: &ApiError) -> Failure {
        let verb = if whole { "adopt" } else { "patch" };
        match (error.class(), self.read_failure_as(verb, address, error)) {
            (Class::Immutable, Failure::Refused(problem)) => problem
                .detail("It exists, and is not this stack's to replace. It was left as it is.")
                .into(),
            (Class::Invalid, Failure::Refused(problem)) => problem
                .detail(
                    "It exists, and was left as it is. Its other fields stay beside the program's.",
                )
                .into(),
            (_, failure) => failure,
        }
    }

    /// Whether the server may judge this kind by a schema that the same run replaces.
    pub(super) fn schema_changes(&self, kind: &Kind) -> bool {
        self.cluster.knows(&Fact::ChangesKind(kind.to_string()))
    }

    pub(super) fn patience(&self, promise: &Fact) -> Option<Duration> {
        (!self.cluster.knows(promise)).then_some(UNPROMISED)
    }

    /// For what another resource may bring. `hint` is for when none does.
    fn awaiting(&self, promise: Fact, reason: String, problem: Problem, hint: &str) -> Failure {
        if let Some(patience) = self.patience(&promise) {
            not_yet(reason, Some(patience), problem.hint(hint))
        } else if self.cluster.knows(&Fact::Broken(promise.into())) {
            problem.detail("The resource that was to supply it has failed.").into()
        } else {
            not_yet(reason, None, problem)
        }
    }
}
