//! One stack reading the outputs of another.

use serde_json::json;

use crate::support::{Project, files, plane};

const APPLICATION: &str = r#"
    cluster = pulumi.StackReference("organization/referenced/dev")
    provider = k8s.Provider("cluster", kubeconfig=cluster.require_output("kubeconfig"))
    data = {"issuer": cluster.require_output("oidc")["url"], "token": cluster.require_output("token")}
    ConfigMap("map", metadata=named("map"), data=data, opts=ResourceOptions(provider=provider))
    pulumi.export("issuer", data["issuer"])
    pulumi.export("token", data["token"])"#;

#[test]
fn an_application_reaches_its_cluster_through_a_reference_and_secrets_stay_secret() {
    let mut application = Project::python("referring", APPLICATION);
    application.plumb("stack init dev").ok();
    application.plumb("up -f").fails(&["'organization/referenced/dev' is not in this backend"]);

    // The two stacks are under different keys: a passphrase, and the key file.
    let mut cluster = Project::python(
        "referenced",
        r#"
        pulumi.export("kubeconfig", pulumi.Output.secret(open(os.environ["SOURCE"]).read()))
        pulumi.export("token", pulumi.Output.secret("hunter2"))
        pulumi.export("oidc", {"url": "issuer.example"})"#,
    );
    let kubeconfig = plane().plumb("sandbox kubeconfig --path");
    cluster.set_env("SOURCE", kubeconfig.stdout.trim());
    cluster.set_env("PULUMI_CONFIG_PASSPHRASE", "open sesame");
    cluster.plumb("up -f").ok();

    application.plumb("up -f").fails(&["cannot read the secret outputs of referenced/dev"]);
    application.set_env("PULUMI_CONFIG_PASSPHRASE", "open sesame");
    application.up().fails(&["is not in the sandbox"]);
    assert!(!application.plumb("up -y --diff").ok().contains("hunter2"));
    let live = application.live("configmaps", "map").unwrap();
    assert_eq!(live["data"], json!({"issuer": "issuer.example", "token": "hunter2"}));
    let outputs = application.plumb("stack output --json").json();
    assert_eq!(outputs, json!({"issuer": "issuer.example", "token": "[secret]"}));
    for file in files(&plane().path.join("state/referring")) {
        let text = fs_err::read_to_string(file).unwrap();
        assert!(!text.contains("hunter2") && !text.contains("current-context"), "{text}");
    }
    application.plumb("up -y --expect-no-changes").ok();
    application.plumb("destroy -y").ok();
    assert_eq!(application.live("configmaps", "map"), None);
}
