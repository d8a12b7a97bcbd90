//! Whether a program ran to its end.
//!
//! What a finished program did not declare is deleted, so an exit status of 0 is not enough: a
//! program can exit with it halfway. A run counts as finished only on positive proof.

use std::{os::unix::process::ExitStatusExt, process::ExitStatus};

use plumb_core::Problem;
use serde::Deserialize;

/// SDKs exit with this status once they have shown their error.
const ALREADY_REPORTED: i32 = 32;

/// What the servers saw of a program.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    /// Calls that began and got no answer.
    pub(crate) unanswered: usize,
    /// A resource or function failed or was skipped. Programs can carry on after that, but without
    /// whatever they would have made from its outputs.
    pub(crate) call_failed: bool,
    pub(crate) error_logged: bool,
    /// Every SDK registers the stack's outputs once the program's body has returned.
    pub(crate) stack_outputs: bool,
    pub(crate) shutdown: Shutdown,
}

/// The state of the signal that an SDK sends when the program has nothing more to register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shutdown {
    /// The SDK is not known to send one.
    #[default]
    Unexpected,
    Expected,
    Signalled,
}

/// What plumb's launcher, inside the program's process, says of how it ended.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "end", rename_all = "lowercase")]
pub(crate) enum Report {
    /// Nothing was left to do.
    Finished,
    /// The program called `call`, at the source position `at`.
    Exited { call: String, at: Option<String> },
    /// Nothing was left to run, yet the SDK still waited for a promise.
    Stalled,
    /// The process ended without a word from the launcher.
    #[serde(skip)]
    Missing,
}

/// Judges a program that has exited. `report` is `None` for a language without a launcher.
pub(crate) fn judge(
    status: ExitStatus,
    report: Option<&Report>,
    traffic: Traffic,
) -> Result<(), Problem> {
    if traffic.error_logged || status.code() == Some(ALREADY_REPORTED) {
        return Err(failed());
    }
    if !status.success() {
        return Err(crashed(status));
    }
    if traffic.call_failed {
        return Err(held_up());
    }
    if is_complete(report, traffic) {
        return Ok(());
    }
    Err(incomplete(report))
}

/// Whether there is proof that the program has declared all that it wants.
pub(crate) fn is_complete(report: Option<&Report>, traffic: Traffic) -> bool {
    let proven = match report {
        // A launcher sees more than the signal tells: Node sends that even when it has stalled.
        Some(report) => *report == Report::Finished,
        None => traffic.shutdown != Shutdown::Expected,
    };
    let failed = traffic.error_logged || traffic.call_failed;
    proven && !failed && traffic.stack_outputs && traffic.unanswered == 0
}

pub(crate) fn failed() -> Problem {
    Problem::new("the program failed")
}

pub(crate) fn interrupted() -> Problem {
    Problem::new("the program was interrupted")
}

/// See [`Traffic::call_failed`].
pub(crate) fn held_up() -> Problem {
    Problem::new("the program could not finish: a step failed or was skipped")
}

/// The caller adds a hint that fits `how`.
pub(crate) fn ended_early(how: &str) -> Problem {
    Problem::new(format!("the program ended early: {how}"))
        .detail("It may have had more resources to declare, so none is removed for being left out.")
}

fn crashed(status: ExitStatus) -> Problem {
    match (status.code(), status.signal()) {
        (Some(code), _) => Problem::new(format!("the program exited with status {code}")),
        (None, Some(9)) => Problem::new("the program was killed by signal 9")
            .hint("check whether the machine ran out of memory"),
        (None, _) => Problem::new(format!("the program was ended by {status}")),
    }
}

fn incomplete(report: Option<&Report>) -> Problem {
    let (how, hint) = match report {
        Some(Report::Exited { call, at }) => (
            format!(
                "it called `{call}`{}",
                at.iter().map(|at| format!(" at {at}")).collect::<String>()
            ),
            "remove the call, even if it is the program's last act, and let the program return",
        ),
        Some(Report::Stalled | Report::Finished) => (
            "it waited for something that never came".to_owned(),
            "look for a promise that never resolves, or outputs that wait for each other",
        ),
        Some(Report::Missing) => (
            "it exited with status 0 before it was complete".to_owned(),
            "remove whatever ends the process, such as `os._exit`, and let the program return",
        ),
        None => (
            "it exited with status 0 before it was complete".to_owned(),
            "remove whatever ends the process, such as `os.Exit` or `System.exit`",
        ),
    };
    ended_early(&how).hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMPLETE: Traffic = Traffic {
        unanswered: 0,
        call_failed: false,
        error_logged: false,
        stack_outputs: true,
        shutdown: Shutdown::Signalled,
    };
    const UNSIGNALLED: Traffic = Traffic { shutdown: Shutdown::Expected, ..COMPLETE };
    const OLD_SDK: Traffic = Traffic { shutdown: Shutdown::Unexpected, ..COMPLETE };
    const FINISHED: Option<&Report> = Some(&Report::Finished);

    fn exit(code: i32) -> ExitStatus {
        ExitStatus::from_raw(code << 8)
    }

    fn exited() -> Report {
        Report::Exited { call: "sys.exit".into(), at: Some("app.py:3".into()) }
    }

    #[test]
    fn a_complete_program_has_finished() {
        for report in [FINISHED, None] {
            for traffic in [COMPLETE, OLD_SDK] {
                assert_eq!(judge(exit(0), report, traffic), Ok(()), "{report:?} {traffic:?}");
            }
        }
    }

    #[test]
    fn status_0_without_proof_is_an_early_end() {
        let exited = exited();
        let cases = [
            ("exit called", Some(&exited), UNSIGNALLED),
            ("exit called in a late callback, old SDK", Some(&exited), OLD_SDK),
            ("exit called after the signal", Some(&exited), COMPLETE),
            ("launcher bypassed", Some(&Report::Missing), OLD_SDK),
            ("an input never resolved", Some(&Report::Stalled), COMPLETE),
            ("the body never returned", FINISHED, Traffic { stack_outputs: false, ..COMPLETE }),
            ("a call was abandoned", FINISHED, Traffic { unanswered: 1, ..COMPLETE }),
            ("no signal from an SDK that sends one", None, UNSIGNALLED),
            ("old SDK, no outputs", None, Traffic { stack_outputs: false, ..OLD_SDK }),
            ("old SDK, a call in flight", None, Traffic { unanswered: 1, ..OLD_SDK }),
            ("never connected", None, Traffic::default()),
        ];
        for (case, report, traffic) in cases {
            let problem = judge(exit(0), report, traffic).expect_err(case);
            assert!(problem.message.starts_with("the program ended early: "), "{case}: {problem}");
        }
    }

    #[test]
    fn an_exit_call_is_located() {
        let problem = judge(exit(0), Some(&exited()), UNSIGNALLED).unwrap_err();
        assert_eq!(problem.message, "the program ended early: it called `sys.exit` at app.py:3");
    }

    #[test]
    fn any_failure_outweighs_proof_and_is_told_in_one_line() {
        let logged = Traffic { error_logged: true, ..COMPLETE };
        let cases = [
            (exit(0), logged, "the program failed"),
            (exit(1), logged, "the program failed"),
            (exit(32), COMPLETE, "the program failed"),
            (exit(3), COMPLETE, "the program exited with status 3"),
            (ExitStatus::from_raw(11), COMPLETE, "the program was ended by signal: 11 (SIGSEGV)"),
            (
                exit(0),
                Traffic { call_failed: true, ..COMPLETE },
                "the program could not finish: a step failed or was skipped",
            ),
        ];
        for (status, traffic, line) in cases {
            assert_eq!(judge(status, FINISHED, traffic).unwrap_err().to_string(), line);
        }
    }
}
