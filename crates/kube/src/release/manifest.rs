//! The objects of a revision, by name.

use std::{collections::BTreeMap, fmt};

use plumb_helm::Document;
use serde_json::Value as Json;

use crate::object::{
    address::Kind,
    annotations::{RESOURCE_POLICY, asks_to_be_kept},
};

/// Names an object of a chart, at whichever version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    /// With its group.
    pub(crate) kind: String,
    /// `None` in the release's own, and for a cluster-wide object.
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
}

impl Key {
    pub(crate) fn of(object: &Json, home: &str) -> Self {
        let namespace = object["metadata"]["namespace"].as_str();
        Self {
            kind: kind_of(object).to_string(),
            namespace: namespace.filter(|it| !it.is_empty() && *it != home).map(Into::into),
            name: object["metadata"]["name"].as_str().unwrap_or_default().into(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

pub(crate) fn kind_of(object: &Json) -> Kind {
    let text = |key: &str| object[key].as_str().unwrap_or_default();
    Kind::new(text("apiVersion"), text("kind"))
}

pub(crate) type Manifest = BTreeMap<Key, Json>;

/// What helm keeps up to date: neither hooks nor the objects of `crds/` folders.
pub(crate) fn of(documents: &[Document], home: &str) -> Manifest {
    let objects = documents.iter().filter(|it| !it.from_crds && it.hooks().is_empty());
    objects.map(|it| (Key::of(&it.object, home), it.object.clone())).collect()
}

/// Whether the object asks helm never to delete it.
pub(crate) fn is_kept(object: &Json) -> bool {
    asks_to_be_kept(object["metadata"]["annotations"][RESOURCE_POLICY].as_str())
}

/// What helm must start from, so that it reaches `goal` whichever of the other two the cluster has.
///
/// By itself it starts from the last good revision, and never takes back what a failed one added.
pub(crate) fn either(mut earlier: Manifest, later: Manifest, goal: &Manifest) -> Manifest {
    for (key, later) in later {
        let object = match (earlier.remove(&key), goal.get(&key)) {
            (Some(earlier), Some(goal)) if earlier["apiVersion"] == later["apiVersion"] => {
                blend(earlier, later, goal)
            }
            _ => later,
        };
        earlier.insert(key, object);
    }
    earlier
}

/// Differs from `goal` wherever one of the two does.
fn blend(earlier: Json, later: Json, goal: &Json) -> Json {
    match (earlier, later) {
        (Json::Object(mut earlier), Json::Object(later)) => {
            let mut blended = serde_json::Map::new();
            for (key, later) in later {
                let value = match earlier.remove(&key) {
                    Some(earlier) => Some(blend(earlier, later, &goal[&key])),
                    None => Some(later).filter(|it| *it != goal[&key]),
                };
                blended.extend(value.map(|value| (key, value)));
            }
            blended.extend(earlier.into_iter().filter(|(key, value)| *value != goal[key]));
            blended.into()
        }
        (earlier, later) if later == *goal => earlier,
        (_, later) => later,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_start_differs_from_the_goal_wherever_the_cluster_may() {
        for (good, failed, goal, start) in [
            // The same again, and then taken back.
            (
                json!({"a": 1, "b": 1}),
                json!({"a": 2, "c": 1}),
                json!({"a": 2, "c": 1}),
                json!({"a": 1, "b": 1}),
            ),
            (
                json!({"a": 1, "b": 1}),
                json!({"a": 2, "c": 1}),
                json!({"a": 1, "b": 1}),
                json!({"a": 2, "c": 1}),
            ),
            (
                json!({"m": {"a": 1}}),
                json!({"m": {"b": 1}}),
                json!({"m": {}}),
                json!({"m": {"a": 1, "b": 1}}),
            ),
            (json!({"a": [1]}), json!({"a": [1]}), json!({"a": [1]}), json!({"a": [1]})),
        ] {
            assert_eq!(blend(good, failed, &goal), start);
        }
    }

    #[test]
    fn a_start_has_the_objects_of_both() {
        let manifest = |name| {
            let object = json!({"kind": "A", "metadata": {"name": name, "namespace": "home"}});
            Manifest::from([(Key::of(&object, "home"), object)])
        };
        let start = either(manifest("x"), manifest("y"), &Manifest::new());
        assert_eq!(Vec::from_iter(start.keys().map(Key::to_string)), ["A x", "A y"]);
    }
}
