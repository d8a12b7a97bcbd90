//! Which kinds are namespaced, as far as that can be said without a cluster.

use super::address::Kind;

/// The groups that hold cluster-wide kinds only.
const CLUSTER_WIDE_GROUPS: &[&str] = &[
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "node.k8s.io",
    "scheduling.k8s.io",
];

const CLUSTER_WIDE_KINDS: &[(&str, &[&str])] = &[
    ("", &["Namespace", "Node", "PersistentVolume"]),
    ("certificates.k8s.io", &["CertificateSigningRequest", "ClusterTrustBundle"]),
    ("networking.k8s.io", &["IPAddress", "IngressClass", "ServiceCIDR"]),
    ("policy", &["PodSecurityPolicy"]),
    ("rbac.authorization.k8s.io", &["ClusterRole", "ClusterRoleBinding"]),
    ("resource.k8s.io", &["DeviceClass", "DeviceTaintRule", "ResourceSlice"]),
    (
        "storage.k8s.io",
        &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"],
    ),
];

/// A custom kind counts as namespaced. Where that is wrong, a server drops the stray namespace.
pub(crate) fn is_namespaced(kind: &Kind) -> bool {
    let is_listed = |(group, names): &(&str, &[&str])| names.iter().any(|it| kind.is(group, it));
    !CLUSTER_WIDE_GROUPS.contains(&kind.group.as_str()) && !CLUSTER_WIDE_KINDS.iter().any(is_listed)
}
