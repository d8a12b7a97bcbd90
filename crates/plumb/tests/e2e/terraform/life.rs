//! Resources from their creation to their deletion.

use serde_json::json;

use super::{assert_no_writes, project, step, writes_of};
use crate::support::{Project, aws::emulator};

#[test]
fn aws_resources_are_created_left_alone_refreshed_updated_replaced_and_deleted() {
    let project = project(
        "tf-life",
        r#"
        vpc = aws.ec2.Vpc("vpc", cidr_block=f"10.{STEP}.0.0/16",
            opts=ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="1m")))
        group = aws.ec2.SecurityGroup("web", vpc_id=vpc.id)
        aws.vpc.SecurityGroupIngressRule("http", security_group_id=group.id, ip_protocol="tcp",
            from_port=80, to_port=80, cidr_ipv4="10.0.0.0/8")
        role = aws.iam.Role("role", assume_role_policy=TRUST, description=f"step {STEP}")
        aws.iam.Role("fixed", name=f"{NAME}-fixed", assume_role_policy=TRUST, path=f"/{STEP}/")
        IGNORED = [] if os.path.exists("heed") else ["maxSessionDuration"]
        tuned = aws.iam.Role("tuned", assume_role_policy=TRUST, max_session_duration=3600,
            tags={"step": str(STEP)}, opts=ResourceOptions(ignore_changes=IGNORED))
        bucket = aws.s3.Bucket("Files")
        aws.s3.BucketObjectv2("page", bucket=bucket.id, source=pulumi.StringAsset(f"page {STEP}"))
        pulumi.export("all", {"vpc": vpc.id, "group": group.name, "role": role.name,
            "tuned": tuned.name, "bucket": bucket.bucket, "tags": vpc.tags_all})"#,
    );
    project.write("Pulumi.dev.yaml", "config:\n  aws:defaultTags: {tags: {team: web}}\n");
    project.plumb("up --sandbox -y").says(&["9 created", "`customTimeouts.create` has no effect"]);
    let (aws, first) = (emulator(), project.outputs()["all"].clone());
    assert_eq!(first["tags"], json!({"team": "web"}));
    assert!(first["bucket"].as_str().unwrap().starts_with("files-"), "{first}");

    let requests = project.aws_requests().len();
    project.plumb("up --sandbox -y --expect-no-changes").ok();
    assert_eq!(project.aws_requests().len(), requests);

    aws.call("iam", "update_role", json!({"RoleName": first["role"], "Description": "by hand"}));
    project.plumb("refresh --sandbox -y --diff").says(&[r#"description: "step 1" => "by hand""#]);
    assert_eq!(writes_of(&project, "up --sandbox -f"), ["iam UpdateRoleDescription"]);

    aws.call("iam", "update_role", json!({"RoleName": first["tuned"], "MaxSessionDuration": 7200}));
    step(&project, 2);
    project.plumb("up --sandbox -y --diff").says(&[
        "`cidrBlock` cannot be changed in place",
        r#"description: "step 1" => "step 2""#,
        "3 updated, 4 replaced",
    ]);
    let second = project.outputs()["all"].clone();
    assert_eq!(second["role"], first["role"]);
    assert!(second["vpc"] != first["vpc"] && second["group"] != first["group"]);
    let seen = aws.boto3(&format!(
        "give([client('s3').get_object(Bucket={}, Key='page')['Body'].read().decode(), \
         client('iam').get_role(RoleName={})['Role']['MaxSessionDuration'], \
         client('iam').get_role(RoleName='tf-life-fixed')['Role']['Path']])",
        first["bucket"], first["tuned"]
    ));
    assert_eq!(seen, json!(["page 2", 7200, "/2/"]));

    project.write("heed", "");
    assert_eq!(writes_of(&project, "up --sandbox -f"), ["iam UpdateRole"]);

    project.destroy().says(&["9 deleted"]);
    let gone = aws.call("iam", "get_role", json!({"RoleName": first["role"]}));
    assert_eq!(gone["Error"]["Code"], "NoSuchEntity");
}

#[test]
fn secrets_reach_aws_and_neither_the_output_nor_the_state() {
    let project = project(
        "tf-secrets",
        r#"
        import pulumi_random as random, pulumi_tls as tls
        kept = random.RandomPassword("kept", length=14, opts=ResourceOptions(import_="correct-horse1"))
        drawn = random.RandomPassword("drawn", length=20, special=False)
        key = tls.PrivateKey("key", algorithm="ECDSA")
        cert = tls.SelfSignedCert("cert", private_key_pem=key.private_key_pem, allowed_uses=[],
            validity_period_hours=1, subject={"common_name": "web"})
        aws.ssm.Parameter("plain", name=f"/{NAME}/plain", type="SecureString", value=f"hunter-{STEP}",
            tags={"owner": pulumi.Output.secret(f"tagged-{STEP}")})
        aws.ssm.Parameter("once", name=f"/{NAME}/once", type="SecureString",
            value_wo=drawn.result, value_wo_version=1)
        pulumi.export("drawn", drawn.result)
        pulumi.export("id", random.RandomId("id", byte_length=4).hex)
        pulumi.export("subject", cert.subject.common_name)"#,
    );
    let mut shown = project.plumb("up --sandbox -y --diff").says(&["drawn: [secret]"]);
    let outputs = project.outputs();
    assert_eq!((outputs["id"].as_str().unwrap().len(), &outputs["subject"]), (8, &json!("web")));
    let asked = json!({"Name": "/tf-secrets/once", "WithDecryption": true});
    assert_eq!(
        emulator().call("ssm", "get_parameter", asked)["Parameter"]["Value"],
        outputs["drawn"]
    );

    step(&project, 2);
    shown += &project.plumb("up --sandbox -y --diff").says(&["value: [secret]", "1 updated"]);
    shown += &project.plumb("refresh --sandbox -y --diff").ok();
    assert_no_writes(&project, "up --sandbox -f --expect-no-changes");
    shown += &project.stored();
    for secret in ["hunter-", "tagged-", "PRIVATE KEY", outputs["drawn"].as_str().unwrap()] {
        assert!(!shown.contains(secret), "`{secret}` is in:\n{shown}");
    }
}

#[test]
fn an_object_that_exists_is_imported_or_only_read() {
    let project = project(
        "tf-import",
        r#"
        aws.iam.User("taken", name=f"{NAME}-taken", opts=ResourceOptions(import_=f"{NAME}-taken"))
        pulumi.export("read", aws.iam.User.get("read", f"{NAME}-read").path)
        pulumi.export("found", aws.iam.get_user(user_name=f"{NAME}-read").path)
        try:
            aws.iam.get_user(user_name="nobody")
        except Exception as error:
            pulumi.export("missing", "IAM User" in str(error))"#,
    );
    emulator().boto3(
        "client('iam').create_user(UserName='tf-import-taken')\n\
         client('iam').create_user(UserName='tf-import-read', Path='/read/')",
    );
    assert_no_writes(&project, "up --sandbox -y");
    assert_eq!(project.outputs(), json!({"read": "/read/", "found": "/read/", "missing": true}));
    assert_eq!(writes_of(&project, "destroy --sandbox -f"), ["iam DeleteUser"]);
}

#[test]
fn a_provider_whose_settings_are_not_known_yet_is_previewed_and_then_used() {
    let project = Project::aws_node("tf-typescript");
    project.write(
        "index.ts",
        r#"import * as aws from "@pulumi/aws";
        const allow = (more: object): aws.iam.PolicyDocument =>
            ({ Version: "2012-10-17", Statement: [{ Effect: "Allow", ...more }] });
        const role = new aws.iam.Role("deployer", {
            assumeRolePolicy: allow({ Action: "sts:AssumeRole", Principal: { AWS: "*" } }),
        });
        new aws.iam.RolePolicy("all", { role, policy: allow({ Action: "*", Resource: "*" }) });
        const provider = new aws.Provider("west", {
            region: "eu-west-1", assumeRoles: [{ roleArn: role.arn }], defaultTags: { tags: { a: "b" } },
        });
        const images = new aws.ecr.Repository("images", {}, { provider });
        export const caller = aws.getCallerIdentityOutput({}, { provider }).arn;
        export const arn = images.arn;
        export const tags = images.tagsAll;"#,
    );
    project.plumb("up --sandbox -y").says(&["Plan: 5 to create", "5 created"]);
    let outputs = project.outputs();
    assert!(outputs["caller"].as_str().unwrap().contains(":assumed-role/deployer-"), "{outputs}");
    assert!(outputs["arn"].as_str().unwrap().starts_with("arn:aws:ecr:eu-west-1:"), "{outputs}");
    assert_eq!(outputs["tags"], json!({"a": "b"}));
    assert_no_writes(&project, "up --sandbox -f --expect-no-changes");
    project.destroy().says(&["5 deleted"]);
}
