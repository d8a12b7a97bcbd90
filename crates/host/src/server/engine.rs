//! The `Engine` service.

use tonic::{Request, Response, Result, Status};

use super::Session;
use crate::{
    require_version,
    wire::{
        log,
        proto::{self, engine_server::Engine},
    },
};

#[tonic::async_trait]
impl Engine for Session {
    async fn log(&self, request: Request<proto::LogRequest>) -> Result<Response<()>> {
        if let Some(diagnostic) = log::diagnostic(request.get_ref()) {
            self.tell(diagnostic);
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
