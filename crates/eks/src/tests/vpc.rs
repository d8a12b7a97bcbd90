use super::*;

fn blocks(inputs: Json) -> String {
    let stack = stack();
    let usual = json!({"numberOfAvailabilityZones": 2, "natGateways": {"strategy": "None"}});
    stack.build(VPC, "v", and(usual, inputs)).unwrap();
    let goals = stack.books().goals.clone().into_iter().map(|(_, goal)| goal);
    let subnets = goals.filter(|it| it.token.as_str().ends_with(":Subnet"));
    let row = |it: plumb_core::monitor::Goal| {
        format!("{} {}", &it.name[2..], it.inputs["cidrBlock"].as_str().unwrap())
    };
    subnets
        .map(row)
        .filter(|it| it.contains("-2 "))
        .collect::<Vec<_>>()
        .join(", ")
        .replace("-2 ", " ")
}

#[test]
fn a_vpc_has_subnets_routes_and_gateways() {
    let stack = stack();
    let inputs = json!({
        "numberOfAvailabilityZones": 2,
        "natGateways": {"strategy": "Single"},
        "tags": {"team": "a"},
        "vpcEndpointStrategy": "Auto",
        "vpcEndpointSpecs": [
            {"serviceName": "s3"},
            {"serviceName": "sts", "vpcEndpointType": "Interface"},
        ],
    });
    let built = stack.build(VPC, "v", inputs).unwrap();
    insta::assert_snapshot!(stack.tree());
    let ids = built.outputs["privateSubnetIds"].to_masked_json();
    assert_eq!(ids, json!(["v-private-1", "v-private-2"]));
    let sources: Vec<_> = built.sources["privateSubnetIds"].iter().map(|it| it.name()).collect();
    assert_eq!(json!(sources), ids);
}

#[test]
fn each_strategy_lays_out_a_zone_in_its_own_way() {
    let three = json!([{"type": "Isolated"}, {"type": "Public"}, {"type": "Private"}]);
    for (inputs, second_zone) in [
        (
            json!({"subnetSpecs": [{"type": "Unused", "size": 65536}, {"type": "Public"}]}),
            "public 10.0.128.0/20",
        ),
        (json!({}), "public 10.0.192.0/19, private 10.0.128.0/18"),
        (
            json!({"subnetSpecs": three}),
            "public 10.0.160.0/20, private 10.0.128.0/19, isolated 10.0.176.0/24",
        ),
        (
            json!({"subnetStrategy": "Auto", "subnetSpecs": three}),
            "public 10.0.160.0/19, private 10.0.192.0/19, isolated 10.0.128.0/19",
        ),
        (
            json!({"subnetStrategy": "Auto", "availabilityZoneCidrMask": 20, "subnetSpecs": [
                {"type": "Public", "size": 256}, {"type": "Private", "cidrMask": 22},
            ]}),
            "public 10.0.16.0/24, private 10.0.20.0/22",
        ),
        (
            json!({"subnetStrategy": "AutoMerge", "subnetSpecs": [
                {"type": "Isolated", "size": 16},
            ]}),
            "public 10.0.192.0/19, private 10.0.128.0/18, isolated 10.0.224.0/28",
        ),
        (
            json!({"subnetStrategy": "Exact", "subnetSpecs": [
                {"type": "Unused"}, {"type": "Public"},
            ]}),
            "public 10.0.192.0/18",
        ),
        (
            json!({"subnetStrategy": "Auto", "subnetSpecs": [
                {"type": "Private", "name": "db", "cidrBlocks": ["10.0.1.0/24", "10.0.7.0/25"]},
            ]}),
            "db 10.0.7.0/25",
        ),
        (
            json!({"subnetStrategy": "Auto", "ipv4IpamPoolId": "pool", "ipv4NetmaskLength": 16}),
            "public 10.9.192.0/19, private 10.9.128.0/18",
        ),
    ] {
        assert_eq!(blocks(inputs.clone()), second_zone, "{inputs}");
    }
}

#[test]
fn the_layout_output_names_its_gaps() {
    let specs = json!([{"type": "Public", "size": 256}, {"type": "Private", "cidrMask": 22}]);
    let inputs = json!({"subnetStrategy": "Auto", "subnetSpecs": specs});
    let layout = stack().build(VPC, "v", inputs).unwrap().outputs["subnetLayout"].to_masked_json();
    let rows = layout.as_array().unwrap().iter().map(|it| json!([it["type"], it["cidrMask"]]));
    let expected = json!([["Public", 24], ["Unused", 24], ["Unused", 23], ["Private", 22]]);
    assert_eq!(rows.collect::<Json>(), expected);
}

#[test]
fn an_unknown_or_secret_block_gives_subnets_whose_blocks_are_so_too() {
    for (block, shown) in [("?", "[unknown]"), ("!10.1.0.0/16", "[secret]")] {
        let stack = stack();
        assert!(!stack.build(VPC, "v", json!({"cidrBlock": block})).unwrap().veiled);
        assert_eq!(stack.inputs("Subnet::v-public-3")["cidrBlock"], shown);
    }
}

#[test]
fn ipv6_blocks_are_numbered_by_kind_and_then_by_zone() {
    let stack = stack();
    stack.build(VPC, "v", json!({"assignGeneratedIpv6CidrBlock": true})).unwrap();
    let block = |end| stack.inputs(end)["ipv6CidrBlock"].clone();
    let blocks = ["Subnet::v-public-2", "Subnet::v-private-2"].map(block);
    assert_eq!(blocks, ["2001:db8:0:ab01::/64", "2001:db8:0:ab04::/64"]);
}

#[test]
fn a_child_that_fails_does_not_take_its_siblings_with_it() {
    let mut stack = stack();
    stack.failing = "v-public-1";
    assert_eq!(stack.build(VPC, "v", json!({})).unwrap_err(), "a child failed");
    stack.child("RouteTableAssociation::v-private-3");
    assert!(!stack.tree().contains("NatGateway"));
}

#[test]
fn a_repository_s_rule_for_any_image_comes_last() {
    let stack = stack();
    let rules = json!([
        {"tagStatus": "any", "maximumAgeLimit": 30},
        {"tagStatus": "tagged", "tagPrefixList": ["v"], "maximumNumberOfImages": 5},
    ]);
    let built = stack.build(REPOSITORY, "Web", json!({"lifecyclePolicy": {"rules": rules}}));
    assert_eq!(built.unwrap().outputs["url"].as_str(), Some("ecr.example/web"));
    let inputs = stack.inputs("LifecyclePolicy::web");
    let policy: Json = serde_json::from_str(inputs["policy"].as_str().unwrap()).unwrap();
    let last = json!({
        "tagStatus": "any", "countType": "sinceImagePushed", "countNumber": 30, "countUnit": "days",
    });
    assert_eq!(
        (&policy["rules"][1]["selection"], &policy["rules"][1]["rulePriority"]),
        (&last, &json!(2))
    );

    stack.build(REPOSITORY, "Web", json!({"lifecyclePolicy": {"skip": true}})).unwrap();
    assert_eq!(stack.tree(), "Repository web\n");
}
