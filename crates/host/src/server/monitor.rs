//! The `ResourceMonitor` service.

use std::sync::Arc;

use plumb_core::{
    Problem, Urn, Value,
    monitor::{GET_RESOURCE, Registration, ResourceState},
};
use tonic::{Request, Response, Result, Status};

use super::{Session, lock};
use crate::{
    launch::ORGANIZATION,
    wire::{
        proto::{
            self, ResourceMonitorFeature as Feature, call_response::ReturnDependencies,
            register_resource_response::PropertyDependencies,
            resource_monitor_server::ResourceMonitor,
        },
        text::sources_on_wire,
        value::{self, Accepts},
    },
};

/// What SDKs are told that they may use, by the old probe's name and the new one's.
const FEATURES: [(&str, Feature); 12] = [
    ("aliasSpecs", Feature::AliasSpecs),
    ("deletedWith", Feature::DeletedWith),
    ("errorHooks", Feature::ErrorHooks),
    ("invokeTransforms", Feature::InvokeTransforms),
    ("outputValues", Feature::OutputValues),
    ("parameterization", Feature::Parameterization),
    ("replaceWith", Feature::ReplaceWith),
    ("replacementTrigger", Feature::ReplacementTrigger),
    (HOOKS_FEATURE, Feature::ResourceHooks),
    ("resourceReferences", Feature::ResourceReferences),
    ("secrets", Feature::Secrets),
    ("transforms", Feature::Transforms),
];

/// The shutdown signal exists for the sake of hooks, so an SDK that asks about them sends it.
const HOOKS_FEATURE: &str = "resourceHooks";

impl Session {
    fn resource_failed(&self, urn: &Urn) -> Status {
        self.fail(format!("`{}` failed or was skipped", urn.name()))
    }

    fn respond<T>(&self, outcome: Result<T, Problem>) -> Result<Response<T>> {
        outcome.map(Response::new).map_err(|problem| self.refuse(problem))
    }

    /// Outside a preview, only an object that the run does not create or read has no id.
    fn was_left_out(&self, state: &ResourceState) -> bool {
        !self.launch.dry_run && state.id.is_none()
    }
}

#[tonic::async_trait]
impl ResourceMonitor for Session {
    async fn get_deployment_info(&self, _: Request<()>) -> Result<Response<proto::DeploymentInfo>> {
        // This call is younger than the shutdown signal.
        self.expect_signal();
        let launch = &self.launch;
        Ok(Response::new(proto::DeploymentInfo {
            project: launch.project.to_string(),
            stack: launch.stack.to_string(),
            organization: ORGANIZATION.to_owned(),
            config: launch.config_on_wire(),
            config_secret_keys: launch.secret_keys_on_wire(),
            dry_run: launch.dry_run,
            parallel: launch.parallel_on_wire(),
            supported_features: FEATURES.map(|(_, feature)| feature.into()).into(),
        }))
    }

    async fn supports_feature(
        &self,
        request: Request<proto::SupportsFeatureRequest>,
    ) -> Result<Response<proto::SupportsFeatureResponse>> {
        let asked = request.into_inner().id;
        if asked == HOOKS_FEATURE {
            self.expect_signal();
        }
        let has_support = FEATURES.iter().any(|(id, _)| *id == asked);
        Ok(Response::new(proto::SupportsFeatureResponse { has_support }))
    }

    async fn register_resource(
        &self,
        request: Request<proto::RegisterResourceRequest>,
    ) -> Result<Response<proto::RegisterResourceResponse>> {
        let request = request.into_inner();
        let (takes_result, custom) = (request.supports_result_reporting, request.custom);
        let takes_partial = request.supports_partial_values;
        let accepts =
            Accepts { secrets: request.accept_secrets, references: request.accept_resources };
        let Registration { urn, state } = self.answer(self.declare(request.into())).await?;
        let result = match state {
            Some(_) => proto::Result::Success,
            None => {
                takes_result.then_some(proto::Result::Fail).ok_or(self.resource_failed(&urn))?
            }
        };
        let unknown = custom && state.as_ref().is_some_and(|it| self.was_left_out(it));
        let mut state = state.unwrap_or_default();
        // Go's SDK would take an unknown part for an empty one. An absent output is unknown to it.
        if !takes_partial && state.outputs.values().any(Value::contains_unknown) {
            Arc::make_mut(&mut state.outputs).retain(|_, output| !output.contains_unknown());
        }
        Ok(Response::new(proto::RegisterResourceResponse {
            urn: urn.to_string(),
            id: state.id.unwrap_or_default(),
            object: Some(value::encode(&state.outputs, accepts)),
            property_dependencies: sources_on_wire(&state.sources, |urns| PropertyDependencies {
                urns,
            }),
            result: result.into(),
            unknown,
        }))
    }

    async fn read_resource(
        &self,
        request: Request<proto::ReadResourceRequest>,
    ) -> Result<Response<proto::ReadResourceResponse>> {
        let request = request.into_inner();
        let accepts =
            Accepts { secrets: request.accept_secrets, references: request.accept_resources };
        let Registration { urn, state } = self.answer(self.declare(request.into())).await?;
        // Most SDKs would take a failed result for an object with no properties.
        let state = state.ok_or_else(|| self.resource_failed(&urn))?;
        Ok(Response::new(proto::ReadResourceResponse {
            unknown: self.was_left_out(&state),
            urn: urn.to_string(),
            id: state.id.unwrap_or_default(),
            properties: Some(value::encode(&state.outputs, accepts)),
        }))
    }

    async fn register_resource_outputs(
        &self,
        request: Request<proto::RegisterResourceOutputsRequest>,
    ) -> Result<Response<()>> {
        let request = request.into_inner();
        let urn = request.urn.parse().map_err(|problem| self.refuse(problem))?;
        self.answer(self.record_outputs(urn, request.outputs)).await.map(Response::new)
    }

    async fn invoke(
        &self,
        request: Request<proto::ResourceInvokeRequest>,
    ) -> Result<Response<proto::ResourceInvokeResponse>> {
        let request = request.into_inner();
        // An SDK that asks for a resource understands references, whatever its request says.
        let references = request.accept_resources || request.tok == GET_RESOURCE;
        let (values, _) = self.answer(self.call_function(request)).await?;
        let r#return = Some(value::encode(&values, Accepts { references, ..Accepts::ALL }));
        Ok(Response::new(proto::ResourceInvokeResponse { r#return }))
    }

    async fn call(
        &self,
        request: Request<proto::ResourceCallRequest>,
    ) -> Result<Response<proto::CallResponse>> {
        let (values, sources) = self.answer(self.call_method(request.into_inner())).await?;
        Ok(Response::new(proto::CallResponse {
            r#return: Some(value::encode(&values, Accepts::ALL)),
            return_dependencies: sources_on_wire(&sources, |urns| ReturnDependencies { urns }),
            failures: Vec::new(),
        }))
    }

    async fn signal_and_wait_for_shutdown(&self, _: Request<()>) -> Result<Response<()>> {
        self.take_signal().await;
        Ok(Response::new(()))
    }

    async fn register_stack_transform(
        &self,
        request: Request<proto::Callback>,
    ) -> Result<Response<()>> {
        let transform = lock(&self.connections).callback(request.into_inner());
        self.respond(transform.map(|it| lock(&self.transforms).of_stack.push(it)))
    }

    async fn register_stack_invoke_transform(
        &self,
        request: Request<proto::Callback>,
    ) -> Result<Response<()>> {
        let transform = lock(&self.connections).callback(request.into_inner());
        self.respond(transform.map(|it| lock(&self.transforms).of_invokes.push(it)))
    }

    async fn register_resource_hook(
        &self,
        request: Request<proto::RegisterResourceHookRequest>,
    ) -> Result<Response<()>> {
        self.respond(self.add_hook(request.into_inner()))
    }

    async fn register_error_hook(
        &self,
        request: Request<proto::RegisterErrorHookRequest>,
    ) -> Result<Response<()>> {
        self.respond(self.add_error_hook(request.into_inner()))
    }

    async fn register_package(
        &self,
        request: Request<proto::RegisterPackageRequest>,
    ) -> Result<Response<proto::RegisterPackageResponse>> {
        let reference = lock(&self.packages).register(request.into_inner());
        self.respond(reference.map(|r#ref| proto::RegisterPackageResponse { r#ref }))
    }

    async fn exists_resource(
        &self,
        request: Request<proto::ExistsResourceRequest>,
    ) -> Result<Response<proto::ExistsResourceResponse>> {
        let token = &request.get_ref().r#type;
        Err(self.refuse(Problem::unsupported(format_args!("asking whether a `{token}` exists"))))
    }
}
