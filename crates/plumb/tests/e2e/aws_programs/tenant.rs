//! Stacks in a cluster that somebody else has made, and the tokens by which they get in.

use std::time::{Duration, SystemTime};

use plumb_aws::{Credentials, eks::token};
use serde_json::json;

use crate::support::{
    Project,
    aws::{self, Aws},
    chart_server::{Server, archive},
    plane,
};

/// Makes a cluster, in which the role `deployer` is an administrator, and its OIDC provider.
fn cluster(aws: &Aws, name: &str) -> serde_json::Value {
    aws.boto3(&format!(
        r#"
        eks, account = client("eks"), client("sts").get_caller_identity()["Account"]
        subnets = [it["SubnetId"] for it in client("ec2").describe_subnets()["Subnets"][:2]]
        cluster = eks.create_cluster(
            name="{name}", roleArn=f"arn:aws:iam::{{account}}:role/eks", resourcesVpcConfig={{"subnetIds": subnets}},
            accessConfig={{"authenticationMode": "API"}})["cluster"]
        entry = {{"clusterName": "{name}", "principalArn": f"arn:aws:iam::{{account}}:role/deployer"}}
        eks.create_access_entry(**entry, username="deployer")
        eks.associate_access_policy(**entry, accessScope={{"type": "cluster"}},
            policyArn="arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy")
        client("iam").create_open_id_connect_provider(
            Url=cluster["identity"]["oidc"]["issuer"], ClientIDList=["sts.amazonaws.com"], ThumbprintList=["0" * 40])
        give({{"server": cluster["endpoint"], "certificate-authority-data": cluster["certificateAuthority"]["data"]}})"#
    ))
}

#[test]
fn a_token_is_the_one_that_botocore_signs() {
    let cases = [("eu-west-1", None), ("cn-north-1", Some("to/ken+="))];
    let signed = aws::emulator().boto3(&format!(
        r#"
        import datetime, os, unittest.mock
        del os.environ["AWS_ENDPOINT_URL"]
        def sign(region, session_token):
            sts = boto3.Session("AKIDEXAMPLE", "secret", session_token, region).client("sts")
            sts.meta.events.register("before-sign", lambda request, **_: request.headers.add_header("x-k8s-aws-id", "prod"))
            url = sts.generate_presigned_url("get_caller_identity", ExpiresIn=60, HttpMethod="GET")
            return "k8s-aws-v1." + base64.urlsafe_b64encode(url.encode()).decode().rstrip("=")
        then = datetime.datetime.fromtimestamp(1_800_000_000, datetime.UTC)
        with unittest.mock.patch("botocore.auth.get_current_datetime", lambda: then):
            give([sign(*case) for case in json.loads('{}')])"#,
        json!(cases)
    ));
    let ours = cases.map(|(region, session)| {
        let credentials =
            Credentials::new("AKIDEXAMPLE", "secret", session.map(Into::into), None, "test");
        let then = SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000);
        token(credentials, region, "prod", then).unwrap().text.into_exposed()
    });
    assert_eq!(json!(ours), signed);
}

#[test]
fn a_role_for_a_service_account_is_built_from_a_cluster_that_is_only_looked_up() {
    let mut project = Project::aws_node("eks-tenant");
    project.set_env("PULUMI_NODEJS_TRANSPILE_ONLY", "true");
    let aws = project.use_aws("000000000103");
    cluster(&aws, "rented");
    let account = b"apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: dns\n  annotations: {{ toJson .Values.annotations }}";
    let charts = Server::start(None);
    let files: [(_, &[u8]); 2] = [
        ("Chart.yaml", b"{apiVersion: v2, name: dns, version: 1.0.0}"),
        ("templates/account.yaml", account),
    ];
    charts.publish_archive("dns", "1.0.0", &archive(&files), None);
    project.set_env("CHARTS", charts.url("http"));
    project.write(
        "index.ts",
        r#"
        import * as aws from "@pulumi/aws";
        import * as k8s from "@pulumi/kubernetes";
        import * as pulumi from "@pulumi/pulumi";
        const cluster = aws.eks.getClusterOutput({ name: "rented" });
        const oidc = aws.iam.getOpenIdConnectProviderOutput({ url: cluster.identities[0].oidcs[0].issuer });
        const role = new aws.iam.Role("dns", { assumeRolePolicy: { Version: "2012-10-17", Statement: [{
            Effect: "Allow", Action: "sts:AssumeRoleWithWebIdentity", Principal: { Federated: oidc.arn } }] } });
        const exec = { apiVersion: "client.authentication.k8s.io/v1beta1", command: "aws",
            args: ["eks", "get-token", "--cluster-name", cluster.name] };
        const provider = new k8s.Provider("eks", { kubeconfig: pulumi.jsonStringify({
            "current-context": "eks",
            contexts: [{ name: "eks", context: { cluster: "eks", user: "aws" } }],
            clusters: [{ name: "eks", cluster: {
                server: cluster.endpoint, "certificate-authority-data": cluster.certificateAuthorities[0].data } }],
            users: [{ name: "aws", user: { exec } }] }) });
        new k8s.helm.v4.Chart("dns", { chart: "dns", repositoryOpts: { repo: process.env.CHARTS },
            values: { annotations: { "eks.amazonaws.com/role-arn": role.arn } } }, { provider });
        export const [name, federated] = [role.name, oidc.arn];"#,
    );
    let eks = plane().eks("rented");
    project.plumb("up -f").ok();

    let outputs = project.plumb("stack output --json").json();
    let role = aws.call("iam", "get_role", json!({"RoleName": outputs["name"]}))["Role"].take();
    assert_eq!(
        role["AssumeRolePolicyDocument"]["Statement"][0]["Principal"]["Federated"],
        outputs["federated"]
    );
    assert!(outputs["federated"].as_str().unwrap().contains(":oidc-provider/"));
    let account = eks.cluster.get("/api/v1/namespaces/default/serviceaccounts/dns").unwrap();
    assert_eq!(account["metadata"]["annotations"]["eks.amazonaws.com/role-arn"], role["Arn"]);
    aws.call("eks", "delete_cluster", json!({"name": "rented"}));
}

#[test]
fn profiles_roles_and_web_identities_get_in_and_only_the_cluster_s_account_proves_it_gone() {
    let program = r#"
        provider = k8s.Provider("eks", kubeconfig=open("kubeconfig").read())
        ConfigMap("note", metadata={"name": "note"}, data={"by": os.environ["BY"]}, opts=ResourceOptions(provider=provider))"#;
    let mut project = Project::python("eks-guest", program);
    project.use_aws("000000000104");
    let owner = plane().aws("000000000105");
    let (server, role) = (cluster(&owner, "lent"), "arn:aws:iam::000000000105:role/deployer");
    let eks = plane().eks("lent");
    let [id, secret] = owner.keys();
    project.write(
        "credentials",
        &format!("[owner]\naws_access_key_id={id}\naws_secret_access_key={secret}"),
    );
    project.set_env("AWS_SHARED_CREDENTIALS_FILE", project.folder.join("credentials"));
    let up = |project: &mut Project, by: &str| {
        let args: Vec<_> =
            "eks get-token --cluster-name lent".split(' ').chain(by.split_whitespace()).collect();
        let exec = json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "aws", "args": args});
        let kubeconfig = json!({
            "current-context": "eks", "contexts": [{"name": "eks", "context": {"cluster": "eks", "user": "aws"}}],
            "clusters": [{"name": "eks", "cluster": server}], "users": [{"name": "aws", "user": {"exec": exec}}],
        });
        project.write("kubeconfig", &kubeconfig.to_string());
        project.set_env("BY", by);
        project.plumb("up -f")
    };

    up(&mut project, "").fails(&[
        "are rejected",
        "the credentials of this machine",
        "those of `arn:aws:iam::000000000104:user/",
    ]);
    up(&mut project, &format!("--role-arn {role}")).ok();
    up(&mut project, "--profile owner").ok();
    project.write("token", "signed-by-ci\n");
    let setting = "--plaintext aws:assumeRoleWithWebIdentity";
    let web = format!("{setting}.roleArn={role} {setting}.webIdentityTokenFile=token");
    project.plumb(&format!("config set-all --path {web}")).ok();
    up(&mut project, "").ok();
    assert_eq!(
        eks.writes(&project),
        ["create configmaps", "update configmaps", "update configmaps"]
    );

    owner.call("eks", "delete_cluster", json!({"name": "lent"}));
    let configuration = project.read("Pulumi.dev.yaml");
    project.plumb("config rm aws:assumeRoleWithWebIdentity").ok();
    project.plumb("destroy -f").fails(&["cannot reach the cluster", "forget-cluster"]);
    project.write("Pulumi.dev.yaml", &configuration);
    project.plumb("up -f").fails(&["is gone: AWS says", "another cluster, or run `plumb destroy`"]);
    project
        .plumb("destroy -y")
        .says(&["AWS says that `arn:aws:eks:us-east-1:000000000105:cluster/lent` does not"]);
}
