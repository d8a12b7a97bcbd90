//! The components of `eks` and `awsx`, in the emulator of AWS.

mod migration;

use serde_json::{Value as Json, json};

use crate::support::{Project, aws::emulator, plane};

#[test]
fn every_component_comes_in_one_up_stays_and_goes_after_the_cluster_s_objects() {
    let mut project = Project::aws_python("eks-components", include_str!("components.py"));
    project.set_env("AWS_PROFILE", "mine");
    project.up().ok();
    let (outputs, cluster) = (project.outputs(), plane().eks(&project.name));
    assert_eq!([&outputs["rolePath"], &outputs["subnet"]], ["/stamped/", "10.0.128.0/19"]);
    let kubeconfig: Json = serde_json::from_str(outputs["kubeconfig"].as_str().unwrap()).unwrap();
    assert_eq!(kubeconfig["clusters"][0]["cluster"]["server"], *cluster.endpoint);
    assert_eq!(kubeconfig["users"][0]["user"]["exec"]["args"][9], "ops");
    let auth = cluster.cluster.get("/api/v1/namespaces/kube-system/configmaps/aws-auth").unwrap();
    assert!(auth["data"]["mapUsers"].as_str().unwrap().contains("user/ann"), "{auth}");

    let mut west = emulator();
    for name in ["AWS_REGION", "AWS_DEFAULT_REGION"] {
        west.variables.insert(name.into(), "us-west-2".into());
    }
    let names = json!({"AutoScalingGroupNames": [outputs["group"]]});
    let groups = west.call("autoscaling", "describe_auto_scaling_groups", names);
    let tags = groups["AutoScalingGroups"][0]["Tags"].as_array().unwrap();
    let value = |end| tags.iter().find(|it| it["Key"].as_str().unwrap().ends_with(end));
    assert_eq!((&value("label/pool").unwrap()["Value"], value("team")), (&json!("big"), None));

    cluster.writes(&project);
    project.set_env("AWS_PROFILE", "a-teammate-s");
    project.assert_settled();
    assert_eq!(cluster.writes(&project), [""; 0]);

    // The provider would wait for up to a minute to see the cluster go.
    let log = project.plumb("destroy --sandbox -f --exclude **::eks-components-eksCluster").ok();
    let gone = |what: &str| log.rfind(what).unwrap_or_else(|| panic!("no {what} in {log}"));
    assert!(gone("ConfigMap settings") < gone("NodeGroup managed"), "{log}");
    let deleted = west.call("eks", "delete_cluster", json!({"name": project.name}));
    assert_eq!(deleted.get("Error"), None);
    project.plumb("destroy --sandbox -f").says(&["aws:ec2/vpc:Vpc"]);
}

#[test]
fn a_first_preview_in_typescript_reaches_what_uses_the_cluster_s_provider() {
    let project = Project::aws_node("eks-typescript");
    project.write(
        "index.js",
        r#"const eks = require("@pulumi/eks"), k8s = require("@pulumi/kubernetes");
        const cluster = new eks.Cluster("c", { fargate: true, createOidcProvider: true });
        new k8s.core.v1.ConfigMap("settings", {}, { provider: cluster.provider });
        exports.kubeconfig = cluster.getKubeconfig({ roleArn: "arn:aws:iam::1:role/ops" });
        exports.oidc = cluster.core.oidcProvider.url;"#,
    );
    project.preview().says(&["c-fargateProfile", "kubernetes c-provider", "ConfigMap settings"]);
    assert_eq!(project.aws_writes(), [""; 0]);
}

#[test]
fn what_a_component_cannot_do_is_refused_before_it_makes_anything() {
    let program = r#"
        import pulumi_awsx as awsx, pulumi_eks as eks
        awsx.ec2.Vpc("small", cidr_block="10.0.0.0/24", subnet_strategy="Auto",
            subnet_specs=[{"type": "Public", "cidr_mask": 24}, {"type": "Private"}])
        pulumi.ComponentResource("eks:index:Cluster", "newer", {"warpDrive": True}, remote=True)
        awsx.ecr.Image("image", repository_url="none")"#;
    let project = Project::aws_python("eks-refusals", program);
    project.plumb("up --sandbox -f --continue-on-error").fails(&[
        "the subnets of 3 zones do not fit into 10.0.0.0/24",
        "the input `warpDrive` of `eks:index:Cluster` is not supported",
        "the `awsx` provider cannot be rehearsed",
    ]);
    assert_eq!(project.aws_writes(), [""; 0]);
}
