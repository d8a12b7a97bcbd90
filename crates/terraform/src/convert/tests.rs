use plumb_core::{
    Map, Value,
    special::{Reference, ReferenceId},
};
use serde_json::json;

use super::*;
use crate::testing::{brief, datum, map, schema, schema_in};

#[test]
fn inputs_take_terraform_s_names_shapes_and_types() {
    for (key, inputs, expected) in [
        (
            "eks:Cluster",
            json!({"vpcConfig": {"subnetIds": ["a", "a", null, "?"]}, "version": 1.34}),
            json!({"vpc_config": [{"subnet_ids": ["a", "?"]}], "version": "1.34"}),
        ),
        (
            "lb:TargetGroup",
            json!({"deregistrationDelay": 30, "port": "80", "tags": {"a_b": true, "c": null}}),
            json!({"deregistration_delay": "30", "port": 80, "tags": {"a_b": "true"}}),
        ),
        (
            "route53:Record",
            json!({"aliases": [{"zoneId": "!z", "__defaults": []}], "records": "?"}),
            json!({"alias": [{"zone_id": "z"}], "records": "?"}),
        ),
        (
            "iam:Policy",
            json!({"policy": {"Version": "1", "Statement": [{"Sid": null, "Max": 2}]}}),
            json!({"policy": r#"{"Statement":[{"Max":2}],"Version":"1"}"#}),
        ),
        (
            "iam:Policy",
            json!({"policy": {"Statement": [{"Resource": "?"}]}}),
            json!({"policy": "?"}),
        ),
        ("cloudwatch:MetricAlarm", json!({"name": "a"}), json!({"alarm_name": "a"})),
    ] {
        assert_eq!(brief(&datum(&schema(key), inputs)), expected);
    }
}

#[test]
fn a_resource_stands_for_its_id() {
    let urn = "urn:pulumi:dev::app::aws:iam/role:Role::a".parse().unwrap();
    let role = Reference { urn, id: ReferenceId::Known("a-1".into()), version: None };
    let inputs = Map::from([("role".into(), Value::Reference(role.into()))]);
    let converted = config(&schema("iam:RolePolicyAttachment"), &inputs).unwrap();
    assert_eq!(brief(&converted), json!({"role": "a-1"}));
}

#[test]
fn what_does_not_fit_is_refused_by_its_path_and_without_its_value() {
    for (inputs, message) in [
        (
            json!({"vpcConfig": {"egressMode": "a"}}),
            "`vpcConfig.egressMode` of `aws:eks:Cluster` is not in Terraform's aws provider 6.46.0",
        ),
        (
            json!({"defaultAddonsToRemoves": ["coredns"]}),
            "`defaultAddonsToRemoves` of `aws:eks:Cluster` is not in Terraform's aws provider 6.46.0",
        ),
        (json!({"vpcConfig": {"subnetIds": [["!a"]]}}), "`vpcConfig.subnetIds[0]` must be text"),
        (json!({"deletionProtection": "!maybe"}), "`deletionProtection` must be true or false"),
        (json!({"vpcConfig": "!a"}), "`vpcConfig` must be an object"),
    ] {
        assert_eq!(config(&schema("eks:Cluster"), &map(inputs)).unwrap_err().message, message);
    }
}

#[test]
fn older_sdks_properties_reach_their_counterparts() {
    for (key, inputs, expected) in [
        ("ec2:Eip", json!({"vpc": true}), json!({"domain": "vpc"})),
        ("ec2:Eip", json!({"vpc": false}), json!({})),
        ("rds:Instance", json!({"name": "shop"}), json!({"db_name": "shop"})),
        ("ec2:LaunchTemplate", json!({"elasticGpuSpecifications": []}), json!({})),
        ("batch:ComputeEnvironment", json!({"computeEnvironmentName": "a"}), json!({"name": "a"})),
        (
            "ec2:Instance",
            json!({"cpuCoreCount": 2, "cpuThreadsPerCore": 1}),
            json!({"cpu_options": [{"core_count": 2, "threads_per_core": 1}]}),
        ),
        (
            "eks:Addon",
            json!({"resolveConflicts": "PRESERVE"}),
            json!({"resolve_conflicts_on_create": "NONE", "resolve_conflicts_on_update": "PRESERVE"}),
        ),
        (
            "s3:Bucket",
            json!({"loggings": [{"targetBucket": "a"}], "website": {"routingRules": [{"a": 1}]}}),
            json!({"logging": [{"target_bucket": "a"}], "website": [{"routing_rules": r#"[{"a":1}]"#}]}),
        ),
    ] {
        assert_eq!(brief(&datum(&schema_in(6, key), inputs)), expected);
    }
    let secret = map(json!({"name": "!shop"}));
    let moved = crate::legacy::modernise("aws_db_instance", &secret, false).unwrap();
    assert_eq!(*moved, map(json!({"dbName": "!shop"})));
    let both = map(json!({"name": "a", "dbName": "b"}));
    let refusal = config(&schema_in(6, "rds:Instance"), &both).unwrap_err();
    assert_eq!(refusal.message, "`name` and `dbName` are both set");
}

#[test]
fn outputs_have_the_names_and_shapes_of_the_program_s_sdk() {
    let shown = |sdk, key, properties, name: &str| {
        let schema = schema_in(sdk, key);
        outputs(&schema, &datum(&schema, properties))[name].to_masked_json()
    };
    let (logging, target) = (json!({"logging": {"targetBucket": "a"}}), json!("a"));
    assert_eq!(shown(7, "s3:Bucket", logging.clone(), "logging")["targetBucket"], target);
    assert_eq!(shown(6, "s3:Bucket", logging, "loggings")[0]["targetBucket"], target);
    let authority = json!({"certificateAuthority": [{"data": "a"}]});
    assert_eq!(shown(7, "eks:Cluster", authority, "certificateAuthority"), json!({"data": "a"}));
    assert_eq!(shown(7, "eks:Cluster", json!({}), "accessConfig"), json!(null));
    let delay = json!({"deregistrationDelay": "30"});
    assert_eq!(shown(7, "lb:TargetGroup", delay, "deregistrationDelay"), 30);
    assert_eq!(shown(7, "rds:Instance", json!({"password": "a"}), "password"), "[secret]");
}

#[test]
fn sensitive_and_write_only_inputs_become_secret_at_any_depth() {
    let hidden = |key, inputs| {
        let mut inputs = map(inputs);
        hide_sensitive(schema(key).root.fields(), &mut inputs);
        inputs
    };
    let database = hidden("rds:Instance", json!({"passwordWo": "a", "username": "b"}));
    assert_eq!(database, map(json!({"passwordWo": "!a", "username": "b"})));
    let broker = hidden("mq:Broker", json!({"users": [{"password": "a", "username": "b"}]}));
    assert_eq!(broker, map(json!({"users": [{"password": "!a", "username": "b"}]})));
}

#[test]
fn a_state_is_rebuilt_from_as_much_of_the_outputs_as_fits() {
    let recorded = json!({
        "cidrBlock": "10.0.0.0/16", "enableClassiclink": true, "tags": {}, "enableDnsSupport": [],
        "__meta": "{}",
    });
    let rebuilt = state(&schema("ec2:Vpc"), &map(recorded));
    assert_eq!(brief(&rebuilt), json!({"cidr_block": "10.0.0.0/16"}));
    assert_eq!(rebuilt.get("tags").to_json(), json!({}));
}

#[test]
fn an_import_is_declared_by_the_inputs_that_say_something() {
    let schema = schema("iam:Role");
    let found =
        json!({"id": "a", "arn": "b", "name": "a", "namePrefix": "", "tagsAll": {"c": "d"}});
    assert_eq!(declaration(&schema, &datum(&schema, found)), map(json!({"name": "a"})));
}
