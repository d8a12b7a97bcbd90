//! One hook, and what its annotations ask for.

use plumb_core::{Map, Problem};

use crate::object::{
    address::{Address, Kind},
    annotations::{RESOURCE_POLICY, asks_to_be_kept},
    text_at,
};

const EVENTS: [&str; 6] =
    ["pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete"];

/// The order in which Helm installs kinds. It decides between hooks of one weight and name.
const KINDS: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange \
    PodSecurityPolicy PodDisruptionBudget ServiceAccount Secret ConfigMap StorageClass \
    PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole \
    ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet \
    Deployment HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService \
    MutatingWebhookConfiguration ValidatingWebhookConfiguration";

pub(crate) struct Hook<'a> {
    pub(crate) object: &'a Map,
    pub(crate) address: Address,
}

/// When a hook's object is deleted, besides before it is made again.
#[derive(Clone, Copy)]
pub(crate) enum Policy {
    Succeeded,
    Failed,
}

/// Whether an object of this kind holds others, or their data. As a hook it is never deleted.
pub(crate) fn is_lasting(kind: &Kind) -> bool {
    kind.is_definition() || kind.is("", "Namespace") || kind.is_storage()
}

impl<'a> Hook<'a> {
    pub(crate) fn new(object: &'a Map) -> Result<Self, Problem> {
        Ok(Self { object, address: Address::of(object)? })
    }

    /// Whether it runs at an event that plumb has. A test or a rollback is none.
    pub(crate) fn ever_runs(&self) -> bool {
        EVENTS.iter().any(|event| self.runs_at(event))
    }

    pub(super) fn runs_at(&self, event: &str) -> bool {
        self.lists("helm.sh/hook", event)
    }

    pub(crate) fn goes_when(&self, policy: Policy) -> bool {
        let word = match policy {
            Policy::Succeeded => "hook-succeeded",
            Policy::Failed => "hook-failed",
        };
        self.lists("helm.sh/hook-delete-policy", word)
    }

    /// Whether it outlasts the chart.
    pub(crate) fn is_kept(&self) -> bool {
        asks_to_be_kept(Some(self.annotation(RESOURCE_POLICY)))
    }

    /// As in Helm, a weight that is no whole number is 0.
    pub(super) fn turn(&self) -> (i64, String, usize, String) {
        let Address { kind, name, .. } = &self.address;
        let weight = self.annotation("helm.sh/hook-weight").parse().unwrap_or(0);
        let rank = KINDS.split(' ').position(|it| it == kind.name).unwrap_or(usize::MAX);
        (weight, name.clone(), rank, kind.name.clone())
    }

    fn lists(&self, key: &str, word: &str) -> bool {
        self.annotation(key).split(',').any(|it| it.trim().eq_ignore_ascii_case(word))
    }

    fn annotation(&self, key: &str) -> &str {
        text_at(self.object, &["metadata", "annotations", key]).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::tests::map;

    #[test]
    fn hooks_run_by_weight_then_name_then_kind() {
        let turn = |(weight, name, kind): (&str, &str, &str)| {
            let metadata = json!({"name": name, "annotations": {"helm.sh/hook-weight": weight}});
            Hook::new(&map(json!({"apiVersion": "v1", "kind": kind, "metadata": metadata})))
                .unwrap()
                .turn()
        };
        let hooks = [
            ("-5", "z", "Job"),
            ("heavy", "a", "Job"),
            ("0", "b", "ServiceAccount"),
            ("", "b", "Job"),
            ("0", "b", "Issuer"),
            ("9", "a", "Job"),
            ("10", "a", "Job"),
        ];
        assert!(hooks.map(turn).is_sorted_by(|a, b| a < b));
    }
}
