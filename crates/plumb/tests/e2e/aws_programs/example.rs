//! `examples/eks-platform`, from nothing to nothing. It is the one run with all of AWS's slow waits.

use serde_json::json;

use super::assert_no_writes;
use crate::support::{
    Project, aws,
    chart_server::{Server, archive},
    plane,
};

/// No other test uses it, so whatever is left there is the example's.
const REGION: &str = "eu-north-1";

/// Stands in for both charts, with the one value that the test follows.
const TEMPLATE: &str = r#"
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Chart.Name }}
  annotations: {{ dig "serviceAccount" "annotations" dict .Values.AsMap | toJson }}
"#;

fn stack(name: &str) -> Project {
    let mut project =
        Project::example(&format!("eks-platform/{name}"), &format!("platform-{name}"));
    project.set_env("AWS_REGION", REGION);
    project.set_env("PULUMI_NODEJS_TRANSPILE_ONLY", "true");
    project
}

#[test]
fn three_stacks_in_three_languages_deploy_settle_and_go() {
    let charts = Server::start(None);
    for (name, version) in [("aws-load-balancer-controller", "3.5.0"), ("metrics-server", "3.13.1")]
    {
        let manifest = format!("{{apiVersion: v2, name: {name}, version: {version}}}");
        let files =
            [("Chart.yaml", manifest.as_bytes()), ("templates/all.yaml", TEMPLATE.as_bytes())];
        charts.publish_archive(name, version, &archive(&files), None);
    }
    let [cluster, addons, app] = ["cluster", "addons", "app"].map(stack);
    cluster.share_aws_sdks();
    addons.share_aws_sdks();
    addons.plumb(&format!("config set --sandbox chartMirror {}", charts.url("http"))).ok();

    cluster.plumb("up --sandbox -y").ok();
    let eks = plane().eks(cluster.outputs()["clusterName"].as_str().unwrap());
    addons.up().ok();
    app.plumb("up --sandbox -y").ok();
    let account = "/api/v1/namespaces/kube-system/serviceaccounts/aws-load-balancer-controller";
    let role =
        &eks.cluster.get(account).unwrap()["metadata"]["annotations"]["eks.amazonaws.com/role-arn"];
    assert_eq!(*role, addons.outputs()["controllerRoleArn"]);

    let ingress = &eks.cluster.get("/apis/networking.k8s.io/v1/ingresses").unwrap()["items"][0];
    let mut aws = aws::emulator();
    aws.variables
        .extend(["AWS_REGION", "AWS_DEFAULT_REGION"].map(|name| (name.into(), REGION.into())));
    let seen = aws.boto3(&format!(
        r#"
        records = client("route53").list_resource_record_sets(HostedZoneId={})["ResourceRecordSets"]
        alias, = [it for it in records if "AliasTarget" in it]
        certificate = client("acm").describe_certificate(CertificateArn={})["Certificate"]
        give([alias["Name"], alias["AliasTarget"]["DNSName"].rstrip("."), certificate["Status"]])"#,
        cluster.outputs()["zoneId"],
        ingress["metadata"]["annotations"]["alb.ingress.kubernetes.io/certificate-arn"],
    ));
    let balancer = &ingress["status"]["loadBalancer"]["ingress"][0]["hostname"];
    assert_eq!(seen, json!(["shop.example.test.", balancer, "ISSUED"]));

    for project in [&cluster, &addons, &app] {
        assert_no_writes(project, &eks, "up --sandbox -f --expect-no-changes");
    }

    cluster.plumb("destroy --sandbox -f --cascade").ok();
    let left = aws.boto3(
        r#"
        ec2 = client("ec2")
        give([
            client("eks").list_clusters()["clusters"], client("acm").list_certificates()["CertificateSummaryList"],
            [it for it in ec2.describe_vpcs()["Vpcs"] if not it["IsDefault"]], ec2.describe_addresses()["Addresses"],
            client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"],
        ])"#,
    );
    assert_eq!(left, json!([[], [], [], [], []]));
    assert_eq!([&cluster, &addons, &app].map(Project::outputs), [json!({}), json!({}), json!({})]);
}
