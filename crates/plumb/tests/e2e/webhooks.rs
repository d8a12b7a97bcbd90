//! Admission webhooks that are really called.

use crate::support::{
    Project, cluster, second_plane,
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

#[test]
fn a_write_waits_for_a_webhook_that_starts_late_and_gets_its_bundle_later() {
    let webhook = Webhook::reserve("late-webhook");
    webhook.register(Bundle::Missing);
    let error = webhook.probe().unwrap_err();
    assert!(error.contains("connect: connection refused"), "{error}");
    let project = guarded("late-webhook").on(second_plane());
    let mut up = project.start("up --sandbox -f");
    up.says("late-webhook.webhook.test");

    webhook.serve(|_| Verdict::Allow);
    for bundle in [Bundle::Missing, Bundle::Wrong] {
        webhook.register(bundle);
        let error = webhook.probe().unwrap_err();
        assert!(error.contains("x509"), "{error}");
    }
    webhook.register(Bundle::Right);
    up.wait().ok();
    assert_eq!(project.writes().last().unwrap(), "create configmaps");
}
