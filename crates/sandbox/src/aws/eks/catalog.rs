//! What EKS offers to every account. The versions are made up, in the form of real ones.

use serde_json::{Value as Json, json};

use super::{Outcome, access::CLUSTER_ADMIN};
use crate::aws::{answer::Refusal, call::Call};

pub(super) const DEFAULT_VERSION: &str = "1.34";
const VERSIONS: [&str; 4] = [DEFAULT_VERSION, "1.33", "1.32", "1.31"];

/// The access policies that have an effect, each with the ClusterRole that it stands for.
pub(super) const POLICIES: [(&str, &str); 4] = [
    (CLUSTER_ADMIN, "cluster-admin"),
    ("AmazonEKSAdminPolicy", "admin"),
    ("AmazonEKSEditPolicy", "edit"),
    ("AmazonEKSViewPolicy", "view"),
];

/// Those that are listed. An add-on of any other name can be asked for too.
const ADDONS: [&str; 5] =
    ["aws-ebs-csi-driver", "coredns", "eks-pod-identity-agent", "kube-proxy", "vpc-cni"];

pub(super) fn policy_arn(name: &str) -> String {
    format!("arn:aws:eks::aws:cluster-access-policy/{name}")
}

/// The newest, then the default.
pub(super) fn addon_versions(name: &str, kubernetes: &str) -> [String; 2] {
    let series = match name {
        "kube-proxy" => kubernetes,
        "coredns" => "1.12",
        "vpc-cni" => "1.20",
        _ => "1.0",
    };
    [1, 0].map(|patch| format!("v{series}.{patch}-eksbuild.1"))
}

pub(super) fn answer(call: &Call, path: &[&str]) -> Outcome {
    Ok(match (call.request.method().as_str(), path) {
        ("GET", ["addons", "supported-versions"]) => {
            let kubernetes = call.parameter("kubernetesVersion").unwrap_or(DEFAULT_VERSION);
            let names = call.parameter("addonName").map_or(ADDONS.into(), |name| vec![name]);
            json!({"addons": names.iter().map(|name| addon(name, kubernetes)).collect::<Json>()})
        }
        ("GET", ["access-policies"]) => {
            let policies = POLICIES.map(|(name, _)| json!({"name": name, "arn": policy_arn(name)}));
            json!({"accessPolicies": policies})
        }
        ("GET", ["cluster-versions"]) => {
            let mut wanted: Vec<_> = call.parameters("clusterVersions").collect();
            wanted
                .extend((call.parameter("defaultOnly") == Some("true")).then_some(DEFAULT_VERSION));
            let versions =
                VERSIONS.into_iter().filter(|it| wanted.is_empty() || wanted.contains(it));
            json!({"clusterVersions": versions.map(cluster_version).collect::<Json>()})
        }
        _ => return Err(unknown(call)),
    })
}

pub(super) fn unknown(call: &Call) -> Refusal {
    let request = &call.request;
    Refusal::unsupported(format!("`{} {}` of EKS", request.method(), request.uri().path()))
}

fn addon(name: &str, kubernetes: &str) -> Json {
    let [newest, default] = addon_versions(name, kubernetes);
    let versions = [(newest, false), (default, true)].map(|(version, is_default)| {
        json!({
            "addonVersion": version,
            "architecture": ["amd64", "arm64"],
            "compatibilities": [{"clusterVersion": kubernetes, "defaultVersion": is_default}],
        })
    });
    json!({"addonName": name, "owner": "aws", "publisher": "eks", "addonVersions": versions})
}

fn cluster_version(version: &str) -> Json {
    json!({
        "clusterVersion": version,
        "clusterType": "eks",
        "defaultVersion": version == DEFAULT_VERSION,
        "defaultPlatformVersion": "eks.1",
        "kubernetesPatchVersion": format!("{version}.0"),
        "versionStatus": "STANDARD_SUPPORT",
    })
}
