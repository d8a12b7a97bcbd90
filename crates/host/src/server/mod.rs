//! The gRPC services that one run of a program talks to.

mod engine;
mod listen;
mod monitor;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
};

use plumb_core::{
    Monitor, Problem,
    event::{Diagnostic, Severity},
};
use tonic::Status;

use crate::{
    launch::Launch,
    verdict::{Shutdown, Traffic},
};

/// Passes a program's requests on to a [`Monitor`], and keeps track of how far the program came.
pub(crate) struct Session {
    this: Weak<Self>,
    launch: Launch,
    /// Where the relative paths of assets start.
    dir: PathBuf,
    listeners: listen::Listeners,
    monitor: Arc<dyn Monitor>,
    traffic: Mutex<Traffic>,
}

impl Session {
    pub(crate) fn new(launch: Launch, dir: PathBuf, monitor: Arc<dyn Monitor>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            launch,
            dir,
            listeners: listen::Listeners::default(),
            monitor,
            traffic: Mutex::default(),
        })
    }

    pub(crate) fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.traffic.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Awaits the monitor. A call that is dropped on the way stays counted as unanswered.
    async fn answer<T>(&self, call: impl Future<Output = T>) -> T {
        self.traffic().unanswered += 1;
        let answer = call.await;
        self.traffic().unanswered -= 1;
        answer
    }

    fn advance_shutdown(&self, reached: Shutdown) {
        let mut traffic = self.traffic();
        traffic.shutdown = traffic.shutdown.max(reached);
    }

    fn tell(&self, diagnostic: Diagnostic) {
        self.traffic().error_logged |= diagnostic.severity == Severity::Error;
        self.monitor.log(diagnostic);
    }

    /// Fails a call, and the run with it, for a reason that the user has not been given yet.
    fn refuse(&self, problem: Problem) -> Status {
        self.tell(Diagnostic {
            severity: Severity::Error,
            urn: None,
            message: problem.to_string(),
        });
        self.fail(problem.message)
    }

    /// Fails a call, with a code that no SDK passes over as it does UNIMPLEMENTED or UNAVAILABLE.
    fn fail(&self, message: String) -> Status {
        self.traffic().call_failed = true;
        Status::failed_precondition(message)
    }
}
