//! AWS objects that have the name of a record's object, and are not its own, or not its alone.

use serde_json::json;

use super::{project, step, writes_of};

#[test]
fn a_namesake_is_neither_overwritten_nor_deleted_and_a_renamed_resource_keeps_its_object() {
    let mut project = project(
        "tf-custody",
        r#"
        role = aws.iam.Role("app", name="app", assume_role_policy=TRUST)
        name = "old" if STEP == 1 else "new"
        aws.iam.RolePolicy(name, name="read", role=role.name, policy=READ)
        aws.iam.RolePolicyAttachment(name, role=role.name, policy_arn="arn:aws:iam::aws:policy/ReadOnlyAccess")
        if STEP == 3:
            aws.sns.Topic("alerts", name="alerts")"#,
    );
    let own = project.use_aws("700000000021");
    project.plumb("up -f").ok();
    step(&project, 2);
    assert_eq!(writes_of(&project, "up -f"), ["iam AttachRolePolicy", "iam PutRolePolicy"]);

    own.call("sns", "create_topic", json!({"Name": "alerts"}));
    step(&project, 3);
    project.plumb("up -f").fails(&["alerts` exists already", "`import`"]);

    let other = project.use_aws("700000000022");
    other.call("iam", "create_role", json!({"RoleName": "app", "AssumeRolePolicyDocument": "{}"}));
    for command in ["destroy -f --continue-on-error", "refresh -y"] {
        project.plumb(command).fails(&["account 700000000021", "logs in to 700000000022"]);
    }
    assert_eq!(project.aws_writes(), [""; 0]);

    project.use_aws("700000000021");
    let deleted = ["iam DeleteRole", "iam DeleteRolePolicy", "iam DetachRolePolicy"];
    assert_eq!(writes_of(&project, "destroy -f"), deleted);
}

#[test]
fn another_region_moves_only_what_follows_it_and_can_be_taken_back() {
    let mut project = project(
        "tf-region",
        r#"
        aws.iam.Role("global", name="global", assume_role_policy=TRUST)
        aws.cloudwatch.LogGroup("pinned", name="pinned", region="eu-west-1")
        aws.cloudwatch.LogGroup("moving", name="moving")"#,
    );
    let aws = project.use_aws("700000000023");
    let up_in = |region| {
        project.plumb(&format!("config set aws:region {region}")).ok();
        writes_of(&project, "up -f")
    };
    up_in("us-west-2");
    for (region, expected) in [("us-east-2", [0, 1]), ("us-west-2", [1, 0])] {
        assert_eq!(up_in(region), ["logs CreateLogGroup", "logs DeleteLogGroup"]);
        let count = "give([len(client('logs', it).describe_log_groups()['logGroups']) for it in ['us-west-2', 'us-east-2']])";
        assert_eq!(aws.boto3(count), json!(expected));
    }
}
