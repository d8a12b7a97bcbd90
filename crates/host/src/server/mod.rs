//! The gRPC services that one run of a program talks to.

mod callback;
mod children;
pub(crate) mod engine;
mod hook;
mod listen;
mod monitor;
mod request;
mod soak;
#[cfg(test)]
mod tests;
mod transform;
mod turnstile;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

use plumb_core::{
    Monitor, Problem, Urn,
    event::{Diagnostic, Severity},
    lock,
};
use tonic::Status;

use crate::{
    launch::Launch,
    verdict::{self, Report, Shutdown, Traffic},
    wire::package::Packages,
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
    /// Where the program's launcher, if it has one, writes its [`Report`].
    report: OnceLock<PathBuf>,
    /// Whether plugins may be calling too.
    has_plugins: AtomicBool,
    packages: Mutex<Packages>,
    /// The provider that the program chose for each resource, which also serves its methods.
    providers: Mutex<HashMap<Urn, Urn>>,
    connections: Mutex<callback::Connections>,
    transforms: Mutex<transform::Transforms>,
    hook_names: Mutex<HashSet<String>>,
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
            report: OnceLock::new(),
            has_plugins: AtomicBool::new(false),
            packages: Mutex::default(),
            providers: Mutex::default(),
            connections: Mutex::default(),
            transforms: Mutex::default(),
            hook_names: Mutex::default(),
        })
    }

    pub(crate) fn traffic(&self) -> MutexGuard<'_, Traffic> {
        lock(&self.traffic)
    }

    /// Takes the shutdown signal for proof only together with a launcher's report in this file.
    pub(crate) fn expect_report(&self, path: PathBuf) {
        self.report.get_or_init(|| path);
    }

    /// What the launcher has reported so far, if there is one.
    pub(crate) fn report(&self) -> Option<Report> {
        self.report.get().map(|path| {
            let bytes = fs_err::read(path).unwrap_or_default();
            serde_json::from_slice(&bytes).unwrap_or(Report::Missing)
        })
    }

    /// Awaits the monitor. A call that is dropped on the way stays counted as unanswered.
    async fn answer<T>(&self, call: impl Future<Output = T>) -> T {
        self.traffic().unanswered += 1;
        let answer = call.await;
        self.traffic().unanswered -= 1;
        answer
    }

    /// Notes that the program's SDK sends the shutdown signal. A plugin's SDK says nothing of that.
    fn expect_signal(&self) {
        if !self.has_plugins.load(Ordering::Relaxed) {
            let mut traffic = self.traffic();
            traffic.shutdown = traffic.shutdown.max(Shutdown::Expected);
        }
    }

    /// A program with hooks is kept waiting until the deletions are done. One without may exit, and
    /// is judged then.
    async fn take_signal(&self) {
        self.traffic().shutdown = Shutdown::Signalled;
        if lock(&self.hook_names).is_empty() {
            return;
        }
        let traffic = *self.traffic();
        if verdict::is_complete(self.report().as_ref(), traffic) {
            self.answer(self.monitor.conclude()).await;
        }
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
