//! What the make-believe AWS answers.

use plumb_core::{Map, Value, monitor::Goal};
use serde_json::{Value as Json, json};

/// A resource's inputs, over what AWS would add to them.
pub(super) fn outputs(goal: &Goal) -> Map {
    let name = &goal.name;
    let added = match goal.token.as_str().rsplit(':').next().unwrap() {
        "Cluster" => json!({
            "endpoint": "https://api.example",
            "certificateAuthority": {"data": "Q0E="},
            "version": "1.33",
            "identities": [{"oidcs": [{"issuer": "https://oidc.example/id/1"}]}],
        }),
        "Vpc" => json!({"cidrBlock": "10.9.0.0/16", "ipv6CidrBlock": "2001:db8:0:ab00::/56"}),
        "Eip" => json!({"allocationId": format!("eipalloc-{name}")}),
        "KeyPair" => json!({"keyName": name}),
        "LaunchTemplate" => json!({"latestVersion": 1}),
        "NodeGroup" => json!({"resources": [{"autoscalingGroups": [{"name": "eks-asg"}]}]}),
        "Repository" => json!({"repositoryUrl": format!("ecr.example/{name}")}),
        _ => json!({}),
    };
    let common = json!({"name": name, "arn": format!("arn:aws:any:us-west-2:1:{name}")});
    let mut outputs = Map::new();
    for layer in [common.into(), added.into(), Value::Object(goal.inputs.clone())] {
        outputs.extend(layer.as_object().unwrap().clone());
    }
    if outputs.contains_key("endpoint") {
        let network = json!({"ipFamily": "ipv4", "serviceIpv4Cidr": "172.20.0.0/16"});
        outputs.insert("kubernetesNetworkConfig".into(), network.into());
        outputs.insert("vpcConfig".into(), json!({"clusterSecurityGroupId": "sg-eks"}).into());
    }
    outputs
}

/// A function's result on some day, or null for an error.
pub(super) fn answer(function: &str, args: &Json, day: u32) -> Json {
    let text = |key: &str| args[key].as_str().unwrap_or_default();
    match function {
        "getPartition" => json!({"partition": "aws"}),
        "getRegion" => json!({"name": "us-west-2"}),
        "getVpc" => json!({"id": "vpc-default"}),
        "getSubnets" => json!({"ids": ["public-a", format!("private-{day}")]}),
        "getSubnet" => json!({"vpcId": "vpc-default"}),
        "getRouteTable" if text("subnetId").starts_with("private") => Json::Null,
        "getRouteTable" => {
            let gateway = if text("subnetId").is_empty() { "" } else { "igw-1" };
            json!({"routes": [{"cidrBlock": "0.0.0.0/0", "gatewayId": gateway}]})
        }
        "getAvailabilityZones" => {
            let zones =
                ["us-west-2-lax-1a", "us-west-2a", "us-west-2b", "us-west-2c", "us-west-2d"];
            json!({"names": zones[usize::from(day == 0)..]})
        }
        "getAddonVersion" => json!({"version": format!("v{}.{day}", text("kubernetesVersion"))}),
        "getParameter" => json!({"value": format!("!ami-{day}{}", text("name"))}),
        "getAmi" => {
            let id = args["filters"][0]["values"][0].as_str().unwrap();
            json!({
                "name": format!("amazon-eks-node{}", id.replace('/', "-")),
                "rootDeviceName": "/dev/xvda",
                "blockDeviceMappings": [{"deviceName": "/dev/xvda"}, {"deviceName": "/dev/xvdb"}],
            })
        }
        "getInstanceType" => json!({"efaSupported": true, "maximumNetworkCards": 2}),
        "getGroup" => {
            json!({"tags": [{"key": "k8s.io/cluster-autoscaler/enabled", "value": "true"}]})
        }
        other => panic!("no function {other}"),
    }
}
