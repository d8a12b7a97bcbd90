use plumb_core::components::Components as _;

use super::*;

#[test]
fn a_bad_input_is_refused_by_name_before_the_first_child() {
    let specs = |strategy, specs| json!({"subnetStrategy": strategy, "subnetSpecs": specs});
    let pair = |mask| json!([{"type": "Public", "cidrMask": mask}, {"type": "Private"}]);
    let cases = [
        (CLUSTER, json!({"defaultAddonsToRemove": ["coredns"], "fargate": "?"})),
        (CLUSTER, json!({"nodeGroupOptions": {"colour": "red"}})),
        (CLUSTER, json!({"roleMappings": [{"roleArn": "a", "username": "b", "group": "c"}]})),
        (CLUSTER, json!({"roleMappings": [{"roleArn": "a"}]})),
        (CLUSTER, json!({"version": 1.33})),
        (CLUSTER, json!({"authenticationMode": "!hush"})),
        (CLUSTER, json!({"authenticationMode": "API", "instanceRoles": ["@role"]})),
        (CLUSTER, json!({"accessEntries": {"a": {"principalArn": "b"}}})),
        (CLUSTER, json!({"autoMode": {"enabled": true}})),
        (CLUSTER, json!({"nodeGroupOptions": {}, "maxSize": 3})),
        (CLUSTER, json!({"instanceRoles": ["@role"]})),
        (CLUSTER, json!({"serviceRole": "arn:role"})),
        (CLUSTER, json!({"vpcId": "vpc-1"})),
        (MANAGED_NODES, json!({"cluster": "@c"})),
        (MANAGED_NODES, managed(json!({"cluster": "name"}))),
        (MANAGED_NODES, managed(json!({"launchTemplate": {"version": "1"}, "enableIMDSv2": true}))),
        (MANAGED_NODES, managed(json!({"bootstrapExtraArgs": "--x"}))),
        (MANAGED_NODES, managed(json!({"amiType": "WINDOWS", "userData": "x"}))),
        (
            MANAGED_NODES,
            managed(json!({"operatingSystem": "AL2", "instanceTypes": ["m7g.a", "m7i.a"]})),
        ),
        (OWN_NODES, json!({"cluster": "@c"})),
        (OWN_NODES, own(json!({"nodeSecurityGroupId": "sg-1"}))),
        (OWN_NODES, own(json!({"nodeRootVolumeThroughput": 200}))),
        (OWN_NODES, own(json!({"amiType": "AL2_x86_64", "operatingSystem": "AL2023"}))),
        (VPC, json!({"cidrBlock": "10.0.0.1/16"})),
        (VPC, json!({"cidrBlock": "255.255.255.255/32"})),
        (VPC, json!({"numberOfAvailabilityZones": 0})),
        (VPC, json!({"natGateways": {"strategy": "Single", "elasticIpAllocationIds": ["a", "b"]}})),
        (VPC, specs("Auto", pair(17))),
        (VPC, specs("Auto", pair(200))),
        (VPC, specs("Exact", pair(24))),
        (VPC, specs("Auto", json!([]))),
        (VPC, specs("Auto", json!([{"type": "Private"}]))),
        (VPC, specs("Auto", json!([{"type": "Public"}, {"type": "Private", "name": "public"}]))),
        (REPOSITORY, json!({"lifecyclePolicy": {"rules": [{"tagStatus": "untagged"}]}})),
    ];
    let stack = stack_with_cluster();
    let messages = cases.map(|(token, inputs)| {
        let message = stack.build(token, "x", inputs).unwrap_err();
        assert_eq!(stack.tree(), "", "{message}");
        message
    });
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn an_input_that_pulumi_drops_gets_a_warning() {
    let stack = stack_with_cluster();
    stack.build(OWN_NODES, "n", own(json!({"encryptRootBlockDevice": true}))).unwrap();
    let warning = "`encryptRootBlockDevice` has no effect: set `nodeRootVolumeEncrypted`";
    assert_eq!(stack.books().warnings, [warning]);
}

#[test]
fn a_program_on_eks_2_is_sent_to_the_stock_plugin() {
    let mut stack = stack();
    stack.sdk = Some("2.8.1".into());
    let refusal = stack.build(CLUSTER, "c", json!({})).unwrap_err();
    assert_eq!(refusal, "plumb cannot stand in for version 2.8.1 of `eks`");
}

#[test]
fn other_types_and_chosen_packages_are_left_to_plugins() {
    let library = crate::Library { stock: vec!["awsx".into()], upgrade: false };
    for (token, served) in [
        (CLUSTER, true),
        ("pulumi:providers:eks", true),
        ("eks:index:NodeGroup", false),
        (VPC, false),
        ("pulumi:providers:awsx", false),
        ("pulumi:providers:aws", false),
    ] {
        assert_eq!(library.serves(&token.parse().unwrap()), served, "{token}");
    }
}
