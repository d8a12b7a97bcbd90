//! Whether a sandbox runs: what its supervisor has recorded, believed as far as its lock shows.

use std::io;

use plumb_core::Problem;
use plumb_tools::FileLock;
use serde::{Deserialize, Serialize};

use crate::layout::{self, Layout};

/// What a sandbox is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// Nothing runs.
    Stopped {
        /// Why, if it has run and nobody asked it to stop.
        failure: Option<Problem>,
    },
    /// The servers are not ready yet.
    Starting {
        /// The supervisor's process id.
        pid: u32,
    },
    /// It is ready for use.
    Running(Running),
}

/// A sandbox that is ready for use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Running {
    /// The API server's URL. It changes with each start.
    pub server: String,
    /// The Kubernetes version, such as `v1.34.3`.
    pub version: String,
    /// The supervisor's process id.
    pub pid: u32,
    /// Whether admission webhooks are called.
    #[serde(default)]
    pub webhooks: bool,
}

/// The supervisor's last word. It leaves none after a stop that was asked for.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "phase", rename_all = "lowercase")]
pub(crate) enum Record {
    Starting { pid: u32 },
    Running(Running),
    Failed { message: String, details: Vec<String>, hints: Vec<String> },
}

impl Status {
    pub(crate) fn read(layout: &Layout) -> io::Result<Self> {
        loop {
            let alive = FileLock::is_held(&layout.alive_lock())?;
            let record = layout::read_json(&layout.record());
            if alive != FileLock::is_held(&layout.alive_lock())? {
                // A supervisor came or went meanwhile, so the record may be either one's.
                continue;
            }
            // What a dead supervisor left must not stand in the way of the next.
            let record = if alive { record? } else { record.unwrap_or_default() };
            return Ok(Self::judge(record, alive));
        }
    }

    fn judge(record: Option<Record>, alive: bool) -> Self {
        let failure = match record {
            Some(Record::Starting { pid }) if alive => return Self::Starting { pid },
            Some(Record::Running(running)) if alive => return Self::Running(running),
            Some(Record::Starting { .. } | Record::Running(_)) => {
                Some(Problem::new("the sandbox's supervisor was killed, or the machine restarted"))
            }
            Some(Record::Failed { message, details, hints }) => {
                Some(Problem { message, details, hints })
            }
            None => None,
        };
        Self::Stopped { failure }
    }

    pub(crate) fn pid(&self) -> Option<u32> {
        match self {
            Self::Stopped { .. } => None,
            Self::Starting { pid } | Self::Running(Running { pid, .. }) => Some(*pid),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_recorded_pid_is_believed_only_while_the_lock_is_held() {
        let dir = tempfile::tempdir().unwrap();
        let layout = Layout { root: dir.path().into() };
        layout::write_json(&layout.record(), &Record::Starting { pid: 7 }).unwrap();

        let lock = FileLock::acquire(&layout.alive_lock()).await.unwrap();
        assert_eq!(Status::read(&layout).unwrap(), Status::Starting { pid: 7 });
        drop(lock);
        assert!(matches!(Status::read(&layout).unwrap(), Status::Stopped { failure: Some(_) }));
    }

    #[test]
    fn a_damaged_record_of_a_dead_supervisor_is_no_obstacle() {
        let dir = tempfile::tempdir().unwrap();
        let layout = Layout { root: dir.path().into() };
        layout::write(&layout.record(), "{").unwrap();
        assert_eq!(Status::read(&layout).unwrap(), Status::Stopped { failure: None });
    }
}
