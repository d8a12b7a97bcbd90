//! The sandbox's emulator of AWS, with botocore as its client and as the signer of tokens.

mod clusters;
mod front;
mod lifetime;

use std::sync::OnceLock;

use serde_json::Value as Json;

use crate::support::{
    aws::{self, Aws},
    plane,
};

/// An account that no other test uses.
const ACCOUNT: &str = "000000000042";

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
