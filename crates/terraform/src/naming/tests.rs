use serde_json::{Value as Json, json};

use super::*;
use crate::testing::{map, schema};

fn urn(name: &str) -> Urn {
    format!("urn:pulumi:dev::app::aws:a/b:C::{name}").parse().unwrap()
}

/// The inputs with their name, in which `#` stands for what was drawn.
fn named(key: &str, inputs: Json, prior: Option<Json>) -> Json {
    let (schema, urn, mut inputs, prior) = (schema(key), urn("Web"), map(inputs), prior.map(map));
    Naming::of(&schema).unwrap().complete(&mut inputs, prior.as_ref(), false, (&urn, 1)).unwrap();
    let text = Value::Object(inputs).to_masked_json().to_string();
    serde_json::from_str(&text.replace(&suffix(&urn, 1), "#")).unwrap()
}

#[test]
fn each_type_s_name_has_its_place_and_style() {
    for (key, inputs, property, expected) in [
        ("iam:Role", json!({}), "name", "Web-#"),
        ("s3:Bucket", json!({}), "bucket", "web-#"),
        ("s3:BucketObjectv2", json!({}), "key", "Web"),
        ("rds:Instance", json!({}), "identifier", "web#"),
        ("kms:Alias", json!({}), "name", "alias/Web-#"),
        ("sqs:Queue", json!({"fifoQueue": true}), "name", "Web-#.fifo"),
        ("lambda:Function", json!({}), "name", "Web-#"),
        ("eks:NodeGroup", json!({}), "nodeGroupName", "Web-#"),
    ] {
        let inputs = named(key, inputs, None);
        assert_eq!((&inputs[property], &inputs[DEFAULTS]), (&json!(expected), &json!([property])));
    }
    assert!(Naming::of(&schema("route53:Record")).is_none());
    assert!(Naming::of(&schema("ec2:Vpc")).is_none());
}

#[test]
fn a_name_is_kept_unless_the_program_had_chosen_it() {
    for (inputs, prior, expected) in [
        (json!({}), json!({"name": "old", DEFAULTS: ["path", "name"]}), json!("old")),
        (json!({}), json!({"name": "imported"}), json!("imported")),
        (json!({}), json!({"name": "chosen", DEFAULTS: []}), json!("Web-#")),
        (json!({}), json!({"namePrefix": "a"}), json!("Web-#")),
        (json!({}), json!({DEFAULTS: []}), json!(null)),
        (json!({"name": "new"}), json!({"name": "old", DEFAULTS: ["name"]}), json!("new")),
        (json!({"namePrefix": "a"}), json!({"name": "old", DEFAULTS: ["name"]}), json!(null)),
    ] {
        assert_eq!(named("iam:Role", inputs, Some(prior))["name"], expected);
    }
}

#[test]
fn a_name_that_is_too_long_is_refused_and_not_cut() {
    let (schema, urn) = (schema("iam:Role"), urn(&"a".repeat(57)));
    let refusal = Naming::of(&schema).unwrap().complete(&mut Map::new(), None, false, (&urn, 1));
    assert!(refusal.unwrap_err().message.ends_with("is over 64 characters long"));
}

#[test]
fn inline_policies_get_distinct_names_that_last() {
    let given = map(json!({"inlinePolicies": [{"policy": "a"}, {"policy": "b"}, {}]}));
    let (mut first, mut second) = (given.clone(), given);
    complete_policies(&mut first, None, (&urn("a"), 1));
    complete_policies(&mut second, Some(&first), (&urn("a"), 9));
    assert_eq!(first, second);
    let policies = first["inlinePolicies"].to_masked_json();
    assert!(policies[1]["name"].is_string() && policies[0]["name"] != policies[1]["name"]);
    assert_eq!(policies[2], json!({}));
}

#[test]
fn what_cannot_exist_twice_is_deleted_first() {
    for (key, inputs, expected) in [
        ("iam:Role", json!({"name": "a", DEFAULTS: []}), true),
        ("iam:Role", json!({"name": "a", DEFAULTS: ["name"]}), false),
        ("iam:RolePolicyAttachment", json!({}), true),
        ("ec2:Vpc", json!({}), false),
    ] {
        assert_eq!(deletes_first(&schema(key), &map(inputs)), expected, "{key}");
    }
}
