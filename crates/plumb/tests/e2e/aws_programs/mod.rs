//! Whole programs, from an empty account to objects in an EKS cluster.

mod by_hand;
mod example;
mod migrated;
mod replaced;
mod tenant;

use crate::support::{Project, aws::Eks};

const AWS_AUTH: &str = "/api/v1/namespaces/kube-system/configmaps/aws-auth";

/// The last part of each role's ARN in `aws-auth`, in order.
fn mapped_roles(eks: &Eks) -> Vec<String> {
    let map = eks.cluster.get(AWS_AUTH).unwrap();
    let entries: Vec<serde_json::Value> =
        plumb_core::yaml::document(map["data"]["mapRoles"].as_str().unwrap()).unwrap();
    let arns = entries.iter().map(|entry| entry["rolearn"].as_str().unwrap());
    let mut roles: Vec<_> = arns.map(|arn| arn.rsplit('/').next().unwrap().to_owned()).collect();
    roles.sort();
    roles
}

/// Adds a role as an administrator's `kubectl edit` does.
fn map_by_hand(eks: &Eks, role: &str) {
    let map = eks.cluster.get(AWS_AUTH).unwrap();
    let mut entries: Vec<serde_json::Value> =
        plumb_core::yaml::document(map["data"]["mapRoles"].as_str().unwrap()).unwrap();
    entries.push(serde_json::json!({"rolearn": format!("arn:aws:iam::111111111111:role/{role}")}));
    let text = plumb_core::yaml::write(&entries.into());
    eks.cluster.edit(AWS_AUTH, &serde_json::json!({"data": {"mapRoles": text}}));
}

/// Asserts that a `command` writes neither to AWS nor to the cluster.
#[track_caller]
fn assert_no_writes(project: &Project, eks: &Eks, command: &str) {
    let writes = || [eks.writes(project), project.aws_writes()].concat();
    writes();
    project.plumb(command).ok();
    assert_eq!(writes(), [""; 0]);
}
