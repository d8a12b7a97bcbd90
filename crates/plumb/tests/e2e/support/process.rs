//! A run of plumb, and what it printed.

use std::{
    fmt,
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value as Json;
use tempfile::NamedTempFile;

use super::until;

pub(crate) struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub(crate) fn start(command: Command) -> Self {
        Self::reading(command, Stdio::null())
    }

    pub(crate) fn reading(mut command: Command, input: Stdio) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.stdin(input).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Returns whether it has ended.
    pub(crate) fn signal_unless_ended(&mut self, signal: Signal) -> bool {
        let ended = self.has_ended();
        if !ended {
            self.signal(signal);
        }
        ended
    }

    /// Waits until `phrase` has been printed, and returns the rest of its line.
    #[track_caller]
    pub(crate) fn says(&mut self, phrase: &str) -> String {
        until(&format!("plumb says `{phrase}`"), || {
            let ended = self.child.try_wait().unwrap().is_some();
            let text = fs_err::read_to_string(self.stderr.path()).unwrap();
            let rest = text.split_once(phrase).and_then(|(_, rest)| rest.split_once('\n'));
            assert!(rest.is_some() || !ended, "plumb ended without saying `{phrase}`:\n{text}");
            rest.map(|(line, _)| line.trim().to_owned())
        })
    }

    pub(crate) fn wait(mut self) -> Outcome {
        let status = until("plumb ends", || self.child.try_wait().unwrap());
        let read = |file: &NamedTempFile| fs_err::read_to_string(file.path()).unwrap();
        Outcome { code: status.code(), stdout: read(&self.stdout), stderr: read(&self.stderr) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Whether a process runs. One that only waits to be reaped does not.
pub(crate) fn is_alive(pid: &str) -> bool {
    let stat = fs_err::read_to_string(format!("/proc/{pid}/stat"));
    stat.is_ok_and(|stat| !stat.rsplit_once(") ").unwrap().1.starts_with('Z'))
}

#[must_use]
pub(crate) struct Outcome {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Outcome {
    /// Asserts success, and returns everything that was printed.
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        self.says(&[])
    }

    /// Asserts success, and that each phrase was printed.
    #[track_caller]
    pub(crate) fn says(self, phrases: &[&str]) -> String {
        assert_eq!(self.code, Some(0), "{self}");
        self.holding(phrases)
    }

    /// Asserts an orderly failure, and that each phrase was printed.
    #[track_caller]
    pub(crate) fn fails(self, phrases: &[&str]) -> String {
        assert!(self.code.is_some_and(|code| code != 0), "{self}");
        assert!(self.stderr.contains("error") && !self.stderr.contains("panicked"), "{self}");
        self.holding(phrases)
    }

    /// Asserts success, and that standard output is one JSON document.
    #[track_caller]
    pub(crate) fn json(self) -> Json {
        assert_eq!(self.code, Some(0), "{self}");
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    #[track_caller]
    fn holding(self, phrases: &[&str]) -> String {
        let text = self.to_string();
        for phrase in phrases {
            assert!(text.contains(phrase), "`{phrase}` is not in:\n{text}");
        }
        text
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.stderr, self.stdout)
    }
}
