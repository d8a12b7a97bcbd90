//! EKS as the front plays it.

use std::net::TcpStream;

use serde_json::json;

use super::{ACCOUNT, cluster, run, shop};
use crate::support::{cluster::managers, plane};

const CONFIG_MAPS: &str = "/api/v1/namespaces/kube-system/configmaps";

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
    assert_eq!(managers(&eks.cluster.get(&path).unwrap()), ["vpcLambda"]);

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
    assert_eq!(managers(&shipped), ["eks"]);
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
