//! Whether a program that another process ran came to its end.
//!
//! What a finished program did not declare is deleted, so an answer with no error is not enough:
//! SDKs give one after losing their connection, and hosts after any exit with status 0.

use std::error::Error as _;

use plumb_core::Problem;
use tonic::{Response, Status};

use crate::{
    verdict::{self, Report, Traffic, failed, held_up, is_complete},
    wire::proto::RunResponse,
};

/// How the call of `Run` ended.
#[derive(Clone, Debug)]
pub(super) enum Answer {
    NoError,
    /// The program failed, and has shown why.
    Reported,
    Error(String),
    /// The connection broke first.
    Lost,
}

impl From<Result<Response<RunResponse>, Status>> for Answer {
    fn from(result: Result<Response<RunResponse>, Status>) -> Self {
        match result.map(Response::into_inner) {
            Ok(RunResponse { error, .. }) if !error.is_empty() => Self::Error(error),
            Ok(RunResponse { bail: true, .. }) => Self::Reported,
            Ok(_) => Self::NoError,
            // Only a status that was made on this side has a source.
            Err(status) if status.source().is_some() => Self::Lost,
            Err(status) if status.message().is_empty() => Self::Error(status.code().to_string()),
            Err(status) => Self::Error(status.message().to_owned()),
        }
    }
}

/// Where the program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// In the process that answers, so it cannot exit without breaking the connection. The Go SDK
    /// sends no shutdown signal there.
    InProcess,
    /// Perhaps in a process of its own, of which the host knows only the exit status.
    Unknown,
}

pub(super) fn judge(answer: Answer, place: Place, traffic: Traffic) -> Result<(), Problem> {
    match answer {
        Answer::Error(error) => return Err(failed().detail(error.trim_end())),
        Answer::Reported => return Err(failed()),
        Answer::Lost => return Err(ended_early("the process that ran it has gone")),
        Answer::NoError => {}
    }
    if traffic.error_logged {
        return Err(failed());
    }
    if traffic.call_failed {
        return Err(held_up());
    }
    // From inside the process, the answer is as good as a launcher's report.
    let report = (place == Place::InProcess).then_some(&Report::Finished);
    if !is_complete(report, traffic) {
        return Err(ended_early("it reported no error, but was not complete"));
    }
    Ok(())
}

fn ended_early(how: &str) -> Problem {
    verdict::ended_early(how).hint("remove whatever ends the process, and let the program return")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::Shutdown;

    fn complete(edit: impl FnOnce(&mut Traffic)) -> Traffic {
        let mut traffic =
            Traffic { stack_outputs: true, shutdown: Shutdown::Signalled, ..Traffic::default() };
        edit(&mut traffic);
        traffic
    }

    fn responded(error: &str, bail: bool) -> Answer {
        Ok(Response::new(RunResponse { error: error.into(), bail })).into()
    }

    #[test]
    fn a_complete_program_has_finished() {
        let cases = [
            ("signalled", Place::Unknown, Shutdown::Signalled),
            ("an SDK that never signals", Place::Unknown, Shutdown::Unexpected),
            ("inline Python or Node", Place::InProcess, Shutdown::Signalled),
            ("inline Go", Place::InProcess, Shutdown::Expected),
        ];
        for (case, place, shutdown) in cases {
            let traffic = complete(|it| it.shutdown = shutdown);
            assert_eq!(judge(responded("", false), place, traffic), Ok(()), "{case}");
        }
    }

    #[test]
    fn an_answer_with_no_error_is_no_proof() {
        let cases = [
            ("never connected", Traffic::default(), "ended early"),
            ("the body never returned", complete(|it| it.stack_outputs = false), "ended early"),
            ("a call was abandoned", complete(|it| it.unanswered = 1), "ended early"),
            ("an error was logged", complete(|it| it.error_logged = true), "the program failed"),
            ("a failure was swallowed", complete(|it| it.call_failed = true), "could not finish"),
        ];
        for (case, traffic, words) in cases {
            for place in [Place::InProcess, Place::Unknown] {
                let problem = judge(Answer::NoError, place, traffic).expect_err(case);
                assert!(problem.message.contains(words), "{case}: {problem}");
            }
        }
    }

    #[test]
    fn a_program_that_may_have_exited_must_have_signalled_if_its_sdk_can() {
        let traffic = complete(|it| it.shutdown = Shutdown::Expected);
        let problem = judge(Answer::NoError, Place::Unknown, traffic).unwrap_err();
        assert!(problem.message.starts_with("the program ended early: "));
    }

    #[test]
    fn any_other_answer_outweighs_proof() {
        let broken = Status::from_error(Box::new(std::io::Error::other("connection reset")));
        let cases = [
            (responded("no luck\n", false), "the program failed\n  no luck"),
            (responded("", true), "the program failed"),
            (Err(Status::unknown("no luck")).into(), "the program failed\n  no luck"),
            (
                Err(Status::cancelled("")).into(),
                "the program failed\n  The operation was cancelled",
            ),
            (Err(broken).into(), "the program ended early: the process that ran it has gone"),
        ];
        for (answer, start) in cases {
            let problem = judge(answer, Place::InProcess, complete(|_| {})).unwrap_err();
            assert!(problem.to_string().starts_with(start), "{problem}");
        }
    }
}
