//! Pure rules about Kubernetes objects: what is sent, what comes back, and what a change means.

pub(crate) mod address;
pub(crate) mod annotations;
pub(crate) mod body;
pub(crate) mod choices;
pub(crate) mod containment;
pub(crate) mod derived;
pub(crate) mod inputs;
pub(crate) mod live;
pub(crate) mod naming;
pub(crate) mod notes;
pub(crate) mod outputs;
pub(crate) mod patch;
pub(crate) mod phase;
pub(crate) mod replacement;
pub(crate) mod restart;
pub(crate) mod scope;
pub(crate) mod upholders;

use plumb_core::{Map, Value};

/// The value at `path`, looking through secrets.
pub(crate) fn at<'a>(object: &'a Map, path: &[&str]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    rest.iter().try_fold(object.get(*first)?, |value, key| value.get(key))
}

/// The text at `path`, unless it is empty.
pub(crate) fn text_at<'a>(object: &'a Map, path: &[&str]) -> Option<&'a str> {
    at(object, path)?.as_str().filter(|text| !text.is_empty())
}

/// Whether the value at `path`, or one above it, is unknown.
fn is_unknown(object: &Map, path: &[&str]) -> bool {
    (1..=path.len())
        .any(|end| at(object, &path[..end]).map(Value::exposed) == Some(&Value::Unknown))
}

/// The object at `path`, made where it is missing. `None` if something else is in the way.
pub(crate) fn object_at<'a>(object: &'a mut Map, path: &[&str]) -> Option<&'a mut Map> {
    path.iter().try_fold(object, |map, key| {
        let value = map.entry((*key).to_owned()).or_default();
        if *value == Value::Null {
            *value = Value::Object(Map::new());
        }
        value.as_object_mut()
    })
}

/// The properties of a JSON object.
pub(crate) fn properties(json: serde_json::Value) -> Map {
    match Value::from(json) {
        Value::Object(map) => map,
        _ => Map::new(),
    }
}

/// The reverse of [`properties`], with secrets exposed. `None` while a part is unknown.
pub(crate) fn exposed_json(object: &Map) -> Option<serde_json::Value> {
    Value::Object(object.clone()).to_exposed_json()
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Properties from JSON, in which `"?"` is an unknown and `{"secret": x}` is a secret.
    pub(crate) fn map(json: serde_json::Value) -> Map {
        fn mark(value: Value) -> Value {
            match value {
                Value::String(text) if text == "?" => Value::Unknown,
                Value::Array(items) => Value::Array(items.into_iter().map(mark).collect()),
                Value::Object(mut map) => match map.remove("secret") {
                    Some(hidden) => mark(hidden).into_secret(),
                    None => Value::Object(map.into_iter().map(|(k, v)| (k, mark(v))).collect()),
                },
                other => other,
            }
        }
        mark(json.into()).as_object().unwrap().clone()
    }
}
