//! Records that Pulumi's own plugins have written. They follow the source of its bridge.

use serde_json::{Value as Json, json};

use super::{assert_no_writes, project, step, writes_of};
use crate::support::Project;

const VERSIONS: [&str; 3] = ["5.43.0", "6.83.4", "7.31.0"];

/// The same resources as each major version of the SDK sends them.
const PROGRAM: &str = r#"
    for version in ["5.43.0", "6.83.4", "7.31.0"]:
        major, opts = version[0], ResourceOptions(version=version)
        def declare(token, name, **inputs):
            pulumi.CustomResource(f"aws:{token}", f"{name}{major}", inputs, opts)
        declare("ec2/vpc:Vpc", "vpc", cidrBlock=f"10.{major}.0.0/16", tags={"Name": "main"})
        declare("iam/role:Role", "role", assumeRolePolicy=TRUST, tags={"Name": "main"},
            **({"description": "new"} if STEP == 2 and major == "6" else {}))
        declare("ec2/eip:Eip", "address", **({"domain": "vpc"} if major == "7" else {"vpc": True}))
        declare("ec2/launchTemplate:LaunchTemplate", "nodes", instanceType="t3.medium",
            tags={"Name": "main"}, metadataOptions={"httpTokens": "required"},
            blockDeviceMappings=[{"deviceName": "/dev/xvda", "ebs": {"volumeSize": 20}}])
    pulumi.CustomResource("random:index/randomString:RandomString", "word", {"length": 4})"#;

/// Makes the objects, and gives their ids by major version.
const OBJECTS: &str = r#"
    ec2, ids = client("ec2"), {}
    trust = json.dumps({"Version": "2012-10-17", "Statement": [
        {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "eks.amazonaws.com"}}]})
    team = [{"Key": "team", "Value": "web"}]
    tags = [*team, {"Key": "Name", "Value": "main"}]
    def tagged(kind, tags=tags):
        return {"TagSpecifications": [{"ResourceType": kind, "Tags": tags}]}
    for major in "567":
        client("iam").create_role(RoleName=f"role{major}-1a2b3c4", AssumeRolePolicyDocument=trust, Tags=tags)
        data = {"InstanceType": "t3.medium", "MetadataOptions": {"HttpTokens": "required"},
            "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 20}}]}
        ids[major] = {
            "trust": trust,
            "vpc": ec2.create_vpc(CidrBlock=f"10.{major}.0.0/16", **tagged("vpc"))["Vpc"]["VpcId"],
            "address": ec2.allocate_address(Domain="vpc", **tagged("elastic-ip", team))["AllocationId"],
            "nodes": ec2.create_launch_template(LaunchTemplateName=f"nodes{major}-1a2b3c4",
                LaunchTemplateData=data)["LaunchTemplate"]["LaunchTemplateId"],
        }
        ec2.create_tags(Resources=[ids[major]["nodes"]], Tags=tags)
    give(ids)"#;

fn urn(rest: &str) -> String {
    format!("urn:pulumi:dev::tf-takeover::{rest}")
}

fn provider(package: &str, name: &str, inputs: Json) -> Json {
    let urn = urn(&format!("pulumi:providers:{package}::{name}"));
    json!({"urn": urn, "custom": true, "id": "p", "inputs": inputs})
}

/// The outputs are the inputs, and `more`.
fn resource(provider: &Json, rest: &str, id: &Json, inputs: Json, more: Json) -> Json {
    let mut outputs = inputs.as_object().unwrap().clone();
    outputs.remove("__defaults");
    outputs.extend(more.as_object().unwrap().clone());
    json!({
        "urn": urn(rest), "custom": true, "id": id, "inputs": inputs, "outputs": outputs,
        "provider": format!("{}::p", provider["urn"].as_str().unwrap()),
    })
}

fn recorded_by(version: &str, ids: &Json) -> Vec<Json> {
    let (major, all) = (&version[..1], json!({"Name": "main", "team": "web"}));
    let (ids, drawn) = (&ids[major], |name| json!(format!("{name}{major}-1a2b3c4")));
    let settings = json!({
        "version": version, "region": "us-east-1", "defaultTags": r#"{"tags":{"team":"web"}}"#,
        "skipRegionValidation": "true",
    });
    let aws = provider("aws", &format!("default_{}", version.replace('.', "_")), settings);
    // SDK 6 merges the default tags into a resource's own.
    let tags = if major == "6" { all.clone() } else { json!({"Name": "main"}) };
    let of = |rest: &str, id, inputs, more| {
        resource(&aws, &format!("aws:{rest}{major}"), id, inputs, more)
    };
    let address = if major == "7" { json!({"domain": "vpc"}) } else { json!({"vpc": true}) };
    let disks = json!([{"__defaults": [], "deviceName": "/dev/xvda", "ebs": {"volumeSize": 20}}]);
    let role = drawn("role");
    vec![
        aws.clone(),
        of(
            "ec2/vpc:Vpc::vpc",
            &ids["vpc"],
            json!({
                "__defaults": ["enableDnsSupport", "instanceTenancy"], "enableDnsSupport": true,
                "instanceTenancy": "default", "cidrBlock": format!("10.{major}.0.0/16"), "tags": tags,
            }),
            json!({"__meta": r#"{"schema_version":"1"}"#, "enableClassiclink": false, "tagsAll": all}),
        ),
        of(
            "iam/role:Role::role",
            &role,
            json!({
                "__defaults": ["forceDetachPolicies", "name", "path"], "forceDetachPolicies": false,
                "name": role, "path": "/", "assumeRolePolicy": ids["trust"], "tags": tags,
            }),
            json!({"inlinePolicies": [{"name": "", "policy": ""}], "tagsAll": all, "description": ""}),
        ),
        of(
            "ec2/eip:Eip::address",
            &ids["address"],
            address,
            json!({"domain": "vpc", "tags": null}),
        ),
        of(
            "ec2/launchTemplate:LaunchTemplate::nodes",
            &ids["nodes"],
            json!({
                "__defaults": ["name"], "name": drawn("nodes"), "instanceType": "t3.medium", "tags": tags,
                "metadataOptions": {"__defaults": [], "httpTokens": "required"}, "blockDeviceMappings": disks,
            }),
            json!({
                "latestVersion": 1, "defaultVersion": 1, "tagsAll": all, "placement": null,
                "elasticGpuSpecifications": [], "securityGroupNames": [], "userData": "",
            }),
        ),
    ]
}

fn migrate(project: &Project, resources: &[Json]) -> crate::support::Outcome {
    let state = json!({"version": 3, "deployment": {"resources": resources}});
    project.write("state.json", &state.to_string());
    project.plumb("migrate dev --file state.json -y")
}

#[test]
fn records_of_sdk_5_6_and_7_are_taken_over_without_a_write_or_refused_at_the_migration() {
    let mut project = project("tf-takeover", PROGRAM);
    let config = "config:\n  aws:region: us-east-1\n  aws:defaultTags: {tags: {team: web}}\n";
    project.write("Pulumi.dev.yaml", config);
    let ids = project.use_aws("700000000003").boto3(OBJECTS);
    let mut resources = VERSIONS.map(|version| recorded_by(version, &ids)).concat();
    let random = provider("random", "default", json!({}));
    let flags = json!({
        "result": "word", "lower": true, "upper": true, "special": true, "number": true,
        "minLower": 0, "minUpper": 0, "minSpecial": 0, "minNumeric": 0,
        "__meta": r#"{"schema_version":"1"}"#,
    });
    let token = "random:index/randomString:RandomString::word";
    resources.extend([
        random.clone(),
        resource(&random, token, &json!("word"), json!({"length": 4}), flags),
    ]);

    let stack =
        resource(&resources[0], "aws:opsworks/stack:Stack::old", &json!("a"), json!({}), json!({}));
    migrate(&project, &[resources.clone(), vec![stack]].concat()).fails(&[
        "aws:opsworks/stack:Stack::old: `aws:opsworks/stack:Stack` is not in Terraform's aws provider",
        "plumb:stockPlugins[0]",
        "Nothing was changed",
    ]);
    migrate(&project, &resources).says(&["13 unchanged"]);
    assert_no_writes(&project, "up -f");

    // This is what Pulumi would keep of plumb's records.
    let mut exported = project.plumb("stack export --show-secrets").json();
    for resource in exported["deployment"]["resources"].as_array_mut().unwrap() {
        resource.as_object_mut().unwrap().remove("plumb");
    }
    project.write("state.json", &exported.to_string());
    project.plumb("stack import --file state.json").ok();
    step(&project, 2);
    assert_eq!(writes_of(&project, "up -f"), ["iam UpdateRoleDescription"]);
}
