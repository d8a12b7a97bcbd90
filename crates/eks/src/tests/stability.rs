//! What keeps its recorded value, and for how long.

use super::*;

/// The versions of the add-ons, the subnets and the image that a cluster gets.
fn looked_up(stack: &Stack, inputs: Json) -> String {
    stack.build(CLUSTER, "c", inputs).unwrap();
    let (image, subnets) = (stack.inputs("c-launchTemplate"), stack.inputs("Group::c"));
    let image: Vec<_> = image["imageId"].as_str().unwrap().split('/').collect();
    let (proxy, subnet) = (stack.inputs("c-kube-proxy"), &subnets["vpcZoneIdentifiers"][0]);
    format!("{} {subnet} {}", proxy["addonVersion"], image[0]).replace('"', "")
}

#[test]
fn the_newest_stays_until_its_basis_changes_or_an_upgrade_is_asked_for() {
    let mut stack = stack();
    assert_eq!(looked_up(&stack, json!({})), "v1.33.0 private-0 ami-0");
    stack.day = 1;
    assert_eq!(looked_up(&stack, json!({})), "v1.33.0 private-0 ami-0");
    let calls = stack.books().calls.clone();
    assert!(calls.iter().all(|it| ["getRegion", "getPartition"].contains(&&**it)), "{calls:?}");
    assert_eq!(looked_up(&stack, json!({"instanceType": "m7g.large"})), "v1.33.0 private-0 ami-1");
    stack.day = 2;
    assert_eq!(looked_up(&stack, json!({"version": "1.34"})), "v1.34.2 private-0 ami-2");
    (stack.day, stack.library.upgrade) = (3, true);
    assert_eq!(looked_up(&stack, json!({"version": "1.34"})), "v1.34.3 private-0 ami-3");
}

#[test]
fn an_image_that_the_program_no_longer_names_gives_way_to_the_newest() {
    let stack = stack();
    assert!(looked_up(&stack, json!({"nodeAmiId": "ami-mine"})).ends_with("ami-mine"));
    assert!(looked_up(&stack, json!({})).ends_with("ami-0"));
}

#[test]
fn a_lookup_whose_child_failed_is_made_again() {
    let mut stack = stack();
    looked_up(&stack, json!({}));
    (stack.day, stack.failing) = (1, "c-launchTemplate");
    stack.build(CLUSTER, "c", json!({"version": "1.34"})).unwrap_err();
    stack.failing = "";
    assert_eq!(looked_up(&stack, json!({"version": "1.34"})), "v1.34.1 private-0 ami-1");
}

#[test]
fn migrated_values_stay_unless_the_first_update_changes_the_version() {
    for (version, after) in
        [("1.33", "v1.33.0 private-0 ami-0"), ("1.34", "v1.34.1 private-0 ami-1")]
    {
        let mut stack = stack();
        looked_up(&stack, json!({}));
        stack.books().memos.clear();
        stack.day = 1;
        assert_eq!(looked_up(&stack, json!({"version": version})), after);
    }
}

#[test]
fn zones_stay_when_the_region_gains_one() {
    let mut stack = stack();
    let zones = |stack: &Stack, count: usize| {
        stack.build(VPC, "v", json!({"numberOfAvailabilityZones": count})).unwrap();
        let zone = |at| stack.inputs(&format!("Subnet::v-public-{at}"))["availabilityZone"].clone();
        (1..=count).map(zone).collect::<Json>()
    };
    zones(&stack, 2);
    stack.day = 1;
    assert_eq!(zones(&stack, 2), json!(["us-west-2a", "us-west-2b"]));
    assert!(stack.books().calls.is_empty());
    assert_eq!(zones(&stack, 3), json!(["us-west-2a", "us-west-2b", "us-west-2-lax-1a"]));
}

#[test]
fn user_data_that_says_the_same_in_other_words_is_kept() {
    for (os, ours, theirs) in [
        ("AL2023", "cidr: 172.20.0.0/16", "cidr: >-\n      172.20.0.0/16"),
        ("AL2023", "a=1,b=2", "b=2,a=1"),
        ("AL2", "a=1,b=2", "b=2,a=1"),
        ("Bottlerocket", "\ncluster-name = \"c-eksCluster\"", "\n  cluster-name='c-eksCluster'"),
    ] {
        let stack = stack_with_cluster();
        let build = |b: &str| {
            let inputs = json!({"operatingSystem": os, "labels": {"a": "1", "b": b}});
            stack.build(OWN_NODES, "n", own(inputs)).unwrap();
            user_data(&stack)
        };
        assert!(build("2").contains(ours), "{os}");
        let recorded = build("2").replace(ours, theirs);
        stack.edit_record("n-launchTemplate", "userData", STANDARD.encode(&recorded));
        assert_eq!(build("2"), recorded);
        assert!(!build("3").contains(theirs));
    }
}

#[test]
fn an_older_trust_policy_is_kept_until_auto_mode_needs_more() {
    let stack = stack_with_cluster();
    let older = r#"{"Version":"2012-10-17","Statement":[{"Action":["sts:AssumeRole"],
        "Effect":"Allow","Principal":{"Service":["eks.amazonaws.com"]}}]}"#;
    stack.edit_record("c-eksRole-role", "assumeRolePolicy", older);
    for enabled in [false, true] {
        let inputs = json!({"authenticationMode": "API", "autoMode": {"enabled": enabled}});
        stack.build(CLUSTER, "c", in_vpc(inputs)).unwrap();
        assert_eq!(stack.inputs("c-eksRole-role")["assumeRolePolicy"] != older, enabled);
    }
}

#[test]
fn an_address_has_tags_only_where_the_program_s_awsx_gave_it_some() {
    for (version, has_tags) in [("1.0.6", false), ("2.3.0", false), ("2.22.0", true)] {
        let mut stack = stack();
        stack.sdk = Some(version.into());
        stack.build(VPC, "v", json!({})).unwrap();
        assert_eq!(stack.child("Eip::v-1").inputs.contains_key("tags"), has_tags);
    }
}
