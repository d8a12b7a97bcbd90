//! What the front does for every service.

use serde_json::json;

use super::{ACCOUNT, run, shop};
use crate::support::{aws, plane};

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
