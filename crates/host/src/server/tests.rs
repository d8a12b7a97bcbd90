//! The services, against a monitor that stands in for the engine.

use std::time::Duration;

use plumb_core::{
    Map, Urn,
    monitor::{Goal, Invocation, Registration, Returned},
};
use tonic::{Code, Request};

use super::*;
use crate::wire::proto::{self, resource_monitor_server::ResourceMonitor};

/// Fails every resource, except that it never answers for one named `slow`. It lists what it is
/// told.
#[derive(Default)]
struct Failing(Mutex<Vec<String>>);

#[tonic::async_trait]
impl Monitor for Failing {
    async fn register(&self, goal: Goal) -> Registration {
        if goal.name == "slow" {
            std::future::pending::<()>().await;
        }
        Registration { urn: Urn::new("dev", "shop", None, &goal.token, &goal.name), state: None }
    }

    async fn register_outputs(&self, _: Urn, _: Map) {}

    async fn invoke(&self, call: Invocation) -> Result<Returned, Problem> {
        match call.token.as_str() {
            "a:b:find" => Ok(Returned::Error("not found".into())),
            _ => Err(Problem::new("no")),
        }
    }

    async fn conclude(&self) {
        self.0.lock().unwrap().push("concluded".into());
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
    let request = proto::ExistsResourceRequest { r#type: "a:b:C".into() };
    session.exists_resource(Request::new(request)).await.unwrap_err();
    assert!(session.traffic().error_logged);
    assert!(monitor.0.lock().unwrap()[0].starts_with("asking whether a `a:b:C` exists is not"));
}

#[tokio::test]
async fn a_functions_own_error_reaches_the_program_and_does_not_fail_the_run() {
    for (tok, message, fails_run) in [("a:b:find", "not found", false), ("a:b:c", "no", true)] {
        let (session, _) = session();
        let request = proto::ResourceInvokeRequest { tok: tok.into(), ..Default::default() };
        assert_eq!(session.invoke(Request::new(request)).await.unwrap_err().message(), message);
        assert_eq!(session.traffic().call_failed, fails_run);
    }
}

fn hook() -> Request<proto::RegisterResourceHookRequest> {
    // It is never called.
    let callback = Some(proto::Callback { target: "127.0.0.1:0".into(), token: "t".into() });
    Request::new(proto::RegisterResourceHookRequest { callback, ..Default::default() })
}

#[tokio::test]
async fn two_hooks_of_one_name_are_refused() {
    let (session, _) = session();
    session.register_resource_hook(hook()).await.unwrap();
    let error = session.register_resource_hook(hook()).await.unwrap_err();
    assert!(error.message().starts_with("two hooks are named"));
}

#[tokio::test]
async fn the_signal_concludes_only_a_program_that_has_hooks_and_is_proven_complete() {
    let done = Traffic { stack_outputs: true, ..Traffic::default() };
    let finished = Some(r#"{"end": "finished"}"#);
    for (has_hook, traffic, report, concludes) in [
        (true, done, None, true),
        (true, done, finished, true),
        (false, done, finished, false),
        (true, done, Some(""), false),
        (true, done, Some(r#"{"end": "stalled"}"#), false),
        (true, Traffic::default(), finished, false),
        (true, Traffic { unanswered: 1, ..done }, finished, false),
        (true, Traffic { call_failed: true, ..done }, finished, false),
        (true, Traffic { error_logged: true, ..done }, finished, false),
    ] {
        let ((session, monitor), file) = (session(), tempfile::NamedTempFile::new().unwrap());
        if has_hook {
            session.register_resource_hook(hook()).await.unwrap();
        }
        if let Some(report) = report {
            fs_err::write(file.path(), report).unwrap();
            session.expect_report(file.path().into());
        }
        *session.traffic() = traffic;
        session.signal_and_wait_for_shutdown(Request::new(())).await.unwrap();
        let concluded = *monitor.0.lock().unwrap() == ["concluded"];
        assert_eq!(concluded, concludes, "{has_hook} {traffic:?} {report:?}");
    }
}
