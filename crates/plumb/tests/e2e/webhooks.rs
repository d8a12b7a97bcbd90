//! Admission webhooks that are really called.

use serde_json::json;

use crate::support::{
    Project, cluster,
    objects::{idle, object},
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

/// One group brings a kind, and the next has an object of it and a workload, which a webhook guards.
fn guarded_groups(name: &str) -> Project {
    let program = r#"
        for name in ["first", "second"]:
            k8s.yaml.ConfigFile(name, file=f"{name}.yaml")"#;
    let project = Project::python(name, program).on(second_plane());
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let spec = json!({"group": "webhook.test", "scope": "Namespaced", "names": {"kind": "Issuer", "plural": "issuers"}, "versions": [version]});
    let kind = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "issuers.webhook.test",
        json!({"spec": spec}),
    );
    project.write("first.yaml", &kind.to_string());

    let metadata = json!({"labels": {LABEL: name}});
    let issuer = object("webhook.test/v1", "Issuer", name, json!({"metadata": metadata}));
    let spec = idle(name, json!({"name": "app", "image": "nginx"}));
    let workload =
        object("apps/v1", "Deployment", name, json!({"metadata": metadata, "spec": spec}));
    project.write("second.yaml", &format!("{issuer}\n---\n{workload}"));
    project
}

#[test]
fn writes_wait_for_a_webhook_that_starts_late_and_gets_its_bundle_later() {
    let webhook = Webhook::reserve("late-webhook");
    webhook.register(Bundle::Missing);
    let project = guarded_groups("late-webhook");
    let mut up = project.start("up --sandbox -y");
    let refusal = up.says("Issuer late-webhook: Internal error occurred: failed calling webhook");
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
