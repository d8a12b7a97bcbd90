//! What is waited for, and what is not.

use serde_json::json;

use crate::support::{Project, cluster, second_plane, until};

/// Python for a Job whose pod has these annotations.
pub(crate) const JOB: &str = r#"
        def job(name, annotations=None, own=None, **spec):
            template = pods(NAME + name, annotations)["template"]
            template["spec"]["restart_policy"] = "Never"
            return k8s.batch.v1.Job(name, metadata=named(name, annotations=own), spec={"template": template, **spec})"#;

#[test]
fn outputs_show_each_kind_as_it_is_once_ready() {
    let program = r#"
        from pulumi_kubernetes.apps.v1 import DaemonSet, ReplicaSet, StatefulSet
        slow = {"sandbox.plumb/ready-after": "1"}
        account = k8s.core.v1.ServiceAccount("robot")
        token = Secret("token", type="kubernetes.io/service-account-token",
            metadata={"annotations": {"kubernetes.io/service-account.name": account.metadata.name}})
        pulumi.export("token", token.data["token"])
        pulumi.export("ready", [
            StatefulSet("db", spec=pods(NAME + "db", slow, service_name="db")).status.ready_replicas,
            DaemonSet("agent", spec=pods(NAME + "agent", slow)).status.number_ready,
            ReplicaSet("set", spec=pods(NAME + "set", slow)).status.ready_replicas,
            job("migrate", slow).status.succeeded,
            job("brief", ttl_seconds_after_finished=0).status.conditions.apply(lambda all: all[-1].type),
            k8s.core.v1.Pod("pod", **pods(NAME + "pod", slow)["template"]).status.phase])
        job("later", suspend=True)
        StatefulSet("idle", spec=pods(NAME + "idle", service_name="db", replicas=0, update_strategy={"type": "OnDelete"}))"#;
    let project = Project::python("awaited", &format!("{JOB}{program}"));
    let said = project.up().ok();
    let outputs = project.outputs();
    assert_eq!(outputs["ready"], json!([1, 1, 1, 1, "Complete", "Running"]));
    let token = outputs["token"].as_str().unwrap();
    assert!(token.len() > 100 && !said.contains(token) && said.contains("[secret]"), "{said}");
    project.assert_settled();
}

#[test]
fn a_program_that_looks_for_a_token_in_an_account_s_secrets_is_told_where_to_get_one() {
    let advice = "declare a Secret of type `kubernetes.io/service-account-token`";
    let program = r#"
        account = k8s.core.v1.ServiceAccount("robot")
        pulumi.export("token", Secret.get("token", account.secrets[0].name).data["token"])"#;
    Project::python("tokenless", program).up().fails(&[advice]);

    let program = r#"
        const pulumi = require("@pulumi/pulumi"), { core } = require("@pulumi/kubernetes");
        const account = new core.v1.ServiceAccount("robot");
        core.v1.Secret.get("token", pulumi.interpolate`default/${account.secrets[0].name}`);"#;
    let project = Project::node("node-tokenless");
    project.write("index.js", program);
    project.up().fails(&[advice]);
}

#[test]
fn snapshots_claims_and_certificates_are_awaited_and_other_kinds_on_request() {
    let program = r#"
        def custom(group, kind, **more):
            plural = kind.lower() + "s"
            schema = {"open_apiv3_schema": {"type": "object", "x_kubernetes_preserve_unknown_fields": True}}
            crd = k8s.apiextensions.v1.CustomResourceDefinition(kind,
                metadata={"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
                spec={"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                    "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}]})
            inputs = {"apiVersion": f"{group}/v1", "kind": kind, "metadata": named("it", **more), "status": None}
            return pulumi.CustomResource(f"kubernetes:{group}/v1:{kind}", kind, inputs, ResourceOptions(depends_on=[crd]))
        snapshot = custom("snapshot.storage.k8s.io", "VolumeSnapshot")
        claim = {"access_modes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        seed = {"api_group": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": snapshot.metadata["name"]}
        k8s.apps.v1.StatefulSet("db", metadata=named("db"), spec=pods(service_name="db",
            volume_claim_templates=[{"metadata": {"name": "data"}, "spec": {**claim, "data_source": seed}}]))
        eager = k8s.storage.v1.StorageClass("eager", provisioner="disks.test")
        Claim = k8s.core.v1.PersistentVolumeClaim
        asked = '["condition=Synced", "jsonpath={.status.size}=3"]'
        pulumi.export("seen", [
            snapshot.status["readyToUse"],
            Claim("lazy", spec=claim).status.phase,
            Claim("eager", spec={**claim, "storage_class_name": eager.metadata.name}).status.phase,
            custom("cert-manager.io", "Issuer").status["conditions"][0]["status"],
            custom("cert-manager.io", "Certificate").status["conditions"][0]["status"],
            custom("seeded.test", "Pool", annotations={"pulumi.com/waitFor": asked}).status["size"]])
        custom("seeded.test", "Plain")"#;
    // The first cluster gets the real CRDs of cert-manager.
    let (project, cluster) =
        (Project::python("seeded", program).on(second_plane()), second_plane().cluster());
    let mut run = project.start("up --sandbox -f");
    let status = "/apis/seeded.test/v1/namespaces/default/pools/seeded-it/status";
    run.says("it has no condition `Synced` yet");
    cluster
        .edit(status, &json!({"status": {"conditions": [{"type": "Synced", "status": "True"}]}}));
    run.says("it has no `.status.size` yet");
    cluster.edit(status, &json!({"status": {"size": 3}}));
    run.wait().ok();
    assert_eq!(project.outputs()["seen"], json!([true, "Pending", "Bound", "True", "True", 3]));
    until("the claim that a pod uses is bound", || {
        let claim =
            cluster.get("/api/v1/namespaces/default/persistentvolumeclaims/data-seeded-db-0")?;
        (claim["status"]["phase"] == "Bound").then_some(())
    });
    project.destroy().ok();
}

#[test]
fn a_failed_job_fails_every_run_until_it_is_run_again() {
    let program = |own| {
        format!(
            "{JOB}\n        job('migrate', {{'sandbox.plumb/fail': 'crash', 'sandbox.plumb/log': 'no table'}}, {own}, backoff_limit=0)"
        )
    };
    let project = Project::python("migrating", &program("None"));
    let said = [
        "backoff limit",
        "exited with code 1",
        "its log ends: no table",
        "to run it again, add `--replace",
        "replaceUnready",
    ];
    project.up().fails(&said);
    project.plumb("up --sandbox -y").fails(&said);
    assert_eq!(project.writes(), ["create jobs"]);

    project.edit(&program("{'pulumi.com/replaceUnready': 'true'}"));
    project.up().fails(&said);
    assert_eq!(project.writes(), ["delete jobs", "create jobs"]);
}

#[test]
fn an_ingress_s_warning_is_shown_and_a_plain_up_finishes_once_it_has_an_address() {
    let program = r#"
        def ingress(name, annotations):
            backend = {"service": {"name": "web", "port": {"number": 80}}}
            it = k8s.networking.v1.Ingress(name, metadata=named(name, annotations=annotations), spec={"default_backend": backend})
            ConfigMap(name, metadata=named(name), data={"host": it.status.load_balancer.ingress[0].hostname})
        ingress("open", None)
        ingress("tls", {"sandbox.plumb/hold": "no certificate found for host", "pulumi.com/timeoutSeconds": "6"})"#;
    let project = Project::python("entered", program);
    project.up().fails(&["Last seen: no controller has given it an address yet; Held: no certificate found for host."]);
    let host = |name| project.live("configmaps", name).unwrap()["data"]["host"].clone();
    assert_eq!(host("open"), "entered-open.default.sandbox.invalid");

    let status = json!({"status": {"loadBalancer": {"ingress": [{"hostname": "lb.invalid"}]}}});
    cluster::edit(
        "/apis/networking.k8s.io/v1/namespaces/default/ingresses/entered-tls/status",
        &status,
    );
    project.audit();
    project.up().ok();
    assert_eq!(project.writes(), ["create configmaps"]);
    assert_eq!(host("tls"), "lb.invalid");
}
