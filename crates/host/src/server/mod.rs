//! The gRPC services that one run of a program talks to.

mod engine;
mod monitor;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use plumb_core::{
    MAX_INPUT_BYTES, Monitor, Problem,
    event::{Diagnostic, Severity},
};
use tokio::net::UnixListener;
use tokio_stream::wrappers::UnixListenerStream;
use tonic::{Status, transport::Server};

use crate::{
    launch::Launch,
    verdict::{Shutdown, Traffic},
    wire::proto::{engine_server::EngineServer, resource_monitor_server::ResourceMonitorServer},
};

/// Passes a program's requests on to a [`Monitor`], and keeps track of how far the program came.
pub(crate) struct Session {
    launch: Launch,
    monitor: Arc<dyn Monitor>,
    traffic: Mutex<Traffic>,
}

impl Session {
    pub(crate) fn new(launch: Launch, monitor: Arc<dyn Monitor>) -> Arc<Self> {
        Arc::new(Self { launch, monitor, traffic: Mutex::default() })
    }

    /// Serves until `stop` resolves and the connections have closed.
    pub(crate) async fn serve(
        self: Arc<Self>,
        listener: UnixListener,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Problem> {
        let monitor = ResourceMonitorServer::from_arc(self.clone());
        let engine = EngineServer::from_arc(self);
        Server::builder()
            // A registration holds its stream while its resource gets ready. Any limit could shut
            // out the very resource that the others wait for.
            .max_concurrent_streams(None)
            .add_service(monitor.max_decoding_message_size(MAX_INPUT_BYTES))
            .add_service(engine.max_decoding_message_size(MAX_INPUT_BYTES))
            .serve_with_incoming_shutdown(UnixListenerStream::new(listener), stop)
            .await
            .map_err(|error| Problem::caused("cannot serve the program", &error))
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
