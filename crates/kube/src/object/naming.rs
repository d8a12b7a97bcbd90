//! An object's name and namespace, where the program leaves them open.

use plumb_core::{Map, Problem, Value};

use super::{
    annotations::{self, AUTONAMED},
    at, is_unknown, object_at, text_at,
};

/// Names an object that the program has not named: as `prior` was named, or else from `seed`.
pub(crate) fn autoname(
    object: &mut Map,
    logical_name: &str,
    seed: u64,
    prior: Option<&Map>,
) -> Result<(), Problem> {
    if is_named(object) {
        return Ok(());
    }
    if is_unknown(object, &["metadata", "generateName"]) {
        set_metadata(object, "name", Value::Unknown);
        return Ok(());
    }
    let drawn = prior.filter(|prior| annotations::is_on(prior, AUTONAMED));
    // An apply needs a name, so the suffix of a `generateName` is drawn here too.
    let prefix = text_at(object, &["metadata", "generateName"]);
    let name = match (drawn.and_then(|prior| text_at(prior, &["metadata", "name"])), prefix) {
        (Some(name), _) => name.to_owned(),
        (None, Some(prefix)) => format!("{prefix}{:05x}", seed & 0xf_ffff),
        (None, None) => format!("{logical_name}-{:08x}", seed as u32),
    };
    set_metadata(object, "name", name.into());
    if let Some(annotations) = object_at(object, &["metadata", "annotations"]) {
        annotations.insert(AUTONAMED.into(), "true".into());
    }
    check_names(object)
}

/// Gives a namespaced object its `default` namespace, and takes a stray one from any other.
pub(crate) fn place(object: &mut Map, namespaced: bool, default: Value) {
    let path = ["metadata", "namespace"];
    if !namespaced {
        object_at(object, &["metadata"]).map(|metadata| metadata.remove("namespace"));
    } else if text_at(object, &path).is_none() && !is_unknown(object, &path) {
        set_metadata(object, "namespace", default);
    }
}

/// Whether the program gives a name, known or not.
pub(crate) fn is_named(object: &Map) -> bool {
    text_at(object, &["metadata", "name"]).is_some() || is_unknown(object, &["metadata", "name"])
}

/// Whether the name and namespace are known.
pub(crate) fn is_addressed(object: &Map) -> bool {
    ["name", "namespace"].iter().all(|key| !is_unknown(object, &["metadata", key]))
}

fn set_metadata(object: &mut Map, key: &str, value: Value) {
    object_at(object, &["metadata"]).map(|metadata| metadata.insert(key.into(), value));
}

/// Names become parts of a URL. The server checks all else about them.
pub(crate) fn check_names(object: &Map) -> Result<(), Problem> {
    for key in ["name", "namespace"] {
        match at(object, &["metadata", key]).map(Value::exposed) {
            None | Some(Value::Null | Value::Unknown) => {}
            Some(Value::String(text))
                if !text.contains(['/', '%']) && text != "." && text != ".." => {}
            Some(Value::String(text)) => {
                return Err(Problem::new(format!("`{text}` is not a valid `metadata.{key}`"))
                    .hint("use lower-case letters, digits, `-` and `.`"));
            }
            Some(_) => {
                return Err(
                    Problem::new(format!("`metadata.{key}` is not a text")).hint("quote it")
                );
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::tests::map;

    #[test]
    fn a_drawn_name_is_kept_and_a_given_one_is_not_inherited() {
        let named = |inputs, seed, prior: Option<&Map>| {
            let mut object = map(inputs);
            autoname(&mut object, "web", seed, prior).unwrap();
            object
        };
        let name = |object: &Map| at(object, &["metadata", "name"]).cloned();
        let (drawn, given) =
            (named(json!({}), 0xab, None), map(json!({"metadata": {"name": "x"}})));
        assert_eq!(name(&drawn), Some("web-000000ab".into()));
        assert_eq!(named(json!({}), 1, Some(&drawn)), drawn);
        assert_eq!(name(&named(json!({}), 1, Some(&given))), Some("web-00000001".into()));
        let generated = named(json!({"metadata": {"generateName": "job-"}}), 1, None);
        assert_eq!(name(&generated), Some("job-00001".into()));
        assert_eq!(name(&named(json!({"metadata": "?"}), 1, Some(&drawn))), None);
    }

    #[test]
    fn only_a_namespaced_object_has_a_namespace() {
        let placed = |metadata, namespaced| {
            let mut object = map(json!({"metadata": metadata}));
            place(&mut object, namespaced, "shop".into());
            object["metadata"].to_masked_json()
        };
        assert_eq!(placed(json!({"namespace": ""}), true), json!({"namespace": "shop"}));
        assert_eq!(placed(json!({"namespace": "?"}), true), json!({"namespace": "[unknown]"}));
        assert_eq!(placed(json!({"namespace": "stray"}), false), json!({}));
    }
}
