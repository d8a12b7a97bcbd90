//! A wait that goes on says why.

use serde_json::json;

use crate::support::{Project, cluster};

#[test]
fn a_stuck_rollout_names_its_pod_and_the_cause() {
    let program = r#"
        log = "1\n2\n3\n4\n5\nno login as correct-horse"
        for how in ["pull", "crash", "schedule"]:
            spec = pods(NAME + how, {"sandbox.plumb/fail": how, "sandbox.plumb/log": log})
            spec["template"]["spec"]["containers"][0]["image"] = pulumi.Output.secret("correct-horse")
            Deployment(how, metadata=named(how), spec=spec)"#;
    let project = Project::python("ailing", program);
    let mut run = project.start("up --sandbox -f");
    let pull = run.says("pod ailing-pull-");
    assert!(pull.contains("`app` is in ImagePullBackOff: the image \"[secret]\""), "{pull}");
    assert!(run.says("pod ailing-crash-").contains("exited with code 1"));
    assert!(run.says("pod ailing-schedule-").contains("Unschedulable: 0/1 nodes are available"));
    assert!(run.says("its log ends: ").starts_with("2 | 3 | 4 | 5 | no login as [secret]"));
    run.says("BackOff: Back-off restarting failed container app");
}

#[test]
fn an_idle_selector_and_a_stuck_finalizer_are_named() {
    let program = r#"
        home = Namespace("home", metadata={"name": NAME}).metadata.name
        Deployment("web", metadata={"namespace": home}, spec=pods("web"))
        for name in ["web", "wbe"]:
            Service(name, metadata={"namespace": home}, spec={"selector": {"app": name}, "ports": [{"port": 80}]})"#;
    let project = Project::python("astray", program);
    let said =
        project.up().says(&["`app=wbe` matches no pod; the nearest is web-", "with `app=web`"]);
    assert!(!said.contains("`app=web` matches"), "{said}");

    let maps = "/api/v1/namespaces/astray/configmaps";
    cluster::create(
        maps,
        &json!({"metadata": {"name": "held", "finalizers": ["astray.test/keep"]}}),
    );
    let mut run = project.start("destroy --sandbox -f --allow-cascade");
    run.says("astray.test/keep in 1 resource");
    cluster::edit(&format!("{maps}/held"), &json!({"metadata": {"finalizers": null}}));
    run.wait().ok();
}

#[test]
fn a_user_who_may_read_no_events_or_classes_is_not_held_up() {
    let program = r#"
        claim = k8s.core.v1.PersistentVolumeClaim("data", metadata=named("data"), spec={"storage_class_name": "unseen",
            "access_modes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})
        k8s.core.v1.Pod("pod", metadata=named("pod", annotations={"sandbox.plumb/fail": "crash"}),
            spec={**pods()["template"]["spec"], "restart_policy": "Never"},
            opts=ResourceOptions(depends_on=[claim]))"#;
    let mut project = Project::python("purblind", program);
    project.act_with_only(&["get", "create", "patch"], &["pods", "persistentvolumeclaims"]);
    project
        .plumb("up -f")
        .fails(&["Pod default/purblind-pod did not become ready", "exited with code 1"]);
}
