//! Fields of the stack's own objects that others write too.

use serde_json::json;

use crate::support::{Project, cluster};

#[test]
fn a_person_s_edit_is_reported_and_stays_until_a_refresh_or_a_new_value() {
    let program = |a, b| {
        format!("ConfigMap('a', metadata=named('a'), data={{'a': '{a}', 'b': '{b}', 'c': 'ours'}})")
    };
    let project = Project::python("edited", &program("ours", "one"));
    let (path, data) = (project.path("configmaps", "a"), || {
        project.live("configmaps", "a").unwrap()["data"].clone()
    });
    project.up().ok();
    cluster::edit(&path, &json!({"data": {"a": "theirs", "c": null}}));
    project.plumb("up --sandbox -y --expect-no-changes").says(&[
        "data.a",
        "kubectl-edit",
        "data.c",
    ]);
    project.plumb("preview --sandbox --refresh --expect-no-changes").fails(&["sets back `data.a`"]);

    project.edit(&program("ours", "two"));
    project.up().says(&["data.a", "kubectl-edit"]);
    assert_eq!(data(), json!({"a": "theirs", "b": "two"}));
    project.plumb("up --sandbox -f --refresh").ok();
    assert_eq!(data(), json!({"a": "ours", "b": "two", "c": "ours"}));

    cluster::edit(&path, &json!({"data": {"a": "theirs"}}));
    project.edit(&program("new", "two"));
    project.plumb("up --sandbox -y").says(&["takes `data.a` from `kubectl-edit`"]);
    assert_eq!(data()["a"], "new");
}

#[test]
fn controllers_are_never_fought() {
    let program = |replicas, annotations| {
        format!(
            r#"
            Deployment("web", metadata=named("web", annotations={annotations}), spec=pods(replicas={replicas}, paused=True))
            k8s.admissionregistration.v1.ValidatingWebhookConfiguration("hook", metadata=named("hook"), webhooks=[{{
                "name": "a.test.example", "side_effects": "None", "admission_review_versions": ["v1"],
                "timeout_seconds": {replicas}, "client_config": {{"url": "https://127.0.0.1:1", "ca_bundle": "eA=="}}}}])"#
        )
    };
    let project = Project::python("controlled", &program(1, "{}"));
    project.up().ok();
    let hook =
        "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/controlled-hook";
    let injected = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "webhooks": [{"name": "a.test.example", "clientConfig": {"caBundle": "Y2E="}}]});
    cluster::apply_as("injector", hook, &injected);
    let scale = format!("{}/scale", project.path("deployments", "web"));
    cluster::edit_as("autoscaler", &scale, &json!({"spec": {"replicas": 3}}));
    project.audit();

    project.plumb("up --sandbox -y --refresh").says(&[
        "spec.replicas",
        "autoscaler",
        "caBundle",
        "never fought",
    ]);
    assert_eq!(project.writes(), [""; 0]);

    project.edit(&program(2, "{}"));
    project.preview().fails(&[
        "`spec.replicas` is held by `autoscaler`",
        "ignoreChanges",
        "patchForce",
    ]);
    project.edit(&program(2, "{'pulumi.com/patchForce': 'true'}"));
    project.up().ok();
    assert_eq!(project.live("deployments", "web").unwrap()["spec"]["replicas"], 2);
    let webhook = &cluster::get(hook).unwrap()["webhooks"][0];
    assert_eq!(
        (&webhook["timeoutSeconds"], &webhook["clientConfig"]["caBundle"]),
        (&json!(2), &json!("Y2E="))
    );
    project.destroy().ok();
}

#[test]
fn what_a_predecessor_wrote_is_no_change_and_can_be_removed() {
    const WRITERS: [&str; 3] =
        ["pulumi-resource-kubernetes", "pulumi-kubernetes", "kubectl-client-side-apply"];
    let program = |extra| {
        format!(
            r#"
            for name in {WRITERS:?}:
                spec = pods(name, paused=True)
                if {extra}:
                    spec["template"]["spec"]["service_account_name"] = "default"
                    spec["template"]["spec"]["containers"][0].update(
                        env=[{{"name": "A", "value": "1"}}], liveness_probe={{"http_get": {{"port": 80}}}})
                Deployment(name, metadata=named(name, labels={{"a": "1"}} if {extra} else None), spec=spec)"#
        )
    };
    let project = Project::python("succeeded", &program("True"));
    project.up().ok();
    for writer in WRITERS {
        // As if it had created the object, and so held every field, the defaults too.
        let mut object = project.live("deployments", writer).unwrap();
        object["metadata"] = json!({"name": "scratch", "labels": {"a": "1", "theirs": "1"},
            "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}"}});
        let made = cluster::create(
            &format!(
                "/apis/apps/v1/namespaces/default/deployments?dryRun=All&fieldManager={writer}"
            ),
            &object,
        );
        let (path, metadata) = (project.path("deployments", writer), &made["metadata"]);
        cluster::edit_as(
            writer,
            &path,
            &json!({"metadata": {"labels": metadata["labels"], "annotations": metadata["annotations"]}}),
        );
        cluster::edit_as(
            writer,
            &path,
            &json!({"metadata": {"managedFields": metadata["managedFields"]}}),
        );
    }
    project.audit();
    let text = project.plumb("up --sandbox -y --refresh --expect-no-changes").ok();
    assert!(!text.to_lowercase().contains("drift") && project.writes().is_empty(), "{text}");

    project.edit(&program("False"));
    let plan = project.preview().says(&["3 to update", "metadata.labels.a", "containers[0].env"]);
    assert!(
        !["managedFields", "last-applied", "theirs"].iter().any(|it| plan.contains(it)),
        "{plan}"
    );
    project.up().ok();
    for writer in WRITERS {
        let object = project.live("deployments", writer).unwrap();
        let pod = &object["spec"]["template"]["spec"];
        assert_eq!(object["metadata"]["labels"], json!({"theirs": "1"}), "{writer}");
        let left = [
            &pod["serviceAccount"],
            &pod["containers"][0]["env"],
            &pod["containers"][0]["livenessProbe"],
        ];
        assert!(left.iter().all(|it| it.is_null()), "{writer}: {pod}");
    }
    project.assert_settled();
}

#[test]
fn replicas_that_the_program_drops_stay_only_for_an_autoscaler() {
    let program = |replicas, autoscaled| {
        format!(
            r#"
            scaled, plain = [Deployment(name, metadata=named(name), spec=pods(name + NAME, {replicas})) for name in ["scaled", "plain"]]
            if {autoscaled}:
                target = {{"api_version": "apps/v1", "kind": "Deployment", "name": scaled.metadata.name}}
                k8s.autoscaling.v2.HorizontalPodAutoscaler("hpa", spec={{"scale_target_ref": target, "max_replicas": 9}})"#
        )
    };
    let project = Project::python("autoscaled", &program("replicas=4", "False"));
    project.up().ok();
    project.edit(&program("", "True"));
    project.plumb("up --sandbox -y").says(&["`spec.replicas` stays at 4 if an autoscaler targets"]);
    let [scaled, plain] =
        ["scaled", "plain"].map(|name| project.live("deployments", name).unwrap());
    // Its spec has never changed, so there was no moment with fewer pods.
    assert_eq!(
        (&scaled["spec"]["replicas"], &scaled["metadata"]["generation"]),
        (&json!(4), &json!(1))
    );
    assert_eq!(plain["spec"]["replicas"], 1);
    project.assert_settled();

    project.edit(&program("min_ready_seconds=0, revision_history_limit=3", "True"));
    project.up().ok();
    let replicas = |name| project.live("deployments", name).unwrap()["spec"]["replicas"].clone();
    assert_eq!(replicas("scaled"), 4);

    project.edit(&program("replicas=2", "True"));
    project.up().ok();
    for name in ["scaled", "plain"] {
        let scale = format!("{}/scale", project.path("deployments", name));
        cluster::edit_as("keda", &scale, &json!({"spec": {"replicas": 0}}));
    }
    project.plumb("up --sandbox -f --refresh").ok();
    assert_eq!(["scaled", "plain"].map(replicas), [0, 2]);
}

#[test]
fn what_somebody_put_in_place_of_a_field_stays_until_it_is_set_back() {
    let program = r#"
        Service("s", metadata=named("s"), spec={"ports": [{"name": "http", "port": 80}]})
        spec = pods(paused=True, strategy={"type": "Recreate"})
        spec["template"]["spec"]["containers"][0].update(
            env=[{"name": "A", "value": "1"}], readiness_probe={"tcp_socket": {"port": 80}})
        Deployment("web", metadata=named("web"), spec=spec)"#;
    let project = Project::python("supplanted", program);
    project.up().ok();
    let specs = || {
        [("services", "s"), ("deployments", "web")]
            .map(|(kind, name)| project.live(kind, name).unwrap()["spec"].clone())
    };
    let declared = specs();
    let [mut service, mut web] = specs();
    service["ports"][0]["port"] = 81.into();
    web["strategy"]["type"] = "RollingUpdate".into();
    let container = &mut web["template"]["spec"]["containers"][0];
    container["env"] =
        json!([{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]);
    container["readinessProbe"] = json!({"httpGet": {"port": 80}});
    cluster::edit(&project.path("services", "s"), &json!({"spec": service}));
    cluster::edit(&project.path("deployments", "web"), &json!({"spec": web}));
    project.assert_settled();

    project
        .plumb("up --sandbox -y --refresh")
        .says(&["removes what `kubectl-edit` has set in place of"]);
    assert_eq!(specs(), declared);
    project.assert_settled();
}
