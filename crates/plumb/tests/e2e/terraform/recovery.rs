//! Creations that are cut short, or fail halfway.

use rustix::process::Signal;
use serde_json::json;

use super::{
    assert_no_writes, project,
    snag::{Fault, Snag},
    step, writes_of,
};
use crate::support::{Project, aws::Aws, setting, skip};

/// Gives the project an account of its own, which it reaches through a [`Snag`].
fn snagged(project: &mut Project, account: &str) -> (Aws, Snag) {
    let aws = project.use_aws(account);
    let snag = Snag::before(aws.endpoint());
    project.set_env("AWS_ENDPOINT_URL", &snag.endpoint);
    let config = format!("aws:httpProxy: {}\n  aws:s3UsePathStyle: true", snag.endpoint);
    project.write("Pulumi.dev.yaml", &format!("config:\n  {config}\n"));
    (aws, snag)
}

#[test]
fn after_a_kill_an_object_is_found_by_its_name_or_reported_and_never_wrongly_claimed() {
    let mut project = project(
        "tf-kill",
        r#"
        aws.iam.Role("drawn", assume_role_policy=TRUST)
        aws.iam.Role("chosen", name="chosen", assume_role_policy=TRUST)
        aws.iam.Policy("policy", policy=READ, path="/team/")
        aws.iam.RolePolicyAttachment("attached", role="theirs",
            policy_arn="arn:aws:iam::aws:policy/AmazonEKSClusterPolicy")
        aws.ecr.Repository("images", force_delete=True)
        aws.cloudwatch.LogGroup("logs", name="logs", region="eu-west-1")
        aws.s3.Bucket("bucket", bucket="tf-kill-bucket")
        if STEP == 1:
            aws.iam.Role("theirs", name="theirs", assume_role_policy=TRUST)
            aws.ec2.Vpc("network", cidr_block="10.7.0.0/16", tags={"Name": "network"})"#,
    );
    let (aws, snag) = snagged(&mut project, "700000000001");
    aws.call("iam", "create_role", json!({"RoleName": "theirs", "AssumeRolePolicyDocument": "{}"}));
    kill_during(&project, &snag, &["Action=Create", "Action=Attach", ".Create", "PUT /tf-kill"], 9);

    step(&project, 2);
    project.aws_writes();
    project.plumb("up -f").says(&[
        "`theirs` exists, but may have been there before",
        r#"for an `aws_vpc` with tags {"Name":"network"}, cidrBlock "10.7.0.0/16""#,
    ]);
    assert_eq!(project.aws_writes(), [""; 0]);
    project.plumb("destroy -f").says(&["8 deleted"]);
    let left = aws.boto3(
        "iam = client('iam')\n\
         give([[it['RoleName'] for it in iam.list_roles()['Roles']], \
         iam.list_policies(Scope='Local')['Policies'], \
         iam.list_attached_role_policies(RoleName='theirs')['AttachedPolicies'], \
         client('ecr').describe_repositories()['repositories'], \
         client('logs', 'eu-west-1').describe_log_groups()['logGroups'], \
         client('s3').list_buckets()['Buckets']])",
    );
    assert_eq!(left, json!([["theirs"], [], [], [], [], []]));
}

/// Runs an `up` until AWS has carried out `count` of the requests with these `texts`.
fn kill_during(project: &Project, snag: &Snag, texts: &[&'static str], count: usize) {
    snag.set(Fault::Silence, texts);
    let run = project.start("up -f");
    snag.until_silenced(count);
    run.signal(Signal::KILL);
    drop(run);
    snag.set(Fault::Silence, &[]);
}

#[test]
fn after_a_kill_the_parts_of_eks_and_other_slow_objects_are_found_too() {
    if setting("SLOW", 0) == 0 {
        return skip("set PLUMB_TEST_SLOW=1");
    }
    let mut project = project(
        "tf-kill-slow",
        r#"
        role = aws.iam.Role("role", assume_role_policy=TRUST)
        vpc = aws.ec2.Vpc("vpc", cidr_block="10.0.0.0/16")
        subnets = [aws.ec2.Subnet(zone, vpc_id=vpc.id, cidr_block=f"10.0.{index}.0/24",
            availability_zone=f"us-east-1{zone}").id for index, zone in enumerate("ab")]
        cluster = aws.eks.Cluster("main", role_arn=role.arn, vpc_config={"subnet_ids": subnets},
            access_config={"authentication_mode": "API", "bootstrap_cluster_creator_admin_permissions": True})
        if STEP == 2:
            aws.eks.NodeGroup("nodes", cluster_name=cluster.name, node_role_arn=role.arn,
                subnet_ids=subnets, scaling_config={"desired_size": 1, "min_size": 1, "max_size": 1})
            aws.eks.Addon("proxy", cluster_name=cluster.name, addon_name="kube-proxy")
            aws.eks.AccessEntry("admin", cluster_name=cluster.name,
                principal_arn=aws.iam.Role("admin", assume_role_policy=TRUST).arn)
            aws.iam.InstanceProfile("profile")
            aws.iam.OpenIdConnectProvider("issuer", url="https://issuer.test/a", client_id_lists=["a"])
            aws.sqs.Queue("jobs")
            aws.sns.Topic("news")"#,
    );
    let (_, snag) = snagged(&mut project, "700000000004");
    kill_during(&project, &snag, &["/clusters HTTP"], 1);
    step(&project, 2);
    let parts = ["/node-groups HTTP", "/addons HTTP", "/access-entries HTTP"];
    let others = ["CreateInstanceProfile", "CreateOpenID", "CreateQueue", "CreateTopic"];
    kill_during(&project, &snag, &[&parts[..], &others].concat(), 7);
    assert_eq!(project.aws_writes().iter().filter(|it| *it == "eks POST /clusters").count(), 1);
    assert_no_writes(&project, "up -f");
    project.plumb("destroy -f").says(&["14 deleted"]);
}

#[test]
fn a_creation_that_fails_halfway_is_recorded_and_replaced_and_such_an_update_is_finished() {
    let mut project = project(
        "tf-halfway",
        r#"
        aws.ec2.Vpc("network", cidr_block="10.0.0.0/16", enable_dns_hostnames=STEP == 1)"#,
    );
    let (aws, snag) = snagged(&mut project, "700000000002");
    snag.set(Fault::Denial, &["Action=ModifyVpcAttribute"]);
    project.plumb("up -f").fails(&["It exists and is recorded"]);
    snag.set(Fault::Denial, &[]);
    let writes = writes_of(&project, "up -f");
    assert_eq!(writes, ["ec2 CreateVpc", "ec2 DeleteVpc", "ec2 ModifyVpcAttribute"]);
    let filters = json!({"Filters": [{"Name": "cidr", "Values": ["10.0.0.0/16"]}]});
    assert_eq!(aws.call("ec2", "describe_vpcs", filters)["Vpcs"].as_array().unwrap().len(), 1);

    step(&project, 2);
    snag.set(Fault::Denial, &["Action=ModifyVpcAttribute"]);
    project.plumb("up -f").fails(&["cannot update it"]);
    snag.set(Fault::Denial, &[]);
    assert_eq!(writes_of(&project, "up -f"), ["ec2 ModifyVpcAttribute"]);
    assert_no_writes(&project, "up -f --expect-no-changes");
}
