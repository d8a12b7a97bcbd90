//! How long a request that has failed is worth trying again, whatever it was for.

use std::time::Duration;

use plumb_core::{Problem, provider::Failure};

use super::{ApiError, Class};
use crate::object::address::Kind;

/// How long to wait for something that the program does not declare. It may be a typo.
pub(crate) const UNPROMISED: Duration = Duration::from_secs(60);
/// How long to go on asking a server that has stopped answering.
pub(crate) const UNANSWERED: Duration = Duration::from_secs(10);
/// How long a server that has answered in this run may take to come back.
const RESTART: Duration = Duration::from_secs(60);

pub(crate) fn of_discovery(kind: &Kind, error: &ApiError) -> Failure {
    let api = kind.api_version();
    let mut problem = Problem::new(format!("cannot discover the API `{api}`"));
    if error.class() == Class::Busy && !error.is_unsent() {
        problem = problem.hint("`kubectl get apiservices` shows which APIs are down");
    }
    of_read(problem, &format!("the API `{api}` is unavailable"), error)
}

/// For a read that is about no object of the stack. `busy` says what a busy server means.
pub(crate) fn of_read(problem: Problem, busy: &str, error: &ApiError) -> Failure {
    let problem = problem.detail(error.to_string());
    match error.class() {
        Class::Busy if error.is_unsent() => unconnected(problem),
        Class::Busy => not_yet(busy.into(), Some(UNPROMISED), problem),
        Class::Uncertain => {
            not_yet("the API server does not answer".into(), Some(UNANSWERED), problem)
        }
        _ => problem.into(),
    }
}

pub(crate) fn unconnected(problem: Problem) -> Failure {
    not_yet("the API server takes no connections".into(), Some(RESTART), problem)
}

pub(crate) fn not_yet(reason: String, patience: Option<Duration>, problem: Problem) -> Failure {
    Failure::NotYet { reason, patience, problem }
}
