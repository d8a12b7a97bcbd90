//! The `up` that comes after something has gone wrong.

use serde_json::json;

use crate::{
    readiness::JOB,
    support::{Project, cluster, until},
};

#[test]
fn going_back_from_a_stalled_rollout_succeeds() {
    let program = |annotations: &str| {
        format!(
            "Deployment('web', metadata=named('web'), spec=pods(NAME, {annotations}, progress_deadline_seconds=5))"
        )
    };
    let project = Project::python("rolled-back", &program("None"));
    project.up().ok();
    project.edit(&program("{'sandbox.plumb/fail': 'pull'}"));
    project.up().fails(&["timed out progressing"]);
    project.plumb("preview --sandbox --expect-no-changes").fails(&["1 to await again"]);
    project.edit(&program("None"));
    project.up().ok();
}

#[test]
fn a_new_service_does_not_wait_for_pods_whose_fix_waits_for_it() {
    let broken = r#"
        Deployment("web", metadata=named("web", annotations={"pulumi.com/skipAwait": "true"}),
            spec=pods(NAME, {"sandbox.plumb/fail": "crash"}))"#;
    let project = Project::python("served-fix", broken);
    project.up().ok();
    until("its pod has an address", || {
        let pods = cluster::get("/api/v1/namespaces/default/pods?labelSelector=app=served-fix")?;
        pods["items"][0]["status"]["podIP"].as_str().map(drop)
    });
    project.edit(
        r#"
        service = Service("web", ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="60s")),
            spec={"selector": {"app": NAME}, "ports": [{"port": 80}]})
        Deployment("web", metadata=named("web"), spec=pods(NAME, {"service": service.metadata.name}))"#,
    );
    project.plumb("up --sandbox -y").ok();
}

#[test]
fn a_job_that_completed_and_expired_out_of_sight_does_not_run_again() {
    let program = r#"
        job("once", own={"pulumi.com/skipAwait": "true"}, ttl_seconds_after_finished=0)"#;
    let project = Project::python("unseen-job", &format!("{JOB}{program}"));
    project.up().ok();
    let path = "/apis/batch/v1/namespaces/default/jobs/unseen-job-once";
    until("it is gone", || cluster::get(path).is_none().then_some(()));
    project.assert_settled();
}

#[test]
fn what_can_never_come_is_not_waited_for() {
    let program = r#"
        job("fails", {"sandbox.plumb/fail": "crash"}, {"pulumi.com/waitFor": "condition=Complete"}, backoff_limit=0)
        Namespace("home", metadata={"name": NAME, "labels": {"not a label": ""}})
        ConfigMap("inside", metadata={"namespace": NAME, "annotations": {"pulumi.com/skipAwait": "True"}})"#;
    let project = Project::python("hopeless", &format!("{JOB}{program}"));
    let phrases =
        ["to run it again, add `--replace", "was to supply it has failed", "exactly `true`"];
    project.plumb("up --sandbox -f --continue-on-error").fails(&phrases);
}

#[test]
fn a_token_waits_for_its_account() {
    let program = r#"
        token = Secret("token", type="kubernetes.io/service-account-token",
            metadata={"annotations": {"kubernetes.io/service-account.name": NAME}})
        pulumi.export("token", token.data["token"])"#;
    let project = Project::python("late-account", program);
    let mut up = project.start("up --sandbox -f");
    up.says("ServiceAccount `late-account` does not exist yet");
    let account = json!({"metadata": {"name": "late-account"}});
    cluster::create("/api/v1/namespaces/default/serviceaccounts", &account);
    up.wait().ok();
    assert!(project.outputs()["token"].as_str().unwrap().len() > 100);
}
