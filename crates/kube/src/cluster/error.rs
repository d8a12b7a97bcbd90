//! What a failed request means. This is the one place that reads the server's wording.

use std::fmt;

use kube::core::{Status, response::StatusCause};
use plumb_core::Problem;

/// The server has no common code or cause for a change that it won't make in place.
const IMMUTABLE_PHRASES: &[&str] = &[
    "is immutable",
    "may not change once set",
    "may not be changed in an update",
    "may not change fields other than",
    "cannot change roleRef",
    "updates to ",
];

/// How the server, or its storage, turns a request away before acting on it.
const BUSY_PHRASES: &[&str] = &[
    "not yet ready to handle request",
    "status unknown for quota",
    "Operation cannot be fulfilled on resourcequotas",
    "etcdserver: too many requests",
    "etcdserver: no leader",
];

/// A request that did not succeed.
#[derive(Clone, Debug)]
pub(crate) enum ApiError {
    Answered(Box<Status>),
    /// The request may or may not have arrived.
    Unanswered(String),
}

/// The kinds of failure that call for different reactions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// Nothing is served at that path: the kind, or its version, is not there.
    NotServed,
    /// The object, or one that it needs, does not exist. `resource` is a plural, such as `namespaces`.
    Absent {
        resource: String,
        name: String,
    },
    /// Something that it needs is on its way in or out.
    Unsettled,
    /// The server can't take the request now.
    Busy,
    /// A precondition failed: the object exists, or is another one.
    Stale,
    /// Another field manager holds fields that the request changes.
    Contested,
    /// The change can't be made in place. A new object may be refused as well.
    Immutable,
    /// The credentials are not accepted, or could not be had.
    Unauthenticated,
    Forbidden,
    /// The request was refused for good.
    Invalid,
    /// A write may or may not have happened.
    Uncertain,
}

impl ApiError {
    pub(super) fn answered(code: u16, body: &[u8]) -> Self {
        let status =
            serde_json::from_slice::<Status>(body).ok().filter(|it| !it.message.is_empty());
        let plain = || Status::failure(String::from_utf8_lossy(body).trim(), "");
        Self::Answered(status.unwrap_or_else(plain).with_code(code).boxed())
    }

    pub(super) fn unanswered(cause: &dyn std::error::Error) -> Self {
        Self::Unanswered(Problem::caused("", cause).details.concat())
    }

    /// Turns the server's word that an object does not exist into `None`.
    pub(super) fn unless_absent<T>(result: Result<T, Self>) -> Result<Option<T>, Self> {
        match result {
            Err(error) if matches!(error.class(), Class::Absent { .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    pub(crate) fn causes(&self) -> &[StatusCause] {
        match self {
            Self::Answered(status) => status.details.as_ref().map_or(&[], |it| &it.causes),
            Self::Unanswered(_) => &[],
        }
    }

    /// Whether a server is there, and it and the client could not agree on certificates.
    pub(super) fn is_distrust(&self) -> bool {
        let says = |cause: &str| ["ertificate", "fatal alert"].iter().any(|it| cause.contains(it));
        matches!(self, Self::Unanswered(cause) if says(cause))
    }

    /// Whether it is the client that has refused the server's certificate.
    pub(super) fn is_untrusted_server(&self) -> bool {
        matches!(self, Self::Unanswered(cause) if cause.contains("invalid peer certificate"))
    }

    /// Whether no connection came about, so that the request certainly had no effect.
    pub(crate) fn is_unsent(&self) -> bool {
        matches!(self, Self::Unanswered(cause) if cause.contains("client error (Connect)"))
            && !self.is_distrust()
    }

    pub(crate) fn is_over_quota(&self) -> bool {
        self.class() == Class::Forbidden && self.to_string().contains("exceeded quota")
    }

    pub(crate) fn class(&self) -> Class {
        let Self::Answered(status) = self else {
            return if self.is_unsent() { Class::Busy } else { Class::Uncertain };
        };
        let says = |phrase: &str| status.message.contains(phrase);
        let has_cause = |reason| self.causes().iter().any(|cause| cause.reason == reason);
        match status.code {
            // A webhook may deny with any code.
            _ if says("admission webhook") && says("denied the request") => Class::Invalid,
            500 if says("failed calling webhook") => Class::Unsettled,
            403 | 409 | 500 if BUSY_PHRASES.iter().any(|it| says(it)) => Class::Busy,
            401 => Class::Unauthenticated,
            404 => match status.details.as_ref().filter(|it| !it.name.is_empty()) {
                Some(it) => Class::Absent { resource: it.kind.clone(), name: it.name.clone() },
                None => Class::NotServed,
            },
            403 if has_cause("NamespaceTerminating") => Class::Unsettled,
            403 if says("error looking up service account") => Class::Unsettled,
            403 | 405 if says("custom resource definition is terminating") => Class::Unsettled,
            403 => Class::Forbidden,
            409 if has_cause("FieldManagerConflict") => Class::Contested,
            409 => Class::Stale,
            422 if self.causes().iter().any(|cause| cause.field == "metadata.uid") => Class::Stale,
            422 if calls_immutable(&status.message) => Class::Immutable,
            429 | 503 => Class::Busy,
            // An unknown field or a wrong type, which the server reports as its own fault.
            500 if says("failed to create typed") => Class::Invalid,
            500.. => Class::Uncertain,
            _ => Class::Invalid,
        }
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = match self {
            Self::Unanswered(cause) => return f.write_str(cause),
            Self::Answered(status) => status,
        };
        if matches!(status.code, 409 | 422) && !self.causes().is_empty() {
            let lines =
                self.causes().iter().map(|it| format!("{}: {}", it.field, brief(&it.message)));
            let mut lines: Vec<_> = lines.collect();
            lines.dedup();
            return f.write_str(&lines.join("\n"));
        }
        match status.message.strip_prefix("failed to create typed patch object (") {
            Some(rest) => {
                let fault = rest.split_once("): ").map_or(rest, |(_, fault)| fault);
                let lines = fault.lines().map(|line| line.split(", got &").next().unwrap_or(line));
                f.write_str(&lines.collect::<Vec<_>>().join("\n"))
            }
            None if status.message.is_empty() => write!(f, "HTTP status {}", status.code),
            None => f.write_str(&status.message),
        }
    }
}

/// Whether the server itself says so. The values that it quotes may say anything.
fn calls_immutable(message: &str) -> bool {
    let unescaped = message.replace(r"\\", "").replace(r#"\""#, "");
    let mut own_words = unescaped.split('"').step_by(2);
    own_words.any(|words| IMMUTABLE_PHRASES.iter().any(|phrase| words.contains(phrase)))
}

/// A cause without the dump of a whole structure, or the diff of one. Either can hold secrets in
/// forms that no mask knows, and neither helps.
fn brief(cause: &str) -> &str {
    let cause = cause.lines().next().unwrap_or_default();
    match cause.strip_prefix("Invalid value: ").filter(|value| !value.starts_with('"')) {
        Some(value) => {
            value.rsplit_once("}: ").or(value.rsplit_once("]: ")).map_or(cause, |(_, why)| why)
        }
        None => cause,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn error(code: u16, message: &str, details: serde_json::Value) -> ApiError {
        ApiError::answered(
            code,
            json!({"message": message, "details": details}).to_string().as_bytes(),
        )
    }

    #[test]
    fn each_answer_gets_its_reaction() {
        let cause = |reason, field| json!({"causes": [{"reason": reason, "field": field}]});
        let absent = Class::Absent { resource: "namespaces".into(), name: "shop".into() };
        for (code, message, details, expected) in [
            (404, "not found", json!({"kind": "namespaces", "name": "shop"}), absent),
            (404, "could not find the requested resource", json!({}), Class::NotServed),
            (403, "forbidden", cause("NamespaceTerminating", ""), Class::Unsettled),
            (403, "cannot patch resource", json!({}), Class::Forbidden),
            (409, "conflict", cause("FieldManagerConflict", ".a"), Class::Contested),
            (409, "the object has been modified", json!({}), Class::Stale),
            (422, "field is immutable", cause("FieldValueInvalid", "metadata.uid"), Class::Stale),
            (
                422,
                "field is immutable",
                cause("FieldValueInvalid", "spec.selector"),
                Class::Immutable,
            ),
            (422, "must be positive", cause("FieldValueInvalid", "spec.replicas"), Class::Invalid),
            (422, r#"Invalid value: "a\" is immutable": too long"#, json!({}), Class::Invalid),
            (422, r#"Invalid value: "a\\": field is immutable"#, json!({}), Class::Immutable),
            (429, "too many requests", json!({}), Class::Busy),
            (500, "failed calling webhook \"a\": connection refused", json!({}), Class::Unsettled),
            (500, "admission webhook \"a\" denied the request", json!({}), Class::Invalid),
            (500, "failed to create typed patch object (a): b", json!({}), Class::Invalid),
            (
                500,
                "failed calling webhook \"a\": x509: unknown authority",
                json!({}),
                Class::Unsettled,
            ),
            (503, "apiserver is shutting down", json!({}), Class::Busy),
            (403, "forbidden: not yet ready to handle request", json!({}), Class::Busy),
            (403, "forbidden: status unknown for quota: q", json!({}), Class::Busy),
            (403, "forbidden: exceeded quota: q", json!({}), Class::Forbidden),
            (409, "Operation cannot be fulfilled on resourcequotas", json!({}), Class::Busy),
            (500, "etcdserver: no leader", json!({}), Class::Busy),
            (500, "etcdserver: request timed out", json!({}), Class::Uncertain),
            (401, "Unauthorized", json!({}), Class::Unauthenticated),
            (504, "request did not complete", json!({}), Class::Uncertain),
        ] {
            assert_eq!(error(code, message, details).class(), expected, "{code} {message}");
        }
    }

    #[test]
    fn only_a_request_that_never_left_is_safe_to_send_again() {
        for (cause, expected) in [
            ("client error (Connect): Connection refused", Class::Busy),
            ("client error (Connect): invalid peer certificate", Class::Uncertain),
            ("client error (SendRequest): connection reset", Class::Uncertain),
            ("deadline has elapsed", Class::Uncertain),
        ] {
            assert_eq!(ApiError::Unanswered(cause.into()).class(), expected, "{cause}");
        }
    }

    #[test]
    fn a_cause_keeps_a_plain_value_and_loses_a_structure() {
        for (cause, expected) in [
            (
                r#"Invalid value: {"Env":[{"Value":"a}: b"}]}: field is immutable"#,
                "field is immutable",
            ),
            (r#"Invalid value: core.Spec{Name:"a"}: field is immutable"#, "field is immutable"),
            ("Forbidden: pod updates may not\n@@ -1 +1 @@\n-a", "Forbidden: pod updates may not"),
            ("Invalid value: -1: must be positive", "Invalid value: -1: must be positive"),
        ] {
            assert_eq!(brief(cause), expected);
        }
    }

    #[test]
    fn a_plain_404_is_no_proof_that_an_object_is_gone() {
        let plain = ApiError::answered(404, b"404 page not found\n");
        assert_eq!(
            (plain.class(), plain.to_string()),
            (Class::NotServed, "404 page not found".into())
        );
        assert!(ApiError::unless_absent::<()>(Err(plain)).is_err());
    }
}
