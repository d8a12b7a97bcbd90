//! The body of a server-side apply.

use std::fmt::Write as _;

use plumb_core::{Map, PathPattern, Problem, Value};
use serde_json::Value as Json;

use super::{annotations::OWNER, object_at};

/// What must be true of the live object for an apply to go through.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Precondition<'a> {
    /// There is none.
    Absent,
    /// It is the one with this UID.
    Uid(&'a str),
}

/// Checked inputs with the owner's mark and the precondition added.
pub(crate) fn build(
    inputs: &Map,
    owner: &str,
    precondition: Precondition<'_>,
) -> Result<Json, Problem> {
    let mut object = inputs.clone();
    object_at(&mut object, &["metadata", "annotations"])
        .ok_or_else(|| Problem::new("`metadata.annotations` is not an object"))?
        .insert(OWNER.into(), owner.into());
    let (key, value) = match precondition {
        // The server ignores a version when it creates, and this one is stale for any that exists.
        Precondition::Absent => ("resourceVersion", "1"),
        Precondition::Uid(uid) => ("uid", uid),
    };
    object_at(&mut object, &["metadata"]).map(|metadata| metadata.insert(key.into(), value.into()));
    Value::Object(object).to_exposed_json().ok_or_else(|| Problem::new("an input is not known"))
}

/// `inputs` with the `live` value wherever they declare one that is `ignored`.
///
/// Sending the recorded value would undo what somebody has made of it, or conflict with them.
pub(crate) fn with_live_values(inputs: &Map, live: &Map, ignored: &[PathPattern]) -> Map {
    /// Takes out what `declared` lacks, so that no field is claimed that was not ours.
    fn trim(declared: &Map, object: &mut Map) {
        object.retain(|key, value| {
            let declared = declared.get(key);
            if let (Some(declared), Some(object)) =
                (declared.and_then(Value::as_object), value.as_object_mut())
            {
                trim(declared, object);
            }
            declared.is_some()
        });
    }
    let mut object = inputs.clone();
    for pattern in ignored {
        pattern.restore(live, &mut object);
    }
    trim(inputs, &mut object);
    object
}

/// JSON text that means the same as YAML, which is how the server reads it.
pub(crate) fn encode(body: &Json) -> Vec<u8> {
    let json = body.to_string();
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                let _ = write!(safe, "\\u{:04x}", u32::from(c));
            }
            _ => safe.push(c),
        }
    }
    safe.into_bytes()
}

/// Removes the nulls at `fields`, spelt as in the server's errors. Says whether there were any.
///
/// A plain create drops a null that a custom resource's schema doesn't allow; an apply refuses it.
pub(crate) fn drop_refused_nulls(body: &mut Json, fields: &[&str]) -> bool {
    fn walk(json: &mut Json, path: &str, fields: &[&str], dropped: &mut bool) {
        match json {
            Json::Object(map) => map.retain(|key, value| {
                let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                walk(value, &path, fields, dropped);
                let refused = value.is_null() && fields.contains(&path.as_str());
                *dropped |= refused;
                !refused
            }),
            Json::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    walk(item, &format!("{path}[{index}]"), fields, dropped);
                }
            }
            _ => {}
        }
    }
    let mut dropped = false;
    walk(body, "", fields, &mut dropped);
    dropped
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::tests::map;

    #[test]
    fn characters_that_yaml_would_change_are_escaped() {
        let text = "a\u{85}b \u{2028} 😀/";
        let encoded = encode(&json!(text));
        assert_eq!(str::from_utf8(&encoded), Ok("\"a\\u0085b \\u2028 😀/\""));
        assert_eq!(serde_json::from_slice::<String>(&encoded).unwrap(), text);
    }

    #[test]
    fn an_ignored_field_takes_its_live_value_and_brings_no_others() {
        let inputs = map(json!({"spec": {"replicas": 1, "image": "new", "labels": {"a": "1"}}}));
        let live =
            map(json!({"spec": {"replicas": 5, "image": "old", "labels": {"a": "2", "b": "2"}}}));
        let ignored = ["spec.replicas", "spec.labels"].map(|it| it.parse().unwrap());
        assert_eq!(
            with_live_values(&inputs, &live, &ignored),
            map(json!({"spec": {"replicas": 5, "image": "new", "labels": {"a": "2"}}}))
        );
    }

    #[test]
    fn only_the_refused_nulls_are_dropped() {
        let mut body = json!({"spec": {"list": [{"a": null, "b": 1}], "values": {"a": null}}});
        assert!(drop_refused_nulls(&mut body, &["spec.list[0].a", "spec.list[0].b"]));
        assert_eq!(body, json!({"spec": {"list": [{"b": 1}], "values": {"a": null}}}));
        assert!(!drop_refused_nulls(&mut body, &["spec.list[0].b"]));
    }
}
