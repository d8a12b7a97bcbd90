//! What differs between two sets of properties.

use std::collections::BTreeSet;

use crate::{Map, PropertyPath, Segment, Value};

/// One difference. A side that lay anywhere under a secret is itself secret.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Where the sides differ.
    pub path: PropertyPath,
    /// The old value; `None` if the property is added.
    pub old: Option<Value>,
    /// The new value; `None` if the property is removed.
    pub new: Option<Value>,
}

/// A declared value that somebody else has changed.
#[derive(Clone, Debug, PartialEq)]
pub struct Drift {
    /// From the declared value to the live one.
    pub change: Change,
    /// Who changed it, if that is on record.
    pub by: Option<String>,
    /// When, in RFC 3339.
    pub at: Option<String>,
    /// What to do about it, where setting it back is not possible or would not last.
    pub advice: Option<String>,
}

impl From<Change> for Drift {
    fn from(change: Change) -> Self {
        Self { change, by: None, at: None, advice: None }
    }
}

/// The smallest parts that differ, in key order. Arrays are compared by position.
///
/// Secrecy alone is no difference, and an unknown differs from everything. Secret objects are
/// entered, so that a plan can say which key changed without showing its value.
pub fn between(old: &Map, new: &Map) -> Vec<Change> {
    let mut walk = Walk::default();
    walk.objects(old, new, false);
    walk.changes
}

#[derive(Default)]
struct Walk {
    path: Vec<Segment>,
    changes: Vec<Change>,
}

impl Walk {
    fn objects(&mut self, old: &Map, new: &Map, secret: bool) {
        for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            self.enter(Segment::Key(key.clone()), old.get(key), new.get(key), secret);
        }
    }

    fn enter(&mut self, at: Segment, old: Option<&Value>, new: Option<&Value>, secret: bool) {
        let secret = secret || [old, new].iter().any(|side| matches!(side, Some(Value::Secret(_))));
        self.path.push(at);
        match (old.map(Value::exposed), new.map(Value::exposed)) {
            (Some(Value::Object(old)), Some(Value::Object(new))) => self.objects(old, new, secret),
            (Some(Value::Array(old)), Some(Value::Array(new))) => {
                for index in 0..old.len().max(new.len()) {
                    self.enter(Segment::Index(index), old.get(index), new.get(index), secret);
                }
            }
            (Some(Value::Asset(old)), Some(Value::Asset(new))) if old.is_like(new) => {}
            (old, new) if old == new && old != Some(&Value::Unknown) => {}
            (old, new) => {
                let keep =
                    |side: &Value| if secret { side.clone().into_secret() } else { side.clone() };
                let path = PropertyPath(self.path.clone());
                self.changes.push(Change { path, old: old.map(keep), new: new.map(keep) });
            }
        }
        self.path.pop();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn map(json: serde_json::Value) -> Map {
        Value::from(json).as_object().unwrap().clone()
    }

    fn secret(map: Map) -> Map {
        map.into_iter().map(|(key, value)| (key, value.into_secret())).collect()
    }

    fn show(old: &Map, new: &Map) -> String {
        let side =
            |side: Option<Value>| side.map_or("-".into(), |v| v.to_masked_json().to_string());
        let line = |c: Change| format!("{}: {} => {}\n", c.path, side(c.old), side(c.new));
        between(old, new).into_iter().map(line).collect()
    }

    #[test]
    fn only_the_smallest_differing_parts_are_listed() {
        let old = map(json!({"spec": {"ports": [80, 81], "a.b": 1, "same": {}}, "gone": true}));
        let new = map(json!({"spec": {"ports": [80, 82, 83], "a.b": 2, "same": {}}}));
        insta::assert_snapshot!(show(&old, &new), @r#"
        gone: true => -
        spec["a.b"]: 1 => 2
        spec.ports[1]: 81 => 82
        spec.ports[2]: - => 83
        "#);
    }

    #[test]
    fn a_secret_on_either_side_masks_both() {
        let old = secret(map(json!({"data": {"user": "ann", "password": "old"}})));
        let new = map(json!({"data": {"user": "ann", "password": "new"}}));
        insta::assert_snapshot!(show(&old, &new), @r#"data.password: "[secret]" => "[secret]""#);
    }

    #[test]
    fn secrecy_alone_is_no_difference() {
        let plain = map(json!({"data": {"key": "value"}}));
        assert_eq!(between(&plain, &secret(plain.clone())), []);
    }

    #[test]
    fn an_unknown_differs_even_from_an_unknown() {
        let unknown = Map::from([("ip".into(), Value::Unknown)]);
        assert_eq!(between(&unknown, &unknown).len(), 1);
    }
}
