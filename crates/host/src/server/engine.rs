//! The `Engine` service, for programs and for plugins.

use plumb_core::{MAX_INPUT_BYTES, event::Diagnostic};
use tonic::{Request, Response, Result, Status};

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

/// The service. It gives each message to `tell`.
pub(crate) fn service(tell: impl Fn(Diagnostic) + Send + Sync + 'static) -> EngineServer<Relay> {
    EngineServer::new(Relay(Box::new(tell))).max_decoding_message_size(MAX_INPUT_BYTES)
}

pub(crate) struct Relay(Box<dyn Fn(Diagnostic) + Send + Sync>);

#[tonic::async_trait]
impl Engine for Relay {
    async fn log(&self, request: Request<proto::LogRequest>) -> Result<Response<()>> {
        if let Some(diagnostic) = log::diagnostic(request.get_ref()) {
            (self.0)(diagnostic);
        }
        Ok(Response::new(()))
    }

    /// The root is known by its type, so there is nothing to remember.
    async fn set_root_resource(
        &self,
        _: Request<proto::SetRootResourceRequest>,
    ) -> Result<Response<proto::SetRootResourceResponse>> {
        Ok(Response::new(proto::SetRootResourceResponse {}))
    }

    /// A program may catch the refusal and do without, so it does not fail the run by itself.
    async fn require_pulumi_version(
        &self,
        request: Request<proto::RequirePulumiVersionRequest>,
    ) -> Result<Response<proto::RequirePulumiVersionResponse>> {
        require_version(&request.get_ref().pulumi_version_range)
            .map(|()| Response::new(proto::RequirePulumiVersionResponse {}))
            .map_err(|problem| Status::failed_precondition(problem.to_string()))
    }
}
