//! The order of deletion that Kubernetes implies: an object goes while what serves it still runs.

use plumb_core::{Map, Value, provider::Phase};

use super::{address::Kind, at, text_at};
use crate::ownership::entries::is_aws_auth;

/// The API server's own groups that end in `.k8s.io`. CRDs supply others, such as Gateways'.
const BUILT_IN: &[&str] = &[
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
    "storagemigration",
];

/// Parts of the names of the images that run beside a storage driver.
const DRIVER_SIDECARS: &[&str] = &[
    "csi-provisioner",
    "csi-attacher",
    "external-provisioner",
    "external-attacher",
    "node-driver-registrar",
];

/// In the order of going.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    /// A controller may have to clean up after it.
    Controlled,
    /// It sends the API server's requests to a workload.
    Extension,
    Workload,
    StorageDriver,
    /// What workloads use: Services, accounts, rights, configuration and CRDs.
    Support,
    Namespace,
    /// `aws-auth`, by which plumb itself may be let in.
    Access,
}

pub(crate) fn of(object: &Map) -> Option<Phase> {
    let kind = Kind::of(object).ok()?;
    // Kubernetes keeps these for as long as a pod uses them.
    let lingers = kind.is_storage();
    let stage = if lingers { Stage::Workload } else { stage(&kind, object) };
    Some(Phase { rank: stage as u8, lingers })
}

pub(super) fn stage(kind: &Kind, object: &Map) -> Stage {
    let is_built_in = kind.group.strip_suffix(".k8s.io").is_some_and(|it| BUILT_IN.contains(&it));
    match (kind.group.as_str(), kind.name.as_str()) {
        _ if kind.may_be_custom() && !is_built_in => Stage::Controlled,
        ("networking.k8s.io", "Ingress") => Stage::Controlled,
        ("", "Service") if text_at(object, &["spec", "type"]) == Some("LoadBalancer") => {
            Stage::Controlled
        }
        ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => Stage::Extension,
        ("apps", _) if is_storage_driver(object) => Stage::StorageDriver,
        ("apps" | "batch", _) | ("", "Pod" | "ReplicationController") => Stage::Workload,
        ("", "Namespace") => Stage::Namespace,
        _ if is_aws_auth(kind, object) => Stage::Access,
        _ => Stage::Support,
    }
}

/// One that mounts a claim does not count: it could not outlast that claim.
fn is_storage_driver(workload: &Map) -> bool {
    let items = |key| match at(workload, &["spec", "template", "spec", key]) {
        Some(Value::Array(items)) => items.iter(),
        _ => [].iter(),
    };
    let mut images = items("containers").filter_map(|it| it.get("image")?.as_str());
    images.any(|image| DRIVER_SIDECARS.iter().any(|name| image.contains(name)))
        && items("volumes").all(|it| it.get("persistentVolumeClaim").is_none())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Stage::*, *};
    use crate::object::tests::map;

    #[test]
    fn each_kind_has_its_turn() {
        let pods = |image, volume| json!({"template": {"spec": {"containers": [{"image": image}], "volumes": [volume]}}});
        let claim = json!({"persistentVolumeClaim": {}});
        for (api, kind, spec, stage) in [
            ("cert-manager.io/v1", "Issuer", json!({}), Controlled),
            ("gateway.networking.k8s.io/v1", "Gateway", json!({}), Controlled),
            ("serving.knative.dev/v1", "Service", json!({}), Controlled),
            ("networking.k8s.io/v1", "Ingress", json!({}), Controlled),
            ("v1", "Service", json!({"type": "LoadBalancer"}), Controlled),
            ("apiregistration.k8s.io/v1", "APIService", json!({}), Extension),
            (
                "admissionregistration.k8s.io/v1",
                "MutatingWebhookConfiguration",
                json!({}),
                Extension,
            ),
            ("apps/v1", "Deployment", pods("nginx", json!({})), Workload),
            ("apps/v1", "Deployment", pods("csi-provisioner:v5", claim), Workload),
            ("v1", "PersistentVolumeClaim", json!({}), Workload),
            ("apps/v1", "Deployment", pods("csi-provisioner:v5", json!({})), StorageDriver),
            ("v1", "Service", json!({}), Support),
            ("rbac.authorization.k8s.io/v1", "Role", json!({}), Support),
            ("apiextensions.k8s.io/v1", "CustomResourceDefinition", json!({}), Support),
            ("v1", "Namespace", json!({}), Namespace),
        ] {
            let phase = of(&map(json!({"apiVersion": api, "kind": kind, "spec": spec})));
            let lingers = kind == "PersistentVolumeClaim";
            assert_eq!(phase, Some(Phase { rank: stage as u8, lingers }), "{api} {kind} {spec}");
        }
    }
}
