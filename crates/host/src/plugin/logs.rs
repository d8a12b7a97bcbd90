//! The `Engine` service that a plugin sends its messages to. It needs no running program.

use plumb_core::{Event, Events, Problem, event::Severity};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use tonic::transport::{Server, server::TcpIncoming};

use crate::server::engine;

/// Serves until it is dropped.
pub(crate) struct Logs {
    pub(crate) address: String,
    _server: AbortOnDropHandle<Result<(), tonic::transport::Error>>,
}

impl Logs {
    /// It listens on loopback, because not every plugin can dial a Unix socket.
    pub(crate) async fn serve(events: Events) -> Result<Self, Problem> {
        let failed = |error| Problem::caused("cannot listen for a plugin's messages", &error);
        let listener = TcpListener::bind("127.0.0.1:0").await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?.to_string();
        let service = engine::service(move |mut diagnostic| {
            // Only a plugin's answer says whether something has failed.
            diagnostic.severity = diagnostic.severity.min(Severity::Warning);
            events.emit(Event::Diagnostic(diagnostic));
        });
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        let server = Server::builder().add_service(service).serve_with_incoming(incoming);
        Ok(Self { address, _server: AbortOnDropHandle::new(tokio::spawn(server)) })
    }
}
