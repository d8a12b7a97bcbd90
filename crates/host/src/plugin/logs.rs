//! The `Engine` service that a plugin sends its messages to. It needs no running program.

use plumb_core::{Event, Events, MAX_INPUT_BYTES, Problem, event::Severity};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use tonic::{
    Request, Response, Result, Status,
    transport::{Server, server::TcpIncoming},
};

use crate::{
    require_version,
    wire::{
        log,
        proto::{
            self,
            engine_server::{Engine, EngineServer},
        },
    },
};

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
        let service = EngineServer::new(Relay(events)).max_decoding_message_size(MAX_INPUT_BYTES);
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        let server = Server::builder().add_service(service).serve_with_incoming(incoming);
        Ok(Self { address, _server: AbortOnDropHandle::new(tokio::spawn(server)) })
    }
}

struct Relay(Events);

#[tonic::async_trait]
impl Engine for Relay {
    async fn log(&self, request: Request<proto::LogRequest>) -> Result<Response<()>> {
        if let Some(mut diagnostic) = log::diagnostic(request.get_ref()) {
            // Only a plugin's answer says whether something has failed.
            diagnostic.severity = diagnostic.severity.min(Severity::Warning);
            self.0.emit(Event::Diagnostic(diagnostic));
        }
        Ok(Response::new(()))
    }

    async fn set_root_resource(
        &self,
        _: Request<proto::SetRootResourceRequest>,
    ) -> Result<Response<proto::SetRootResourceResponse>> {
        Ok(Response::new(proto::SetRootResourceResponse {}))
    }

    async fn require_pulumi_version(
        &self,
        request: Request<proto::RequirePulumiVersionRequest>,
    ) -> Result<Response<proto::RequirePulumiVersionResponse>> {
        require_version(&request.get_ref().pulumi_version_range)
            .map(|()| Response::new(proto::RequirePulumiVersionResponse {}))
            .map_err(|problem| Status::failed_precondition(problem.to_string()))
    }
}
