//! The sandbox's emulator of AWS, with botocore as its client and as the signer of tokens.

mod lifetime;

use std::{net::TcpStream, sync::OnceLock};

use serde_json::{Value as Json, json};

use crate::support::{
    aws::{self, Aws},
    plane,
    snare::Snare,
};

/// An account that no other test uses.
const ACCOUNT: &str = "000000000042";
const CONFIG_MAPS: &str = "/api/v1/namespaces/kube-system/configmaps";

/// More names for the snippets that use the cluster `shop`.
const SHOP: &str = r#"
import ssl, urllib.request
eks, ec2 = client("eks"), client("ec2")
role = lambda name: f"arn:aws:iam::000000000042:role/{name}"
subnets = lambda: [it["SubnetId"] for it in ec2.describe_subnets()["Subnets"][:2]]

def add_group(name, node_role, **more):
    return eks.create_nodegroup(
        clusterName="shop", nodegroupName=name, nodeRole=role(node_role), subnets=subnets(), **more
    )["nodegroup"]

def ask(bearer, path, body=None):
    cluster = eks.describe_cluster(name="shop")["cluster"]
    authority = base64.b64decode(cluster["certificateAuthority"]["data"]).decode()
    headers = {"Authorization": f"Bearer {bearer}", "Content-Type": "application/json", "User-Agent": "bystander"}
    request = urllib.request.Request(cluster["endpoint"] + path, body and json.dumps(body).encode(), headers)
    try:
        return json.load(urllib.request.urlopen(request, context=ssl.create_default_context(cadata=authority)))
    except urllib.error.HTTPError as error:
        return error.code

def who(bearer):
    answer = ask(bearer, "/apis/authentication.k8s.io/v1/selfsubjectreviews", {"kind": "SelfSubjectReview"})
    return answer if isinstance(answer, int) else answer["status"]["userInfo"]
"#;

fn run(aws: &Aws, snippet: &str) -> Json {
    aws.boto3(&format!("{SHOP}\nif True:{snippet}"))
}

/// The account, once it has the cluster `shop`, whose first node group came before its servers.
fn shop() -> &'static Aws {
    static SHOP: OnceLock<Aws> = OnceLock::new();
    SHOP.get_or_init(|| {
        let aws = plane().aws(ACCOUNT);
        let create = r#"
            eks.create_cluster(
                name="shop", roleArn=role("eks"), resourcesVpcConfig={"subnetIds": subnets()},
                accessConfig={"authenticationMode": "API_AND_CONFIG_MAP"},
            )
            add_group("first", "early")"#;
        run(&aws, create);
        cluster();
        aws
    })
}

fn cluster() -> aws::Eks {
    plane().eks(&format!("arn:aws:eks:us-east-1:{ACCOUNT}:cluster/shop"))
}

#[test]
fn a_cluster_lets_in_only_a_fresh_token_for_itself_of_somebody_it_knows() {
    let seen = run(
        shop(),
        r#"
        import datetime, os, unittest.mock
        right = token("shop")
        url = base64.urlsafe_b64decode(right.split(".")[1] + "==").replace(b"Expires=60", b"Expires=61")
        earlier = datetime.datetime.now(datetime.UTC) - datetime.timedelta(minutes=16)
        with unittest.mock.patch("botocore.auth.get_current_datetime", lambda: earlier):
            expired = token("shop")
        key = os.environ["AWS_ACCESS_KEY_ID"]
        give({
            "right": who(right)["extra"]["arn"],
            "for the emulator": who(token("shop", sts=os.environ["AWS_ENDPOINT_URL"]))["extra"]["arn"],
            "rights": ask(right, "/api/v1/secrets")["kind"],
            "refused": [who(it) for it in [
                "k8s-aws-v1." + base64.urlsafe_b64encode(url).decode().rstrip("="),
                expired,
                token("other"),
                token("shop", sts="https://sts.sandbox.invalid"),
                token("shop", boto3.Session(key, "another secret")),
                token("shop", assume(role("stranger"))),
            ]],
        })"#,
    );
    let creator = [format!("arn:aws:iam::{ACCOUNT}:user/administrator")];
    let refused = [401; 6];
    assert_eq!(
        seen,
        json!({"right": creator, "for the emulator": creator, "rights": "SecretList", "refused": refused})
    );
}

#[test]
fn node_groups_and_people_share_aws_auth_and_an_access_entry_wins_over_it() {
    let (aws, eks, path) = (shop(), cluster(), format!("{CONFIG_MAPS}/aws-auth"));
    let roles = || eks.cluster.get(&path).unwrap()["data"]["mapRoles"].as_str().unwrap().to_owned();
    assert!(roles().contains("role/early"), "{}", roles());
    assert_eq!(crate::support::cluster::managers(&eks.cluster.get(&path).unwrap()), ["vpcLambda"]);

    let mapped = |name| {
        format!(
            "- {{rolearn: 'arn:aws:iam::{ACCOUNT}:role/{name}', username: '{name}:{{{{SessionName}}}}'}}\n"
        )
    };
    let users = format!("[{{userarn: 'arn:aws:iam::{ACCOUNT}:user/team/ann', username: ann}}]");
    let data = json!({"mapRoles": roles() + &mapped("ops") + &mapped("dev"), "mapUsers": users});
    eks.cluster.edit(&path, &json!({"data": data}));
    let seen = run(
        aws,
        r#"
        add_group("a", "late"), add_group("b", "late")
        eks.delete_nodegroup(clusterName="shop", nodegroupName="a")
        client("iam").create_user(UserName="ann", Path="/team/")
        ann = session_of(client("iam").create_access_key(UserName="ann")["AccessKey"])
        entry = {"clusterName": "shop", "principalArn": role("dev")}
        eks.create_access_entry(**entry, username="by-entry")
        eks.associate_access_policy(
            **entry, policyArn="arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy",
            accessScope={"type": "namespace", "namespaces": ["default"]},
        )
        ops, dev, ann = (token("shop", it) for it in [assume(role("ops")), assume(role("dev")), ann])
        give([
            [who(it)["username"] for it in [ops, dev, ann]],
            who(ops)["extra"]["canonicalArn"] == [role("ops")],
            ask(dev, "/api/v1/namespaces/default/pods")["kind"],
            [ask(dev, f"/api/v1/namespaces/{it}") for it in ["default/secrets", "kube-system/pods"]],
        ])"#,
    );
    assert_eq!(seen, json!([["ops:test", "by-entry", "ann"], true, "PodList", [403, 403]]));

    assert_eq!(roles().matches("role/late").count(), 1, "{}", roles());
    aws.call("eks", "delete_nodegroup", json!({"clusterName": "shop", "nodegroupName": "b"}));
    let has = ["role/late", "role/early", "role/ops"].map(|role| roles().contains(role));
    assert_eq!(has, [false, true, true]);
}

#[test]
fn the_add_on_resets_an_edited_corefile_only_when_told_to_overwrite() {
    let (aws, eks, path) = (shop(), cluster(), format!("{CONFIG_MAPS}/coredns"));
    let shipped = eks.cluster.get(&path).unwrap();
    assert_eq!(shipped["metadata"]["labels"]["eks.amazonaws.com/component"], "coredns");
    assert_eq!(crate::support::cluster::managers(&shipped), ["eks"]);
    eks.cluster.edit(&path, &json!({"data": {"Corefile": "edited"}}));

    let seen = run(
        aws,
        r#"
        def after(call, **more):
            answer = attempt(call, clusterName="shop", addonName="coredns", **more)
            corefile = ask(token("shop"), "/api/v1/namespaces/kube-system/configmaps/coredns")
            return ["Error" in answer, corefile["data"]["Corefile"]]
        give([
            after(eks.create_addon),
            after(eks.create_addon, resolveConflicts="PRESERVE"),
            after(eks.update_addon, resolveConflicts="OVERWRITE"),
            after(eks.update_addon, configurationValues="corefile: mine"),
        ])"#,
    );
    let stock = &shipped["data"]["Corefile"];
    assert_eq!(seen, json!([[true, "edited"], [false, "edited"], [false, stock], [false, "mine"]]));
}

#[test]
fn a_node_group_has_a_scaling_group_without_its_tags_and_keeps_its_cluster() {
    let seen = run(
        shop(),
        r#"
        group = add_group("tagged", "early", tags={"team": "a"})
        name, scaling = group["resources"]["autoScalingGroups"][0]["name"], client("autoscaling")
        found = lambda: scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[name])["AutoScalingGroups"]
        tags = {it["Key"]: it["Value"] for it in found()[0]["Tags"]}
        scaling.set_desired_capacity(AutoScalingGroupName=name, DesiredCapacity=1)
        own = {"clusterName": "shop", "nodegroupName": "tagged"}
        size = eks.describe_nodegroup(**own)["nodegroup"]["scalingConfig"]["desiredSize"]
        eks.delete_nodegroup(**own)
        refusals = [
            attempt(eks.describe_nodegroup, **own),
            attempt(eks.delete_cluster, name="shop"),
            attempt(client("eks", region_name="eu-west-1").describe_cluster, name="shop"),
        ]
        give([tags["eks:nodegroup-name"], "team" in tags, size, found(), [it["Error"]["Code"] for it in refusals]])"#,
    );
    let (missing, in_use) = ("ResourceNotFoundException", "ResourceInUseException");
    assert_eq!(seen, json!(["tagged", false, 1, [], [missing, in_use, missing]]));
}

#[test]
fn a_cluster_is_active_before_it_answers_and_leaves_nothing_when_deleted() {
    let aws = plane().aws("000000000043");
    let created = run(
        &aws,
        r#"
        import socket
        made = eks.create_cluster(name="brief", roleArn=role("eks"), resourcesVpcConfig={"subnetIds": subnets()})
        cluster = made["cluster"]
        port = int(cluster["endpoint"].rsplit(":", 1)[1])
        give([cluster["status"], socket.socket().connect_ex(("127.0.0.1", port)) != 0])"#,
    );
    assert_eq!(created, json!(["ACTIVE", true]));
    let eks = plane().eks("brief");
    assert_eq!(eks.cluster.get(&format!("{CONFIG_MAPS}/aws-auth")), None);
    plane().plumb("sandbox status").says(&["cluster/brief is running at", aws.endpoint()]);
    plane().plumb("sandbox kubeconfig --cluster brief").says(&[&eks.endpoint]);
    let kubeconfig = plane().eks_status("brief").unwrap()["kubeconfig"].clone();

    aws.call("eks", "delete_cluster", json!({"name": "brief"}));
    assert!(TcpStream::connect(eks.endpoint.trim_start_matches("https://")).is_err());
    assert!(!std::path::Path::new(kubeconfig.as_str().unwrap()).exists());
    plane().plumb("sandbox kubeconfig --cluster brief").fails(&["no EKS cluster `brief`"]);
    assert!(plumb_sandbox::Sandbox::new(plane().sandbox_file("")).has_endpoint(&eks.endpoint));
}

#[test]
fn no_address_that_the_emulator_gives_leads_off_this_machine() {
    let authority = plane().sandbox_file("data/aws/live/authorities/issuer.pem");
    let snippet = r#"
        issuer = eks.describe_cluster(name="shop")["cluster"]["identity"]["oidc"]["issuer"]
        assert issuer.startswith("https://127.0.0.1:")
        trust = ssl.create_default_context(cafile="AUTHORITY")
        found = urllib.request.urlopen(f"{issuer}/.well-known/openid-configuration", context=trust)
        assert json.load(found)["issuer"] == issuer
        path = "/aws/service/eks/optimized-ami/1.33/amazon-linux-2023/x86_64/standard/recommended/image_id"
        image = client("ssm").get_parameter(Name=path)["Parameter"]["Value"]
        assert ec2.describe_images(ImageIds=[image], Owners=["amazon"])["Images"]
        iam = client("iam")
        provider = iam.create_open_id_connect_provider(Url=issuer)["OpenIDConnectProviderArn"]
        assert iam.get_open_id_connect_provider(OpenIDConnectProviderArn=provider)["Url"] == issuer
        give([
            client("ecr").create_repository(repositoryName="app")["repository"]["repositoryUri"],
            client("elbv2").create_load_balancer(Name="web", Subnets=subnets())["LoadBalancers"][0]["DNSName"],
            *client("route53").create_hosted_zone(Name="shop.test", CallerReference="1")["DelegationSet"]["NameServers"],
        ])"#;
    let hosts = run(shop(), &snippet.replace("AUTHORITY", authority.to_str().unwrap()));
    for host in hosts.as_array().unwrap() {
        assert!(host.as_str().unwrap().trim_end_matches("/app").ends_with(".invalid"), "{host}");
    }
}

#[test]
fn what_moto_forgets_or_lacks_is_made_up_for_or_refused_at_once() {
    let seen = run(
        &plane().aws(ACCOUNT),
        r#"
        tags = lambda value: [{"Key": "team", "Value": value}]
        own = {"ResourceType": "launch-template", "Tags": tags("old")}
        template = ec2.create_launch_template(
            LaunchTemplateName="tagged", LaunchTemplateData={"InstanceType": "t3.small"}, TagSpecifications=[own]
        )["LaunchTemplate"]["LaunchTemplateId"]
        ec2.create_tags(Resources=[template], Tags=tags("new"))
        version = ec2.describe_launch_template_versions(LaunchTemplateId=template)["LaunchTemplateVersions"][0]
        data = {"ImageId": "ami-ekslinux", "InstanceType": "t3.small", "UserData": "YQ=="}
        ec2.create_launch_template_version(LaunchTemplateId=template, LaunchTemplateData=data)
        client("autoscaling").create_auto_scaling_group(
            AutoScalingGroupName="second", MinSize=1, MaxSize=1, VPCZoneIdentifier=subnets()[0],
            LaunchTemplate={"LaunchTemplateId": template, "Version": "2"},
        )
        assert client("autoscaling").start_instance_refresh(AutoScalingGroupName="second")["InstanceRefreshId"]
        client("s3").create_bucket(Bucket="emulator-tagged", CreateBucketConfiguration={"Tags": tags("new")})
        give([
            ec2.describe_launch_templates(LaunchTemplateIds=[template])["LaunchTemplates"][0]["Tags"],
            client("s3").get_bucket_tagging(Bucket="emulator-tagged")["TagSet"],
            version["LaunchTemplateData"].get("TagSpecifications", []),
            attempt(ec2.describe_elastic_gpus)["Error"]["Code"],
        ])"#,
    );
    let tags = json!([{"Key": "team", "Value": "new"}]);
    assert_eq!(seen, json!([tags, tags, [], "UnsupportedOperation"]));
}

#[test]
fn accounts_are_apart_and_unknown_keys_and_tunnels_are_refused() {
    let (own, other) = (plane().aws("000000000044"), aws::emulator());
    let queue = json!({"QueueName": "emulator-apart"});
    let url = own.call("sqs", "create_queue", queue.clone())["QueueUrl"].clone();
    assert_eq!(url, format!("{}/000000000044/emulator-apart", own.endpoint()));
    assert!(other.call("sqs", "get_queue_url", queue)["Error"].is_object());
    let requests = plane().aws_requests();
    let logged = requests.iter().find(|it| it["account"] == "000000000044").unwrap();
    assert_eq!((&logged["action"], &logged["writes"]), (&json!("CreateQueue"), &json!(true)));

    let seen = own.boto3(
        r#"
        import http.client, os
        stranger = boto3.Session("UNKNOWN", "key")
        calls = [stranger.client("sts").get_caller_identity, stranger.client("ec2").describe_vpcs,
                 stranger.client("s3").list_buckets, stranger.client("eks").list_clusters]
        address = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
        front = http.client.HTTPConnection(address)
        front.request("CONNECT", address)
        give([sorted({attempt(it)["Error"]["Code"] for it in calls}), front.getresponse().status])"#,
    );
    assert_eq!(seen, json!([["InvalidClientTokenId"], 400]));
}

#[test]
fn a_snare_fails_one_request_and_lets_the_next_pass() {
    let mut aws = plane().aws("000000000045");
    let snare = Snare::before(&aws);
    aws.variables.insert("AWS_ENDPOINT_URL".into(), snare.endpoint.clone());
    snare.fail("GetCallerIdentity", "AccessDenied");
    let seen = aws.boto3(
        r#"
        who = client("sts").get_caller_identity
        give([attempt(who)["Error"]["Code"], who()["Account"]])"#,
    );
    assert_eq!(seen, json!(["AccessDenied", "000000000045"]));
}
