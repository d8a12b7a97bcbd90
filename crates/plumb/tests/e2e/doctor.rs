//! `plumb doctor`.

use serde_json::Value as Json;

use crate::support::{Kubeconfig, Project, plane, second_plane};

/// Each finding that is not `ok`, as its check and status, and all that was said.
fn complaints(project: &Project) -> (String, String) {
    let outcome = project.plumb("doctor --json");
    let findings: Vec<Json> = serde_json::from_str(&outcome.stdout).unwrap();
    let mut complaints = Vec::new();
    for finding in findings.iter().filter(|it| it["status"] != "ok") {
        assert!(finding["status"] == "skipped" || finding["fixes"][0].is_string(), "{finding}");
        complaints.push(["check", "status"].map(|key| finding[key].as_str().unwrap()).join(" "));
    }
    let complaints = complaints.join(", ");
    assert_eq!(outcome.code, Some(complaints.contains("failed").into()), "{outcome}");
    (complaints, outcome.to_string())
}

#[track_caller]
fn assert_finds(project: &Project, expected: &str, phrase: &str) {
    let (found, said) = complaints(project);
    assert!(found == expected && said.contains(phrase), "found: {found}\n{said}");
}

#[test]
fn each_fault_is_found_with_its_fix_and_what_hangs_on_it_is_skipped() {
    let mut project = Project::python("examined", "ConfigMap('a')");
    project.set_env("PULUMI_CONFIG_PASSPHRASE", "right");
    assert_finds(&project, "cluster warning, rights skipped", "no kubeconfig");
    project.act_as_admin();
    project.plumb("up -f").ok();
    project.writes();
    assert_finds(&project, "", "may manage all the stack's");
    project.plumb("doctor").says(&["ok       cluster", "runs Kubernetes v1."]);

    project.act_with_only(&["get", "create", "patch"], &["configmaps"]);
    assert_finds(&project, "rights failed, rights warning", "delete on configmaps, in `default`");

    let other = Kubeconfig::of(second_plane(), "other");
    project.use_kubeconfig(&other);
    assert_finds(&project, "cluster failed, rights skipped", "is not the stack's");
    project.use_kubeconfig(&Kubeconfig::of(plane(), "own").at(&other));
    assert_finds(&project, "cluster failed, rights skipped", "is not trusted");
    project.use_kubeconfig(&Kubeconfig::of(plane(), "own").silenced());
    assert_finds(&project, "cluster failed, rights skipped", "cannot reach");

    project.set_env("PULUMI_CONFIG_PASSPHRASE", "wrong");
    project.set_env("PULUMI_PYTHON_CMD", "no-python");
    project.set_env("PLUMB_HELM", "no-helm");
    let found =
        "runtime failed, tools warning, credentials failed, cluster skipped, rights skipped";
    assert_finds(&project, found, "passphrase");

    project.set_env("PULUMI_BACKEND_URL", "ftp://127.0.0.1");
    assert!(complaints(&project).0.contains("backend failed, credentials skipped"));
    assert!(project.writes().iter().all(|it| it.contains("selfsubject")));
}

#[test]
fn aws_is_asked_who_the_user_is_if_the_stack_uses_it() {
    let mut project = Project::python("examined-aws", "pass");
    project.act_as_admin();
    project.use_aws("000000000131");
    assert!(!complaints(&project).1.contains("AWS"));
    project.plumb("config set aws:region eu-west-1").ok();
    assert_finds(&project, "", "in eu-west-1 you are arn:aws:");
    project.plumb("config set aws:profile nobody").ok();
    assert_finds(&project, "credentials failed", "AWS");
}

#[test]
fn outside_a_project_the_tools_are_still_checked() {
    let project = Project::empty("examined-nothing");
    let skipped = "backend skipped, credentials skipped, cluster skipped, rights skipped";
    assert_finds(&project, &format!("project failed, runtime skipped, {skipped}"), "helm is");
}
