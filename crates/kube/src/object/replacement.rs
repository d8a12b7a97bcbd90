//! When a change calls for a new object.

use plumb_core::{Map, Segment, Value, diff::Change};
use serde_json::Value as Json;

use super::{
    address::{Address, Kind},
    annotations::{self, AUTONAMED},
    at, text_at,
};
use crate::settings::Settings;

/// Whether these changes give an auto-named ConfigMap or Secret a new name.
///
/// That is how programs roll the pods that use it. One that the user named is updated in place.
pub(crate) fn renames(kind: &Kind, inputs: &Map, changes: &[Change], settings: &Settings) -> bool {
    let rolls = (kind.is("", "ConfigMap") && !settings.mutable_config_maps)
        || (kind.is("", "Secret") && !settings.mutable_secrets);
    let is_data = |change: &Change| matches!(change.path.0.first(), Some(Segment::Key(key)) if key == "data" || key == "binaryData");
    rolls && annotations::is_on(inputs, AUTONAMED) && changes.iter().any(is_data)
}

/// Whether an object of this kind may be replaced without being asked for.
///
/// Deleting any of the others can destroy data, or other objects, that no new one brings back.
pub(crate) fn is_disposable(kind: &Kind) -> bool {
    let holds_data = kind.is("", "Namespace") || kind.is_storage();
    let built_in = !kind.may_be_custom() || BUILT_IN_GROUPS.contains(&kind.group.as_str());
    built_in && !holds_data && !kind.is("apps", "StatefulSet")
}

/// The dotted groups that have immutable fields and are no CRDs. A suffix can't tell: volume
/// snapshots are custom resources under `.k8s.io`.
const BUILT_IN_GROUPS: &[&str] = &[
    "discovery.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "rbac.authorization.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

/// `declared` under another name, for asking the server whether it would create the object afresh.
pub(crate) fn trial(address: &Address, mut declared: Json, seed: u64) -> (Address, Json) {
    let name = trial_name(&address.name, seed);
    declared["metadata"]["name"] = name.as_str().into();
    // The object that it stands for has these ports still.
    let ports = declared.pointer_mut("/spec/ports").and_then(Json::as_array_mut);
    for port in ports.into_iter().flatten().filter(|_| address.kind.is("", "Service")) {
        port.as_object_mut().map(|port| port.remove("nodePort"));
    }
    (Address { name, ..address.clone() }, declared)
}

pub(crate) fn can_finish(kind: &Kind) -> bool {
    kind.is("batch", "Job") || kind.is("", "Pod")
}

/// Whether a Job or a Pod has done its work, and so is not missed once it has been cleaned up.
pub(crate) fn has_finished(kind: &Kind, outputs: &Map) -> bool {
    let is_complete = |part: &Value| {
        let text = |key| part.get(key).and_then(Value::as_str);
        (text("type"), text("status")) == (Some("Complete"), Some("True"))
    };
    let conditions = at(outputs, &["status", "conditions"]);
    (kind.is("batch", "Job") && conditions.is_some_and(|it| it.any(&is_complete)))
        || (kind.is("", "Pod") && text_at(outputs, &["status", "phase"]) == Some("Succeeded"))
}

fn trial_name(name: &str, seed: u64) -> String {
    let stem: String = name.chars().take(40).collect();
    format!("{}-{:08x}", stem.trim_end_matches(['-', '.']), seed as u32)
}

#[cfg(test)]
mod tests {
    use plumb_core::diff;
    use serde_json::json;

    use super::*;
    use crate::object::tests::map;

    #[test]
    fn only_new_data_renames_and_only_what_was_auto_named() {
        let renamed = |autonamed: &str, edit, mutable_config_maps| {
            let inputs = map(json!({"metadata": {"annotations": {AUTONAMED: autonamed}}}));
            let settings = Settings { mutable_config_maps, ..Settings::default() };
            let changes = diff::between(&Map::new(), &map(edit));
            renames(&Kind::new("v1", "ConfigMap"), &inputs, &changes, &settings)
        };
        assert!(renamed("true", json!({"data": {}}), false));
        assert!(!renamed("true", json!({"metadata": {}}), false));
        assert!(!renamed("true", json!({"data": {}}), true));
        assert!(!renamed("", json!({"data": {}}), false));
    }

    #[test]
    fn what_holds_data_is_not_disposable() {
        for (api_version, name, disposable) in [
            ("apps/v1", "Deployment", true),
            ("rbac.authorization.k8s.io/v1", "RoleBinding", true),
            ("apps/v1", "StatefulSet", false),
            ("v1", "PersistentVolumeClaim", false),
            ("apiextensions.k8s.io/v1", "CustomResourceDefinition", false),
            ("snapshot.storage.k8s.io/v1", "VolumeSnapshot", false),
            ("example.com/v1", "Database", false),
        ] {
            assert_eq!(is_disposable(&Kind::new(api_version, name)), disposable, "{name}");
        }
    }
}
