//! Admission webhooks that are really called.

use serde_json::json;

use crate::support::{
    Project, cluster,
    objects::{definition, idle, object},
    second_plane,
    webhook::{Bundle, LABEL, Verdict, Webhook},
};

fn guarded(name: &str) -> Project {
    let labels = format!("{{'{LABEL}': NAME}}");
    Project::python(name, &format!("ConfigMap('a', metadata=named('a', labels={labels}))"))
}

#[test]
fn only_a_sandbox_with_webhooks_calls_them() {
    let webhook = Webhook::start("denied", |_| Verdict::Deny("not on a Friday"));
    let project = guarded("denied");
    let configurations = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
    cluster::create(configurations, &webhook.configuration(Bundle::Right));
    project.up().ok();

    let project = project.on(second_plane());
    project.up().fails(&["denied.webhook.test", "not on a Friday"]);
    assert_eq!(project.live("configmaps", "a"), None);
}

/// One group brings a kind, the next an object of it, and the third a workload. A webhook guards both.
fn guarded_groups(name: &str) -> Project {
    let program = r#"
        k8s.yaml.ConfigFile("first", file="first.yaml")
        k8s.yaml.v2.ConfigFile("second", file="second.yaml")
        k8s.kustomize.v2.Directory("third", directory=".")"#;
    let project = Project::python(name, program).on(second_plane());
    project.write("first.yaml", &definition("webhook.test", "Issuer", "Namespaced").to_string());

    let metadata = json!({"labels": {LABEL: name}});
    let issuer = object("webhook.test/v1", "Issuer", name, json!({"metadata": metadata}));
    let spec = idle(name, json!({"name": "app", "image": "nginx"}));
    let workload =
        object("apps/v1", "Deployment", name, json!({"metadata": metadata, "spec": spec}));
    project.write("second.yaml", &issuer.to_string());
    project.write("third.yaml", &workload.to_string());
    project.write("kustomization.yaml", "resources: [third.yaml]");
    project
}

#[test]
fn writes_wait_for_a_webhook_that_starts_late_and_gets_its_bundle_later() {
    let webhook = Webhook::reserve("late-webhook");
    webhook.register(Bundle::Missing);
    let project = guarded_groups("late-webhook");
    let mut up = project.start("up --sandbox -y");
    let refusal = up.says(
        "Issuer second:default/late-webhook: Internal error occurred: failed calling webhook",
    );
    assert!(refusal.contains("connect: connection refused"), "{refusal}");

    webhook.serve(|_| Verdict::Allow);
    up.says("x509");
    webhook.register(Bundle::Wrong);
    let error = webhook.probe().unwrap_err();
    assert!(error.contains("x509"), "{error}");
    webhook.register(Bundle::Right);
    up.wait().ok();
    let mut made = project.writes();
    made.retain(|write| write.starts_with("create "));
    made.sort();
    assert_eq!(made, ["create customresourcedefinitions", "create deployments", "create issuers"]);
}
