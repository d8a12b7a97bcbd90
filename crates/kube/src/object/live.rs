//! Reads JSON as the server sends it, in which what is missing counts as empty.

use serde_json::Value as Json;

pub(crate) fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

pub(crate) fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

/// Whether the object's deletion has begun.
pub(crate) fn is_terminating(object: &Json) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}
