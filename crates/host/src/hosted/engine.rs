//! The engine that a host is given while it installs, when there is no run to report to.

use std::net::Ipv4Addr;

use plumb_core::{Event, Events, Problem};
use tokio_util::task::AbortOnDropHandle;
use tonic::{
    Request, Response, Result, Status,
    transport::{self, Server, server::TcpIncoming},
};

use crate::wire::{
    log,
    proto::{
        self,
        engine_server::{Engine, EngineServer},
    },
};

/// It serves until it is dropped.
pub(super) struct LogOnly {
    pub(super) address: String,
    _server: AbortOnDropHandle<Result<(), transport::Error>>,
}

impl LogOnly {
    pub(super) fn listen(events: &Events) -> Result<Self, Problem> {
        let failed = |error| Problem::caused("cannot listen on 127.0.0.1", &error);
        let connections = TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into()).map_err(failed)?;
        let address = connections.local_addr().map_err(failed)?.to_string();
        let engine = EngineServer::new(Printer(events.clone()));
        let server = tokio::spawn(Server::builder().serve_with_incoming(engine, connections));
        Ok(Self { address, _server: AbortOnDropHandle::new(server) })
    }
}

struct Printer(Events);

#[tonic::async_trait]
impl Engine for Printer {
    async fn log(&self, request: Request<proto::LogRequest>) -> Result<Response<()>> {
        if let Some(diagnostic) = log::diagnostic(request.get_ref()) {
            self.0.emit(Event::Output(diagnostic.message));
        }
        Ok(Response::new(()))
    }

    async fn set_root_resource(
        &self,
        _: Request<proto::SetRootResourceRequest>,
    ) -> Result<Response<proto::SetRootResourceResponse>> {
        Err(Status::failed_precondition("no program is running"))
    }

    async fn require_pulumi_version(
        &self,
        _: Request<proto::RequirePulumiVersionRequest>,
    ) -> Result<Response<proto::RequirePulumiVersionResponse>> {
        Err(Status::failed_precondition("no program is running"))
    }
}
