//! Typed notes in a record's private part.

use plumb_core::{Map, Problem, Value, provider::Object};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::text_at;

/// The key of the object's UID.
pub(crate) const UID: &str = "uid";

/// What proves which object a record is of. A Release has none.
pub fn uid(object: &Object) -> Option<&str> {
    text_at(&object.private, &[UID])
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) fn read<T: Default + DeserializeOwned>(
    object: &Object,
    key: &str,
) -> Result<T, Problem> {
    let Some(note) = object.private.get(key) else { return Ok(T::default()) };
    let read = match note.as_str() {
        Some(text) => serde_json::from_str(text).ok(),
        None => note.to_exposed_json().and_then(|json| serde_json::from_value(json).ok()),
    };
    // The parser's message could quote a secret.
    read.ok_or_else(|| {
        Problem::new(format!("the record of `{}` has a `{key}` that cannot be read", object.id))
            .hint("use the version of plumb that wrote it, or a later one")
    })
}

/// A note that is the default takes no room. A secret one is kept as text, so that the large whole
/// numbers of a live object keep their digits.
pub(crate) fn write<T: Default + PartialEq + Serialize>(
    private: &mut Map,
    key: &str,
    note: &T,
    secret: bool,
) {
    if is_default(note) {
        private.remove(key);
        return;
    }
    let json = json!(note);
    let value = if secret { Value::from(json.to_string()).into_secret() } else { json.into() };
    private.insert(key.into(), value);
}
