//! Steps that fail, or are cut short.

use plumb_tools::Tool;
use rustix::process::Signal;
use serde_json::{Value as Json, json};

use super::{WORKLOAD, declare, history, hook, hooks_run, release};
use crate::support::{
    Project, cluster, is_alive, second_plane, until,
    webhook::{Bundle, LABEL, Verdict, Webhook},
};

const EXTRA: &str = "{{ if .Values.extra }}{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}-extra}}{{ end }}";

fn annotations(project: &Project) -> Json {
    project.live("deployments", "web").unwrap()["spec"]["template"]["metadata"]["annotations"]
        .clone()
}

fn helm_ends(project: &Project) {
    until("helm has ended", || (!project.read("starts").lines().any(is_alive)).then_some(()));
}

fn recovers_from_failures(name: &str, helm: Tool) {
    let hooks = hook("installed", "post-install", 0) + &hook("upgraded", "post-upgrade", 0);
    let project = release(name, helm, &[WORKLOAD, EXTRA, &hooks]);
    let broken =
        json!({"timeout": 3, "values": {"extra": true, "pod": {"sandbox.plumb/fail": "pull"}}});
    declare(&project, broken.clone());
    project.up().fails(&["cannot install the release", "Last seen: Deployment.apps", "pod "]);
    declare(&project, json!({}));
    project.up().ok();
    assert_eq!(hooks_run(&project), ["installed"]);
    assert_eq!((annotations(&project), project.live("configmaps", "extra")), (Json::Null, None));

    declare(&project, broken);
    project.up().fails(&["cannot upgrade the release"]);
    project.up().fails(&["cannot upgrade the release"]);
    // Going back to the last good revision takes away all that the failed ones have added.
    declare(&project, json!({}));
    project.plumb("up --sandbox -y").says(&["its revision 4 is `failed`"]);
    assert_eq!((annotations(&project), project.live("configmaps", "extra")), (Json::Null, None));
    assert_eq!(history(&project).last().unwrap(), "deployed");
    project.assert_settled();
}

#[test]
fn failed_installations_and_upgrades_are_tried_again_under_helm_3() {
    recovers_from_failures("failing-three", Tool::Helm3);
}

#[test]
fn failed_installations_and_upgrades_are_tried_again_under_helm_4() {
    recovers_from_failures("failing-four", Tool::Helm);
}

#[test]
fn an_upgrade_that_was_rolled_back_says_why_and_is_still_to_do() {
    let project = release("atomic", Tool::Helm, &[WORKLOAD]);
    project.up().ok();
    declare(&project, json!({"atomic": true, "values": {"replicas": "many"}}));
    let shown = project.up().fails(&["cannot upgrade the release", "replicas"]);
    assert_eq!(history(&project).last().unwrap(), "deployed", "{shown}");
    project.preview().says(&["its last upgrade did not succeed"]);
}

#[test]
fn a_step_that_is_interrupted_or_killed_leaves_no_helm_and_is_taken_up_again() {
    let project = release("cut-short", Tool::Helm, &[WORKLOAD]);
    let cut = |arguments: &str, sign: &str, status: &str, signal| {
        let mut run = project.start(arguments);
        run.says(sign);
        until(status, || (history(&project).last()? == status).then_some(()));
        run.signal(signal);
        assert_ne!(run.wait().code, Some(0));
        helm_ends(&project);
    };
    declare(&project, json!({"timeout": 3000, "values": {"pod": {"sandbox.plumb/fail": "pull"}}}));
    cut("up --sandbox -f", "pod cut-short-web", "pending-install", Signal::KILL);
    cut("up --sandbox -f", "pod cut-short-web", "pending-upgrade", Signal::INT);
    assert_eq!(history(&project), ["failed", "failed"]);
    declare(&project, json!({}));
    project.up().ok();

    declare(&project, json!({"values": {"pod": {"sandbox.plumb/fail": "pull"}}}));
    cut("up --sandbox -f", "pod cut-short-web", "pending-upgrade", Signal::KILL);
    project.preview().says(&["its revision 4 is `pending-upgrade`"]);

    let web = project.path("deployments", "web");
    cluster::edit(&web, &json!({"metadata": {"finalizers": ["test.plumb/held"]}}));
    cut("destroy --sandbox -y", "test.plumb/held", "uninstalling", Signal::KILL);
    cluster::edit(&web, &json!({"metadata": {"finalizers": null}}));
    declare(&project, json!({}));
    project.up().ok();
    assert!(cluster::get(&web).is_some());
    project.destroy().ok();
    assert_eq!((history(&project), cluster::get(&web)), (vec![], None));
}

#[test]
fn a_release_waits_for_its_namespace_its_kind_and_a_webhook_in_one_slot() {
    let program = r#"
        k8s.helm.v3.Release("app", name=NAME, chart="chart", namespace=NAME)
        def later(_):
            while not os.path.exists("go"): time.sleep(0.02)
            Namespace("home", metadata={"name": NAME})
        kind = k8s.helm.v3.Release("kind", name=NAME, chart="kind")
        kind.status.apply(later)"#;
    let guarded = format!(
        "{{apiVersion: late.test/v1, kind: Note, metadata: {{name: a, labels: {{{LABEL}: patient-release}}}}}}"
    );
    let project = super::equip(
        Project::python("patient-release", program).on(second_plane()),
        Tool::Helm,
        &[&guarded],
    );
    project.write("kind/Chart.yaml", "{apiVersion: v2, name: kind, version: 1.0.0}");
    project.write("kind/crds/note.yaml", &super::neighbours::definition("late.test"));
    let webhook = Webhook::reserve("patient-release");
    webhook.register(Bundle::Right);

    let mut up = project.start("up --sandbox -f --parallel 1");
    until("the kind is served", || second_plane().cluster().get("/apis/late.test/v1"));
    project.write("go", "");
    up.says("failed calling webhook");
    webhook.serve(|_| Verdict::Allow);
    up.wait().ok();
    let stored =
        second_plane().cluster().get("/api/v1/namespaces/patient-release/secrets").unwrap();
    assert_eq!(stored["items"].as_array().unwrap().len(), 1);
    project.plumb("destroy --sandbox -y --parallel 1").ok();
}
