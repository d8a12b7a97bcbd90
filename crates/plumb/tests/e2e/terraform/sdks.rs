//! SDKs that are older or newer than the pinned provider, and the choice of Pulumi's own plugin.

use std::{path::Path, process::Command};

use serde_json::json;

use super::{assert_no_writes, project};
use crate::support::Project;

#[test]
fn a_program_on_sdk_6_runs_with_that_version_s_properties() {
    let sdk = Path::new(env!("CARGO_TARGET_TMPDIR")).join("aws-6");
    if !sdk.join("pulumi_aws").exists() {
        let pip = ["-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target"];
        let status = Command::new("python3").args(pip).arg(&sdk).arg("pulumi-aws==6.83.4").status();
        assert!(status.unwrap().success());
    }
    let mut project = project(
        "tf-six",
        r#"
        logs = aws.s3.BucketV2("logs")
        site = aws.s3.Bucket("site", acl="private", versioning={"enabled": True})
        pulumi.export("shapes", [site.versioning.enabled, logs.versionings[0].enabled])
        pulumi.export("address", aws.ec2.Eip("address", vpc=True).vpc)"#,
    );
    project.set_env("PYTHONPATH", sdk);
    project.up().says(&["4 created"]);
    assert_eq!(project.outputs(), json!({"shapes": [true, false], "address": true}));
    assert!(project.snapshot().contains("default_6_83_4"));
    assert_no_writes(&project, "up --sandbox -f --refresh");
}

#[test]
fn what_the_provider_lacks_or_rejects_is_an_error_in_pulumi_s_names() {
    let project = project(
        "tf-refusals",
        r#"
        pulumi.CustomResource("aws:novel/thing:Thing", "type")
        pulumi.CustomResource("aws:iam/user:User", "property", {"novelty": 1})
        aws.iam.Role("invalid", assume_role_policy=TRUST, max_session_duration=1)
        typo = pulumi.ProviderResource("aws", "typo", {"regoin": "a"})
        aws.iam.User("setting", opts=ResourceOptions(provider=typo))
        odd = aws.Provider("odd", assume_roles=[{"role_arn": "no-arn"}])
        aws.iam.User("rejected", opts=ResourceOptions(provider=odd))"#,
    );
    project.plumb("up --sandbox -f --continue-on-error").fails(&[
        "`aws:novel/thing:Thing` is not in Terraform's aws provider 6.46.0",
        "`novelty` of `aws:iam/user:User` is not in Terraform's aws provider 6.46.0",
        "`maxSessionDuration`: ",
        "the setting `regoin` is not in",
        "`assumeRoles[0].roleArn`: ",
        "plumb:stockPlugins[0]",
    ]);
    assert_eq!(project.aws_writes(), [""; 0]);
}

#[test]
fn a_setting_chooses_the_stock_plugin_but_not_for_kubernetes_or_a_rehearsal_of_aws() {
    let program = r#"pulumi.CustomResource("random:index/randomPet:RandomPet", "a")
pulumi.CustomResource("aws:iam/user:User", "b")"#;
    let project = Project::python("tf-stock", program);
    let choose = |list: &str| {
        let config =
            format!("config:\n  plumb:stockPlugins: {list}\n  plumb:sandboxPlugins: [aws]\n");
        project.write("Pulumi.dev.yaml", &config);
        project.plumb("up --sandbox -f --continue-on-error")
    };
    choose("[random, aws]").fails(&["plugin install resource random", "cannot be rehearsed"]);
    choose("[kubernetes]").fails(&["`kubernetes` in `plumb:stockPlugins` is not supported"]);
}
