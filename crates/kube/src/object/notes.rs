//! Typed notes in a record's private part.

use plumb_core::{Map, Problem, Value, provider::Object};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) fn read<T: Default + DeserializeOwned>(
    object: &Object,
    key: &str,
) -> Result<T, Problem> {
    let Some(note) = object.private.get(key) else { return Ok(T::default()) };
    // The parser's message could quote a secret.
    note.to_exposed_json().and_then(|json| serde_json::from_value(json).ok()).ok_or_else(|| {
        Problem::new(format!("the record of `{}` has a `{key}` that cannot be read", object.id))
            .hint("use the version of plumb that wrote it, or a later one")
    })
}

/// A note that is the default takes no room.
pub(crate) fn write<T: Default + PartialEq + Serialize>(
    private: &mut Map,
    key: &str,
    note: &T,
    secret: bool,
) {
    let value = Value::from(json!(note));
    match is_default(note) {
        true => private.remove(key),
        false => private.insert(key.into(), if secret { value.into_secret() } else { value }),
    };
}
