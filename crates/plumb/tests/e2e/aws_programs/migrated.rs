//! An `eks.Cluster` whose Pulumi state has taken in the roles that people added to `aws-auth`.

use serde_json::{Value as Json, json};

use super::{AWS_AUTH, assert_no_writes, map_by_hand, mapped_roles};
use crate::support::{Project, plane};

const PROGRAM: &str = r#"
    import * as eks from "@pulumi/eks";
    const mapping = { username: "admin", groups: ["system:masters"] };
    new eks.Cluster("main", {
        name: "refreshed", skipDefaultNodeGroup: true, createInstanceRole: false, useDefaultVpcCni: true,
        kubeProxyAddonOptions: { enabled: false },
        roleMappings: [{ roleArn: "arn:aws:iam::111111111111:role/admins", ...mapping }],
        userMappings: [{ userArn: "arn:aws:iam::111111111111:user/ann", ...mapping }],
    });"#;

#[test]
fn roles_that_a_refresh_put_in_pulumi_s_state_survive_a_migration_an_upgrade_and_a_destroy() {
    let mut project = Project::aws_node("eks-refreshed");
    project.write("index.ts", PROGRAM);
    project.set_env("PULUMI_NODEJS_TRANSPILE_ONLY", "true");
    project.set_env("PULUMI_BACKEND_URL", format!("file://{}", project.folder.display()));
    project.set_env("PULUMI_CONFIG_PASSPHRASE", "moving");
    let aws = project.use_aws("000000000106");
    project.plumb("up -f --target **:Role::main-eksRole-role").ok();
    assert_eq!(project.aws_writes(), ["iam CreateRole"]);
    project.plumb("up -f").ok();
    let eks = plane().eks("refreshed");
    let mut resources =
        project.plumb("stack export --show-secrets").json()["deployment"]["resources"].take();
    project.plumb("stack rm -y --force --preserve-config").ok();

    // The map is made again as Pulumi makes it, and the state gets what a refresh would put there.
    let mut all = resources.as_array_mut().unwrap().iter_mut();
    let record = all.find(|it| it["id"] == "kube-system/aws-auth").unwrap();
    eks.cluster.delete(AWS_AUTH);
    let manager = "pulumi-kubernetes-0a1b2c3d";
    eks.cluster.apply_as(manager, AWS_AUTH, &record["inputs"]);
    map_by_hand(&eks, "by-hand");
    let live = eks.cluster.get(AWS_AUTH).unwrap();
    record["inputs"]["data"] = live["data"].clone();
    record["outputs"] = live.clone();
    record["outputs"]["__inputs"] = record["inputs"].clone();
    record["outputs"]["__fieldManager"] = manager.into();
    record.as_object_mut().unwrap().remove("retainOnDelete");
    let urn = record["urn"].as_str().unwrap().to_owned();
    let older: Json =
        serde_json::from_str(&resources.to_string().replace("aws::default", "aws::default_6_83_4"))
            .unwrap();
    let checkpoint = json!({"version": 3, "checkpoint": {"latest": {"resources": older}}});
    project.write(".pulumi/meta.yaml", "version: 1\n");
    project.write(".pulumi/stacks/eks-refreshed/dev.json", &checkpoint.to_string());

    project.plumb("migrate dev -y").ok();
    assert_no_writes(&project, &eks, "up -f --refresh");
    assert_eq!(mapped_roles(&eks), ["admins", "by-hand"]);

    project.plumb(&format!("destroy -f --target {urn}")).ok();
    assert_eq!(mapped_roles(&eks), ["by-hand"]);
    assert_eq!(eks.cluster.get(AWS_AUTH).unwrap()["metadata"]["uid"], live["metadata"]["uid"]);
    aws.call("eks", "delete_cluster", json!({"name": "refreshed"}));
}
