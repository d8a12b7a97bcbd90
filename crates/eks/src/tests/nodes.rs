use super::*;

#[test]
fn a_managed_group_needs_no_template_and_follows_its_cluster() {
    let stack = stack_with_cluster();
    let inputs =
        json!({"operatingSystem": "Bottlerocket", "instanceTypes": ["m7g.large"], "diskSize": 50});
    stack.build(MANAGED_NODES, "n", managed(inputs)).unwrap();
    insta::assert_snapshot!(stack.tree());
}

#[test]
fn a_managed_group_with_fabric_adapters_has_a_template_and_a_placement_group() {
    let stack = stack_with_cluster();
    let inputs = json!({
        "enableEfaSupport": true, "placementGroupAvailabilityZone": "us-west-2a",
        "enableIMDSv2": true, "diskSize": 50,
    });
    stack.build(MANAGED_NODES, "n", managed(inputs)).unwrap();
    insta::assert_snapshot!(stack.tree());
}

#[test]
fn each_system_has_its_own_user_data() {
    let stack = stack_with_cluster();
    let mut all = String::new();
    for (os, extra) in [
        ("AL2023", json!({"kubeletExtraArgs": "--max-pods=50"})),
        ("AL2", json!({"bootstrapExtraArgs": "--use-max-pods false"})),
        ("Bottlerocket", json!({"bottlerocketSettings": {"settings": {"motd": "hi"}}})),
    ] {
        let inputs = and(json!({"operatingSystem": os, "labels": {"b": "2", "a": "1"}}), extra);
        let taints = json!({"taints": [{"key": "gpu", "effect": "NO_SCHEDULE"}]});
        stack.build(MANAGED_NODES, "n", managed(and(inputs.clone(), taints))).unwrap();
        all += &format!("## {os}, managed\n{}\n", user_data(&stack));
        let taints = json!({"taints": {"gpu": {"value": "yes", "effect": "NoExecute"}}});
        let script =
            json!({"nodeUserData": (os != "Bottlerocket").then_some("#!/bin/sh\necho hi")});
        stack.build(OWN_NODES, "o", own(and(and(inputs, taints), script))).unwrap();
        all += &format!("## {os}\n{}\n", user_data(&stack));
    }
    insta::assert_snapshot!(all);
}

#[test]
fn a_cluster_s_core_does_as_well_as_the_cluster() {
    let stack = stack();
    let core = stack.build(CLUSTER, "c", in_vpc(json!({}))).unwrap().outputs["core"].clone();
    stack.build(OWN_NODES, "n", json!({"cluster": "@c"})).unwrap();
    let by_reference = [stack.inputs("n-launchTemplate"), stack.inputs("Group::n")];
    let inputs = plumb_core::Map::from([("cluster".into(), core)]);
    stack.build_of(OWN_NODES, "n", inputs.clone()).unwrap();
    assert_eq!([stack.inputs("n-launchTemplate"), stack.inputs("Group::n")], by_reference);
    assert!(stack.child("Group::n").dependencies.iter().any(|it| it.name() == "c-nodeAccess"));

    let elsewhere = Stack::default().build_of(OWN_NODES, "n", inputs).unwrap_err();
    assert!(elsewhere.ends_with("c-eksCluster`, which is not a resource of this stack"));
}

#[test]
fn the_nodes_of_a_cluster_that_is_not_known_are_foreseen() {
    let stack = stack();
    let inputs = managed(json!({"cluster": "?", "kubeletExtraArgs": "--v=2"}));
    assert!(!stack.build(MANAGED_NODES, "n", inputs).unwrap().veiled);
    assert_eq!(stack.inputs("NodeGroup::n")["clusterName"], "[unknown]");
    assert_eq!(stack.inputs("n-launchTemplate")["imageId"], "[unknown]");
}

#[test]
fn autoscaler_tags_reach_the_group_unless_an_older_one_has_them() {
    let inputs = managed(json!({"tags": {
        "k8s.io/cluster-autoscaler/enabled": "true",
        "k8s.io/cluster-autoscaler/node-template/label/gpu": "yes",
        "team": "a",
    }}));
    for (is_older, children) in [(false, 3), (true, 2)] {
        let stack = stack_with_cluster();
        if is_older {
            stack.build(MANAGED_NODES, "n", managed(json!({}))).unwrap();
        }
        for _ in 0..2 {
            stack.build(MANAGED_NODES, "n", inputs.clone()).unwrap();
            assert_eq!(stack.inputs("label/gpu")["autoscalingGroupName"], "eks-asg");
            assert_eq!(stack.books().goals.len(), children);
        }
    }
}
