//! Restarts a workload when a ConfigMap or Secret that it depends on, and uses, changes in place.
//!
//! The workload's record holds a digest of each one's data. So a run that ends between the two
//! writes leaves the restart to the next.

use std::collections::BTreeMap;

use plumb_core::{
    Map, Problem, Value,
    provider::{Desired, Object},
};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{
    address::{Address, Kind},
    annotations::{self, AUTONAMED, RESTARTED},
    notes,
};
use crate::{ownership::path::FieldPath, settings::Settings};

const KEY: &str = "restarts";

/// Under which key a pod's spec names a ConfigMap or Secret: (kind, key of the object, key of the name).
const REFERENCES: &[(&str, &str, &str)] = &[
    ("ConfigMap", "configMap", "name"),
    ("ConfigMap", "configMapKeyRef", "name"),
    ("ConfigMap", "configMapRef", "name"),
    ("Secret", "secret", "name"),
    ("Secret", "secret", "secretName"),
    ("Secret", "secretKeyRef", "name"),
    ("Secret", "secretRef", "name"),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Restarts {
    /// By identity. Data that is not known yet has none.
    digests: BTreeMap<String, Option<String>>,
    /// The value of the annotation that made the last restart.
    stamp: Option<String>,
}

impl Restarts {
    pub(crate) fn of(object: &Object) -> Result<Self, Problem> {
        notes::read(object, KEY)
    }

    /// A digest would let a short password be guessed.
    pub(crate) fn note(&self, private: &mut Map) {
        notes::write(private, KEY, self, true);
    }

    /// What holds once the workload has these `inputs` and `needs`, and what it is restarted for.
    pub(crate) fn next(
        &self,
        inputs: &Map,
        needs: &[Desired],
        settings: &Settings,
        seed: u64,
    ) -> (Self, Vec<String>) {
        let (mut next, mut causes) = (self.clone(), Vec::new());
        let Some((workload, spec)) = rolling_spec(inputs) else { return (next, causes) };
        let is_used = |it: &Address| it.namespace == workload.namespace && names(spec, it);
        for (Desired { inputs, .. }, identity) in
            needs.iter().filter_map(|it| Some((it, it.identity.as_ref()?)))
        {
            let Ok(address) = Address::of(inputs) else { continue };
            let is_mutable = if address.kind.name == "Secret" {
                settings.mutable_secrets
            } else {
                settings.mutable_config_maps
            };
            if is_mutable || annotations::is_on(inputs, AUTONAMED) || !is_used(&address) {
                next.digests.remove(&identity.name);
                continue;
            }
            let digest = data_digest(inputs);
            if next
                .digests
                .insert(identity.name.clone(), digest.clone())
                .is_some_and(|old| old != digest)
            {
                next.stamp = Some(format!("{seed:016x}"));
                causes.push(address.to_string());
            }
        }
        (next, causes)
    }

    /// Puts the last restart's annotation on the pods. Without it they would restart again.
    pub(crate) fn stamp(&self, workload: &mut Json) {
        if let Some(stamp) = &self.stamp {
            let path = FieldPath::of(&["spec", "template", "metadata", "annotations", RESTARTED]);
            path.set(workload, stamp.as_str().into());
        }
    }
}

fn rolling_spec(inputs: &Map) -> Option<(Address, &Value)> {
    let rolls = |kind: &Kind| {
        ["Deployment", "DaemonSet", "StatefulSet"].iter().any(|it| kind.is("apps", it))
    };
    let address = Address::of(inputs).ok().filter(|it| rolls(&it.kind))?;
    Some((address, super::at(inputs, &["spec", "template", "spec"])?))
}

fn names(spec: &Value, address: &Address) -> bool {
    let references = || REFERENCES.iter().filter(|(kind, ..)| address.kind.is("", kind));
    spec.any(&|part| {
        references().any(|(_, outer, inner)| {
            part.get(outer).and_then(|it| it.get(inner)?.as_str()) == Some(&address.name)
        })
    })
}

fn data_digest(inputs: &Map) -> Option<String> {
    let parts = ["data", "binaryData"].map(|key| inputs.get(key).cloned().unwrap_or_default());
    let text = Value::Array(parts.into()).to_exposed_json()?.to_string();
    Some(plumb_core::digest(&text))
}

#[cfg(test)]
mod tests {
    use plumb_core::provider::Identity;
    use serde_json::json;

    use super::*;
    use crate::object::tests::map;

    fn need(kind: &str, name: &str, data: &str) -> Desired {
        let inputs = map(
            json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "data": {"k": data}}),
        );
        Desired {
            inputs: inputs.into(),
            identity: Some(Identity { place: String::new(), name: format!("{kind} {name}") }),
        }
    }

    #[test]
    fn only_new_data_in_what_the_pods_use_restarts_them() {
        let volumes = json!([{"configMap": {"name": "used"}}]);
        let workload =
            map(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "w"},
            "spec": {"template": {"spec": {"volumes": volumes}}}}));
        let causes = |kind, name, data, mutable_config_maps| {
            let settings = Settings { mutable_config_maps, ..Settings::default() };
            let (first, none) =
                Restarts::default().next(&workload, &[need(kind, name, "1")], &settings, 1);
            assert!(none.is_empty() && first.stamp.is_none());
            first.next(&workload, &[need(kind, name, data)], &settings, 2).1
        };
        assert_eq!(causes("ConfigMap", "used", "2", false), ["ConfigMap used"]);
        assert_eq!(causes("ConfigMap", "used", "?", false), ["ConfigMap used"]);
        for (kind, name, data, mutable) in [
            ("ConfigMap", "used", "1", false),
            ("ConfigMap", "used", "2", true),
            ("ConfigMap", "other", "2", false),
            ("Secret", "used", "2", false),
        ] {
            assert!(causes(kind, name, data, mutable).is_empty(), "{kind} {name} {data}");
        }
    }
}
