//! The components against a workshop that only takes notes.

mod cloud;
mod cluster;
mod nodes;
mod refusals;
mod shop;
mod stability;
mod vpc;

use base64::{Engine as _, engine::general_purpose::STANDARD};
use serde_json::{Value as Json, json};

use self::shop::Stack;
use crate::{ADDON, CLUSTER, MANAGED_NODES, OWN_NODES, REPOSITORY, VPC};

/// A stack with a role called `role`.
fn stack() -> Stack {
    Stack::default().with("aws:iam/role:Role", "role")
}

/// Likewise, with a cluster called `c` that has no nodes.
fn stack_with_cluster() -> Stack {
    let stack = stack();
    let inputs = json!({"authenticationMode": "API", "skipDefaultNodeGroup": true});
    stack.build(CLUSTER, "c", in_vpc(inputs)).unwrap();
    stack
}

fn and(mut inputs: Json, more: Json) -> Json {
    inputs.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    inputs
}

fn in_vpc(inputs: Json) -> Json {
    and(json!({"vpcId": "vpc-1", "privateSubnetIds": ["private-a"]}), inputs)
}

fn managed(inputs: Json) -> Json {
    and(json!({"cluster": "@c", "nodeRole": "@role"}), inputs)
}

fn own(inputs: Json) -> Json {
    and(json!({"cluster": "@c", "instanceProfileName": "profile"}), inputs)
}

fn user_data(stack: &Stack) -> String {
    let inputs = stack.child("-launchTemplate").inputs;
    String::from_utf8(STANDARD.decode(inputs["userData"].as_str().unwrap()).unwrap()).unwrap()
}
