//! The `ResourceMonitor` service.

use std::fmt::Display;

use plumb_core::{
    Problem, Urn,
    monitor::{Registration, Returned},
};
use tonic::{Request, Response, Result};

use super::Session;
use crate::{
    launch::ORGANIZATION,
    verdict::Shutdown,
    wire::{
        goal,
        proto::{
            self, ResourceMonitorFeature as Feature, resource_monitor_server::ResourceMonitor,
        },
        value::{self, Accepts},
    },
};

/// What SDKs are told that they may use, by the old probe's name and the new one's.
const FEATURES: [(&str, Feature); 2] =
    [("secrets", Feature::Secrets), ("aliasSpecs", Feature::AliasSpecs)];

/// The shutdown signal exists for the sake of hooks, so an SDK that asks about them sends it.
const HOOKS_FEATURE: &str = "resourceHooks";

const STACK_REFERENCE: &str = "pulumi:pulumi:StackReference";

impl Session {
    fn unsupported<T>(&self, what: impl Display) -> Result<T> {
        Err(self.refuse(Problem::unsupported(what)))
    }
}

/// Says which request a problem is with.
fn during(action: impl Display, problem: Problem) -> Problem {
    Problem { message: format!("cannot {action}: {}", problem.message), ..problem }
}

#[tonic::async_trait]
impl ResourceMonitor for Session {
    async fn get_deployment_info(&self, _: Request<()>) -> Result<Response<proto::DeploymentInfo>> {
        // This call is younger than the shutdown signal.
        self.advance_shutdown(Shutdown::Expected);
        let launch = &self.launch;
        Ok(Response::new(proto::DeploymentInfo {
            project: launch.project.to_string(),
            stack: launch.stack.to_string(),
            organization: ORGANIZATION.to_owned(),
            config: launch.config.exposed().map(|(key, text)| (key.into(), text.into())).collect(),
            config_secret_keys: launch.config.secret_keys().map(str::to_owned).collect(),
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
            self.advance_shutdown(Shutdown::Expected);
        }
        let has_support = FEATURES.iter().any(|(id, _)| *id == asked);
        Ok(Response::new(proto::SupportsFeatureResponse { has_support }))
    }

    async fn register_resource(
        &self,
        request: Request<proto::RegisterResourceRequest>,
    ) -> Result<Response<proto::RegisterResourceResponse>> {
        let request = request.into_inner();
        let takes_result = request.supports_result_reporting;
        let goal = goal::goal(request).map_err(|problem| self.refuse(problem))?;
        let Registration { urn, state } = self.answer(self.monitor.register(goal)).await;
        let result = match state {
            Some(_) => proto::Result::Success,
            None => {
                let failure = self.fail(format!("`{}` failed or was skipped", urn.name()));
                takes_result.then_some(proto::Result::Fail).ok_or(failure)?
            }
        };
        let state = state.unwrap_or_default();
        Ok(Response::new(proto::RegisterResourceResponse {
            urn: urn.to_string(),
            id: state.id.unwrap_or_default(),
            object: Some(value::encode(&state.outputs, Accepts::ALL)),
            result: result.into(),
        }))
    }

    async fn register_resource_outputs(
        &self,
        request: Request<proto::RegisterResourceOutputsRequest>,
    ) -> Result<Response<()>> {
        let request = request.into_inner();
        let urn: Urn = request.urn.parse().map_err(|problem| self.refuse(problem))?;
        let outputs = value::decode(request.outputs).map_err(|problem| {
            self.refuse(during(format_args!("record the outputs of `{}`", urn.name()), problem))
        })?;
        let is_root = urn.is_root();
        self.answer(self.monitor.register_outputs(urn, outputs)).await;
        self.traffic().stack_outputs |= is_root;
        Ok(Response::new(()))
    }

    async fn invoke(
        &self,
        request: Request<proto::ResourceInvokeRequest>,
    ) -> Result<Response<proto::ResourceInvokeResponse>> {
        let action = format!("call `{}`", request.get_ref().tok);
        let invocation = goal::invocation(request.into_inner())
            .map_err(|problem| self.refuse(during(action, problem)))?;
        let returned = self.answer(self.monitor.invoke(invocation)).await;
        let returned = match returned.map_err(|problem| self.fail(problem.message))? {
            Returned::Values(values, _) => values,
            Returned::Error(message) => return Err(tonic::Status::unknown(message)),
        };
        Ok(Response::new(proto::ResourceInvokeResponse {
            r#return: Some(value::encode(&returned, Accepts::ALL)),
        }))
    }

    /// Without hooks nothing needs the program any more, so it may exit, and is judged then.
    async fn signal_and_wait_for_shutdown(&self, _: Request<()>) -> Result<Response<()>> {
        self.advance_shutdown(Shutdown::Signalled);
        Ok(Response::new(()))
    }

    async fn read_resource(
        &self,
        request: Request<proto::ReadResourceRequest>,
    ) -> Result<Response<proto::ReadResourceResponse>> {
        let proto::ReadResourceRequest { r#type: token, name } = request.into_inner();
        if token == STACK_REFERENCE {
            return self.unsupported(format!("`StackReference` (`{name}`)"));
        }
        self.unsupported(format!("reading an existing resource with `get` ({token} `{name}`)"))
    }

    async fn exists_resource(
        &self,
        request: Request<proto::ExistsResourceRequest>,
    ) -> Result<Response<proto::ExistsResourceResponse>> {
        self.unsupported(format!("asking whether a `{}` exists", request.get_ref().r#type))
    }

    async fn call(
        &self,
        request: Request<proto::ResourceCallRequest>,
    ) -> Result<Response<proto::CallResponse>> {
        self.unsupported(format!("calling a resource's method (`{}`)", request.get_ref().tok))
    }

    async fn register_stack_transform(&self, _: Request<proto::Callback>) -> Result<Response<()>> {
        self.unsupported("`registerResourceTransform`")
    }

    async fn register_stack_invoke_transform(
        &self,
        _: Request<proto::Callback>,
    ) -> Result<Response<()>> {
        self.unsupported("`registerInvokeTransform`")
    }

    async fn register_resource_hook(
        &self,
        _: Request<proto::RegisterResourceHookRequest>,
    ) -> Result<Response<()>> {
        self.unsupported("`ResourceHook`")
    }

    async fn register_error_hook(
        &self,
        _: Request<proto::RegisterErrorHookRequest>,
    ) -> Result<Response<()>> {
        self.unsupported("`ErrorHook`")
    }

    async fn register_package(
        &self,
        request: Request<proto::RegisterPackageRequest>,
    ) -> Result<Response<proto::RegisterPackageResponse>> {
        self.unsupported(format!("a parameterized package (of `{}`)", request.get_ref().name))
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::Arc, time::Duration};

    use plumb_core::{
        Map, Monitor,
        event::Diagnostic,
        monitor::{Goal, Invocation},
    };
    use tonic::Code;

    use super::*;
    use crate::Launch;

    /// Fails every resource, except that it never answers for one named `slow`.
    #[derive(Default)]
    struct Failing(std::sync::Mutex<Vec<String>>);

    #[tonic::async_trait]
    impl Monitor for Failing {
        async fn register(&self, goal: Goal) -> Registration {
            if goal.name == "slow" {
                std::future::pending::<()>().await;
            }
            Registration {
                urn: Urn::new("dev", "shop", None, &goal.token, &goal.name),
                state: None,
            }
        }

        async fn register_outputs(&self, _: Urn, _: Map) {}

        async fn invoke(&self, _: Invocation) -> Result<Returned, Problem> {
            Err(Problem::new("no"))
        }

        fn log(&self, diagnostic: Diagnostic) {
            self.0.lock().unwrap().push(diagnostic.message);
        }
    }

    fn session() -> (Arc<Session>, Arc<Failing>) {
        let monitor = Arc::new(Failing::default());
        (Session::new(Launch::example(), ".".into(), monitor.clone()), monitor)
    }

    fn resource(name: &str, takes_result: bool) -> Request<proto::RegisterResourceRequest> {
        Request::new(proto::RegisterResourceRequest {
            r#type: "a:b:C".into(),
            name: name.into(),
            supports_result_reporting: takes_result,
            ..Default::default()
        })
    }

    #[tokio::test]
    async fn a_failure_is_a_result_where_the_sdk_takes_one_and_else_an_error() {
        let (session, _) = session();
        let answer = session.register_resource(resource("web", true)).await.unwrap().into_inner();
        assert_eq!(answer.result(), proto::Result::Fail);
        assert!(answer.urn.ends_with("::web") && session.traffic().call_failed);
        let error = session.register_resource(resource("web", false)).await.unwrap_err();
        assert_eq!(error.code(), Code::FailedPrecondition);
    }

    #[tokio::test]
    async fn a_call_that_the_program_abandons_stays_unanswered() {
        let (session, _) = session();
        let call = session.register_resource(resource("slow", true));
        tokio::time::timeout(Duration::ZERO, call).await.unwrap_err();
        assert_eq!(session.traffic().unanswered, 1);
    }

    #[tokio::test]
    async fn only_the_roots_outputs_count_as_the_stacks() {
        let (session, _) = session();
        for (token, counted) in [("a:b:C", false), ("pulumi:pulumi:Stack", true)] {
            let urn = format!("urn:pulumi:dev::shop::{token}::x");
            let request = proto::RegisterResourceOutputsRequest { urn, outputs: None };
            session.register_resource_outputs(Request::new(request)).await.unwrap();
            assert_eq!(session.traffic().stack_outputs, counted);
        }
    }

    #[tokio::test]
    async fn an_unsupported_call_fails_the_run_even_if_the_program_catches_it() {
        let (session, monitor) = session();
        let read = proto::ReadResourceRequest { r#type: STACK_REFERENCE.into(), name: "db".into() };
        session.read_resource(Request::new(read)).await.unwrap_err();
        assert!(session.traffic().error_logged);
        assert!(
            monitor.0.lock().unwrap()[0].starts_with("`StackReference` (`db`) is not supported")
        );
    }
}
