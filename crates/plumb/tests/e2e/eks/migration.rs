//! Stacks that Pulumi's `eks` and `awsx` plugins have made.

use serde_json::{Value as Json, json};

use crate::support::{Project, aws::ACCOUNT, plane};

/// The program of which `as_pulumi.py` is the outcome.
const PROGRAM: &str = r#"
    import pulumi_aws as aws, pulumi_awsx as awsx, pulumi_eks as eks
    LABEL = "k8s.io/cluster-autoscaler/node-template/label/pool"
    vpc = awsx.ec2.Vpc("net", number_of_availability_zones=2,
        nat_gateways={"strategy": "None"}, subnet_specs=[{"type": "Private"}])
    cluster = eks.Cluster("c", name=NAME, vpc_id=vpc.vpc_id,
        private_subnet_ids=vpc.private_subnet_ids, use_default_vpc_cni=True)
    nodes = eks.ManagedNodeGroup("managed", cluster=cluster,
        node_role=cluster.instance_roles[0], tags={LABEL: "big"})
    group = nodes.node_group.apply(lambda it: it.resources)[0].autoscaling_groups[0].name
    aws.autoscaling.Tag("by-hand", autoscaling_group_name=group,
        tag={"key": LABEL, "value": "big", "propagate_at_launch": True})"#;

/// What is left of plumb's export in the state of a Pulumi with these versions of the plugins.
fn state(export: &Json, project: &str, [aws, awsx, eks]: [&str; 3]) -> String {
    let mut resources = export["deployment"]["resources"].as_array().unwrap().clone();
    for resource in &mut resources {
        resource.as_object_mut().unwrap().remove("plumb");
        if resource["type"] == "pulumi:providers:aws" {
            resource["inputs"]["version"] = json!(aws);
        } else if resource["type"].as_str().unwrap().starts_with("aws:") {
            resource["inputs"].as_object_mut().unwrap().entry("__defaults").or_insert(json!([]));
            // Resources have had a region of their own since version 7.
            let outputs = resource["outputs"].as_object_mut().unwrap();
            outputs.retain(|key, _| key != "region" || aws.starts_with('7'));
        }
    }
    for (package, version) in [("awsx", awsx), ("eks", eks)] {
        let token = format!("pulumi:providers:{package}");
        let urn =
            format!("urn:pulumi:dev::{project}::{token}::default_{}", version.replace('.', "_"));
        let inputs = json!({"version": version});
        resources
            .push(json!({"urn": urn, "type": token, "custom": true, "id": "1", "inputs": inputs}));
    }
    let state = json!({"version": 3, "deployment": {"resources": resources}}).to_string();
    state.replace("default_7_31_0", &format!("default_{}", aws.replace('.', "_")))
}

#[test]
fn a_migrated_cluster_is_taken_over_without_a_write_unless_its_eks_is_too_old() {
    let mut project = Project::aws_python("eks-migrated", include_str!("as_pulumi.py"));
    let aws = project.use_aws(ACCOUNT);
    project.up().ok();
    let export = project.plumb("stack export --sandbox --show-secrets").json();
    let cluster = plane().eks(&project.name);
    project.edit(PROGRAM);
    project.set_env("PULUMI_CONFIG_PASSPHRASE", "moving");
    project.set_env("PULUMI_BACKEND_URL", format!("file://{}", project.folder.display()));
    let migrate = |versions| {
        project.write("state.json", &state(&export, &project.name, versions));
        project.plumb("migrate dev -y --force --file state.json")
    };

    let refusal = ["eks:index:Cluster::c", "version 1.0.4 of `eks`", "plumb:stockPlugins"];
    migrate(["5.43.0", "1.0.6", "1.0.4"]).fails(&refusal);
    for versions in [["6.83.0", "2.22.0", "3.9.1"], ["7.25.0", "3.8.0", "4.3.0"]] {
        let _ = (project.aws_writes(), cluster.writes(&project));
        migrate(versions).ok();
        project.plumb("up -f").ok();
        assert_eq!([project.aws_writes(), cluster.writes(&project)].concat(), [""; 0]);
        project.plumb("stack rm dev -y --force").ok();
    }

    // A destroy would take the provider half a minute.
    aws.boto3(
        "eks = client('eks'); name = 'eks-migrated'
for it in eks.list_nodegroups(clusterName=name)['nodegroups']:
    eks.delete_nodegroup(clusterName=name, nodegroupName=it)
eks.delete_cluster(name=name)",
    );
}
