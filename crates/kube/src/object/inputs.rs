//! From what the program wrote to what is applied and recorded.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use plumb_core::{Map, Problem, TypeToken, Value};
use serde_json::Value as Json;

use super::{address::Kind, annotations, is_unknown, naming::check_names, object_at, properties};

/// What only the server may set. Manifests saved from a cluster carry these.
const SERVER_METADATA: &[&str] = &[
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// Validates an object and brings it to the one form in which it is compared and sent.
pub(crate) fn normalise(token: &TypeToken, inputs: &Map) -> Result<(Kind, Map), Problem> {
    if token.as_str().starts_with("kubernetes:helm.sh/") {
        return Err(Problem::unsupported(format!("the Helm resource `{token}`")));
    }
    normalise_object(inputs)
}

/// As [`normalise`], for an object that is no resource.
pub(crate) fn normalise_object(inputs: &Map) -> Result<(Kind, Map), Problem> {
    let kind = Kind::of(inputs)?;
    if kind.name.ends_with("List") && inputs.contains_key("items") {
        return Err(Problem::new(format!("`{}` is a list, and not an object", kind.name))
            .hint("declare each of its items as a resource"));
    }
    annotations::check(inputs)?;

    if inputs.values().any(|input| input.any(&|part| matches!(part, Value::Asset(_)))) {
        return Err(Problem::new("a Kubernetes object cannot hold an asset or an archive")
            .hint("read the file in the program, and pass its text"));
    }

    let mut object = inputs.clone();
    for input in object.values_mut() {
        input.walk_mut(&mut |part| {
            if let Value::Reference(reference) = part {
                *part = reference.to_plain();
            }
        });
    }
    object.insert("apiVersion".into(), kind.api_version().into());
    let metadata_is_unknown = is_unknown(&object, &["metadata"]);
    match object_at(&mut object, &["metadata"]) {
        Some(metadata) => metadata.retain(|key, _| !SERVER_METADATA.contains(&key.as_str())),
        None if metadata_is_unknown => {}
        None => return Err(Problem::new("`metadata` is not an object")),
    }
    check_names(&object)?;
    if kind.is_official() {
        // An applied null would claim the field. In custom resources it can be data.
        drop_nulls(&mut object);
    }
    if kind.is_definition() {
        object.remove("status");
        rename_extensions(&mut object, '_', '-');
    }
    if kind.is("", "Secret") {
        encode_string_data(&mut object)?;
    }
    Ok((kind, object))
}

/// The inputs that would declare a live object as it is.
pub(crate) fn of_live(token: &TypeToken, mut live: Json) -> Result<Map, Problem> {
    const BOOKKEEPING: &[&str] =
        &["deployment.kubernetes.io/revision", "kubectl.kubernetes.io/last-applied-configuration"];
    live.as_object_mut().map(|object| object.remove("status"));
    if let Some(Json::Object(map)) = live.pointer_mut("/metadata/annotations") {
        map.retain(|key, _| !(BOOKKEEPING.contains(&key.as_str()) || annotations::is_mark(key)));
    }
    if let Some(Json::Object(metadata)) = live.get_mut("metadata") {
        metadata.retain(|_, value| value.as_object().is_none_or(|map| !map.is_empty()));
    }
    normalise(token, &properties(live)).map(|(_, inputs)| inputs)
}

/// The SDKs spell a schema's `x-kubernetes-…` keys with underscores.
pub(crate) fn rename_extensions(object: &mut Map, from: char, to: char) {
    const EXTENSIONS: &[&str] = &[
        "x-kubernetes-embedded-resource",
        "x-kubernetes-int-or-string",
        "x-kubernetes-list-map-keys",
        "x-kubernetes-list-type",
        "x-kubernetes-map-type",
        "x-kubernetes-preserve-unknown-fields",
        "x-kubernetes-validations",
    ];
    let spell = |joint: char| move |key: &&str| key.replace('-', &joint.to_string());
    let renames: Vec<_> = EXTENSIONS.iter().map(|key| (spell(from)(key), spell(to)(key))).collect();
    each_object(object, &mut |map| {
        for (old, new) in &renames {
            if let Some(value) = map.remove(old) {
                map.insert(new.clone(), value);
            }
        }
    });
}

fn drop_nulls(object: &mut Map) {
    each_object(object, &mut |map| map.retain(|_, value| *value.exposed() != Value::Null));
}

fn each_object(object: &mut Map, visit: &mut impl FnMut(&mut Map)) {
    fn inside(value: &mut Value, visit: &mut impl FnMut(&mut Map)) {
        match value.exposed_mut() {
            Value::Object(map) => each_object(map, visit),
            Value::Array(items) => items.iter_mut().for_each(|item| inside(item, visit)),
            _ => {}
        }
    }
    visit(object);
    object.values_mut().for_each(|value| inside(value, visit));
}

/// Moves `stringData` into `data`. The server would too, but then never removes a dropped key.
fn encode_string_data(secret: &mut Map) -> Result<(), Problem> {
    let mut data = secret.remove("data").unwrap_or(Value::Object(Map::new()));
    let plain = secret.remove("stringData").unwrap_or(Value::Object(Map::new()));
    match (data.exposed_mut(), plain.exposed()) {
        (Value::Object(data), Value::Object(plain)) => {
            for (key, value) in plain {
                let encoded = match value.exposed() {
                    Value::String(text) => STANDARD.encode(text).into(),
                    Value::Unknown => Value::Unknown,
                    _ => {
                        return Err(Problem::new(format!("`stringData.{key}` is not a text"))
                            .hint("quote it"));
                    }
                };
                data.insert(key.clone(), encoded);
            }
        }
        (data @ Value::Unknown, _) | (data, Value::Unknown) => *data = Value::Unknown,
        _ => return Err(Problem::new("a Secret's `data` and `stringData` must be objects")),
    }
    if data.as_object().is_none_or(|data| !data.is_empty()) {
        secret.insert("data".into(), data.into_secret());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::object::tests::map;

    fn normalised(class: &str, inputs: Json) -> Result<Map, Problem> {
        let token = format!("kubernetes:core/v1:{class}").parse().unwrap();
        normalise(&token, &map(inputs)).map(|(_, object)| object)
    }

    #[test]
    fn string_data_is_encoded_and_wins_over_data() {
        let secret = json!({"apiVersion": "v1", "kind": "Secret",
            "data": {"a": "b2xk", "b": "b2xk"}, "stringData": {"secret": {"a": "new", "c": "?"}}});
        let expected = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {},
            "data": {"secret": {"a": "bmV3", "b": "b2xk", "c": "?"}}});
        assert_eq!(normalised("Secret", secret), Ok(map(expected)));
    }

    #[test]
    fn nulls_are_dropped_except_from_custom_resources() {
        let spec = |api_version| {
            let inputs = json!({"apiVersion": api_version, "kind": "K", "spec": [{"a": null}]});
            normalised("K", inputs).unwrap()["spec"].to_masked_json()
        };
        assert_eq!(spec("apps/v1"), json!([{}]));
        assert_eq!(spec("example.com/v1"), json!([{"a": null}]));
    }

    #[test]
    fn what_cannot_be_applied_is_refused_by_name() {
        let with = |metadata| json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata});
        for (class, inputs, expected) in [
            ("Pod", with(json!({"name": "../x"})), "not a valid `metadata.name`"),
            ("Pod", with(json!({"namespace": 7})), "`metadata.namespace` is not a text"),
            ("Pod", with(json!("text")), "`metadata` is not an object"),
            ("Pod", with(json!({"annotations": {"pulumi.com/waitFor": "x"}})), "waitFor"),
            ("Pod", with(json!({"annotations": {"pulumi.com/timeoutSeconds": "1m"}})), "malformed"),
            ("Pod", json!({"apiVersion": "a/b/c", "kind": "Pod"}), "not a valid `apiVersion`"),
            ("Pod", json!({"apiVersion": "v1"}), "no `kind`"),
            ("PodList", json!({"apiVersion": "v1", "kind": "PodList", "items": []}), "is a list"),
        ] {
            let message = normalised(class, inputs).unwrap_err().message;
            assert!(message.contains(expected), "{message}");
        }
    }
}
