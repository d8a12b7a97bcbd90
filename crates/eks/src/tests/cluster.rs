use plumb_core::{
    Value,
    components::Components as _,
    monitor::{Invocation, Sort},
};

use super::*;

fn names(stack: &Stack) -> String {
    let mut names: Vec<_> = stack.books().goals.iter().map(|(_, it)| it.name.clone()).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn a_cluster_with_no_inputs_has_nodes_in_the_default_vpc() {
    let stack = stack();
    stack.build(CLUSTER, "c", json!({})).unwrap();
    insta::assert_snapshot!(stack.tree());
}

#[test]
fn a_cluster_in_auto_mode_has_roles_and_access_entries() {
    let stack = stack();
    let policy = json!({"policyArn": "arn:view", "accessScope": {"type": "cluster"}});
    let inputs = in_vpc(json!({
        "autoMode": {"enabled": true},
        "authenticationMode": "API",
        "createInstanceRole": false,
        "createOidcProvider": true,
        "encryptionConfigKeyArn": "arn:key",
        "storageClasses": "gp2",
        "accessEntries": {"ann": {"principalArn": "arn:ann", "accessPolicies": {"view": policy}}},
    }));
    let outputs = stack.build(CLUSTER, "c", inputs).unwrap().outputs;
    insta::assert_snapshot!(stack.tree());
    assert_eq!(outputs["oidcIssuer"].as_str(), Some("oidc.example/id/1"));
    assert_eq!(outputs["nodeSecurityGroupId"].as_str(), Some("sg-eks"));
}

#[test]
fn coredns_waits_for_the_fargate_profile_which_has_only_private_subnets() {
    let stack = stack();
    stack
        .build(CLUSTER, "c", in_vpc(json!({"fargate": true, "publicSubnetIds": ["public-a"]})))
        .unwrap();
    assert_eq!(stack.inputs("c-fargateProfile")["subnetIds"], json!(["private-a"]));
    assert_eq!(stack.inputs("c-coredns")["configurationValues"], r#"{"computeType":"Fargate"}"#);
    assert!(stack.child("c-coredns").dependencies.iter().any(|it| it.name() == "c-fargateProfile"));
}

#[test]
fn without_default_security_groups_the_nodes_rules_name_the_one_of_eks() {
    let stack = stack();
    stack.build(CLUSTER, "c", in_vpc(json!({"skipDefaultSecurityGroups": true}))).unwrap();
    assert_eq!(stack.inputs("c-eksClusterIngressRule")["securityGroupId"], "sg-eks");
}

#[test]
fn an_instance_profile_that_is_named_is_only_read() {
    let stack = stack();
    let inputs = json!({"instanceRole": "@role", "instanceProfileName": "mine"});
    stack.build(CLUSTER, "c", in_vpc(inputs)).unwrap();
    assert_eq!(stack.child("c-instanceProfile").sort, Sort::Read { id: Some("mine".into()) });
}

#[test]
fn a_first_preview_has_the_children_that_the_update_will() {
    let mut stack = stack();
    let inputs = json!({"createOidcProvider": true, "nodeRootVolumeSize": 50});
    stack.preview = true;
    let unknown = json!({"vpcId": "?", "privateSubnetIds": "?", "tags": "?", "roleMappings": "?"});
    let built = stack.build(CLUSTER, "c", and(inputs.clone(), unknown)).unwrap();
    assert!(!built.veiled && built.outputs["kubeconfigJson"] == Value::Unknown);
    assert_eq!(stack.inputs("c-nodeSecurityGroup")["tags"], "[unknown]");
    assert_eq!(stack.inputs("c-nodeAccess")["data"], json!({"mapRoles": "[unknown]"}));
    assert_eq!(stack.inputs("c-launchTemplate")["userData"], "[unknown]");
    let foreseen = names(&stack);
    stack.preview = false;
    stack.build(CLUSTER, "c", in_vpc(inputs)).unwrap();
    assert_eq!(foreseen, names(&stack));
}

#[test]
fn an_unknown_that_decides_the_children_veils_them_all() {
    for (token, inputs) in [
        (CLUSTER, json!({"skipDefaultNodeGroup": "?"})),
        (
            CLUSTER,
            json!({"authenticationMode": "?", "accessEntries": {"a": {"principalArn": "x"}}}),
        ),
        (CLUSTER, json!({"authenticationMode": "API", "accessEntries": {"a": "?"}})),
        (CLUSTER, json!({"fargate": "?"})),
        (VPC, json!({"availabilityZoneNames": "?"})),
        (VPC, json!({"subnetSpecs": [{"type": "?"}]})),
        (REPOSITORY, json!({"lifecyclePolicy": "?"})),
    ] {
        let stack = stack();
        assert!(stack.build(token, "c", inputs.clone()).unwrap().veiled, "{inputs}");
        assert_eq!(stack.tree(), "");
    }
}

#[test]
fn what_is_made_of_a_secret_is_secret() {
    let stack = stack();
    let inputs = in_vpc(json!({
        "nodeUserData": "!hush",
        "userMappings": [{"userArn": "!hush", "username": "ann"}],
        "vpcCniOptions": {"configurationValues": {"env": {"KEY": "!hush"}}},
        "providerCredentialOpts": {"roleArn": "!hush"},
    }));
    let outputs = Value::Object(stack.build(CLUSTER, "c", inputs).unwrap().outputs);
    assert!(!outputs.to_masked_json().to_string().contains("hush"));
    assert_eq!(stack.inputs("c-launchTemplate")["userData"], "[secret]");
    assert_eq!(stack.inputs("c-nodeAccess")["data"]["mapUsers"], "[secret]");
    assert_eq!(stack.inputs("addon:Addon::c-vpc-cni")["configurationValues"], "[secret]");
    assert_eq!(stack.inputs("c-eks-k8s")["kubeconfig"], "[secret]");
}

#[test]
fn a_profile_reaches_the_cluster_s_own_provider_and_whoever_asks_for_it() {
    let stack = stack();
    let login = json!({"providerCredentialOpts": {"roleArn": "arn:a", "profileName": "ops"}});
    let outputs = stack.build(CLUSTER, "c", in_vpc(login)).unwrap().outputs;
    let login = |text: &Value| {
        let config: Json = serde_json::from_str(text.as_str().unwrap()).unwrap();
        json!(config["users"][0]["user"]["exec"]["args"].as_array().unwrap()[6..])
    };
    let inner = &stack.child("c-eks-k8s").inputs["kubeconfig"];
    assert_eq!(login(inner), json!(["--output", "json", "--role", "arn:a", "--profile", "ops"]));
    assert_eq!(login(&outputs["kubeconfigJson"]), json!(["--output", "json", "--role", "arn:a"]));

    let call = Invocation {
        token: crate::GET_KUBECONFIG.parse().unwrap(),
        args: stack.values(json!({"__self__": "@c", "profileName": "mine"})),
        provider: None,
        package: Default::default(),
        method: None,
    };
    let result = stack.library.call(&call, &outputs).unwrap();
    assert_eq!(login(&result["result"]), json!(["--output", "json", "--profile", "mine"]));
    assert_eq!(stack.library.call(&call, &Default::default()).unwrap()["result"], Value::Unknown);
}

#[test]
fn a_creation_role_makes_the_cluster_and_logs_in_to_it() {
    let stack = stack().with("pulumi:providers:aws", "creator");
    let creator = json!({"creationRoleProvider": {"provider": "@creator", "role": "@role"}});
    stack.build(CLUSTER, "c", in_vpc(creator)).unwrap();
    assert_eq!(stack.child("c-eksCluster").provider.unwrap().name(), "creator");
    let kubeconfig = stack.inputs("c-eks-k8s")["kubeconfig"].clone();
    assert!(kubeconfig.as_str().unwrap().contains(r#""--role","arn:aws:any:us-west-2:1:role""#));
}

#[test]
fn an_addon_hangs_under_its_cluster() {
    let stack = stack_with_cluster();
    let inputs = json!({"cluster": "@c", "addonName": "ebs", "configurationValues": {"a": 1}});
    stack.build(ADDON, "ebs", inputs).unwrap();
    let inputs = stack.inputs("::eks:index:Cluster$eks:index:Addon$aws:eks/addon:Addon::ebs");
    let expected = json!({
        "addonName": "ebs", "clusterName": "c-eksCluster", "configurationValues": r#"{"a":1}"#,
    });
    assert_eq!(inputs, expected);
}
