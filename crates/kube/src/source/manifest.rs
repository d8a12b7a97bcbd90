//! A source's objects, each with the place where it was written.

use plumb_core::{Events, Map, Problem, Value, event::Severity, yaml};
use serde_json::Value as Json;

use crate::object::{
    address::{Address, Kind},
    at, naming, text_at,
};

/// Doubles, which are all that the SDKs have, hold every whole number up to this one.
const MAX_EXACT: u64 = 1 << 53;

/// What should be an object, or a list of objects.
#[derive(Debug)]
pub(super) struct Manifest {
    pub(super) value: Value,
    /// Such as ``document 2 of `web.yaml` (line 14)``.
    pub(super) origin: String,
}

/// An object that has a kind and a name.
#[derive(Debug)]
pub(super) struct Member {
    pub(super) object: Map,
    pub(super) origin: String,
}

impl Member {
    pub(super) fn address(&self) -> Result<Address, Problem> {
        Address::of(&self.object)
    }
}

/// The documents of a text, which is called `name` in messages.
pub(super) fn parse(name: &str, text: &str, events: &Events) -> Result<Vec<Manifest>, Problem> {
    let mut manifests = Vec::new();
    for document in yaml::stream(text) {
        let document = document.map_err(|error| unreadable(name, &error))?;
        if let Some(repeated) = document.repeated_key() {
            events.say(Severity::Warning, format!("{name}, {repeated}, and its last value counts"));
        }
        let origin = format!("document {} of {name} (line {})", document.number, document.line);
        // A schema's bounds are doubles to the server too.
        if document.value["kind"] != "CustomResourceDefinition" && is_rounded(&document.value) {
            events.say(
                Severity::Warning,
                format!("{origin} has a whole number beyond 2^53, which is rounded"),
            );
        }
        if document.value.as_object().is_none_or(|fields| !fields.is_empty()) {
            manifests.push(Manifest { value: document.value.into(), origin });
        }
    }
    Ok(manifests)
}

pub(super) fn unreadable(name: &str, error: &yaml::Error) -> Problem {
    Problem::caused(format!("cannot read the YAML of {name}"), error)
        .hint("correct the manifest at that line")
}

fn is_rounded(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(is_rounded),
        Json::Object(fields) => fields.values().any(is_rounded),
        scalar => scalar.as_i64().is_some_and(|it| it.unsigned_abs() > MAX_EXACT),
    }
}

/// Replaces each list by its items, and refuses what is no object with a kind and a name.
pub(super) fn members(mut left: Vec<Manifest>) -> Result<Vec<Member>, Problem> {
    let mut members = Vec::new();
    left.reverse();
    while let Some(Manifest { value, origin }) = left.pop() {
        let located = |problem: Problem| problem.detail(format!("It is {origin}."));
        let mut object = fields(value).map_err(located)?;
        if let Some(items) = take_items(&mut object) {
            let items = items.into_iter().enumerate().rev();
            left.extend(items.map(|(at, value)| Manifest {
                value,
                origin: format!("item {} in {origin}", at + 1),
            }));
        } else {
            complete(&mut object).map_err(located)?;
            members.push(Member { object, origin });
        }
    }
    Ok(members)
}

/// Of a secret object, all is secret but what names it.
fn fields(value: Value) -> Result<Map, Problem> {
    let mut fields = match value {
        Value::Object(fields) => fields,
        secret => {
            let fields =
                secret.as_object().ok_or_else(|| Problem::new("a manifest is not an object"))?;
            hide(fields, &["apiVersion", "kind"])
        }
    };
    if let Some(metadata @ Value::Secret(_)) = fields.get_mut("metadata")
        && let Some(inner) = metadata.as_object()
    {
        *metadata = Value::Object(hide(inner, &["name", "namespace"]));
    }
    Ok(fields)
}

fn hide(fields: &Map, but: &[&str]) -> Map {
    let mark = |(key, value): (String, Value)| {
        let is_plain = but.contains(&key.as_str());
        (key, if is_plain { value } else { value.into_secret() })
    };
    fields.clone().into_iter().map(mark).collect()
}

/// `None` unless it is a list. The items of a `PodList` need not repeat that they are Pods.
fn take_items(list: &mut Map) -> Option<Vec<Value>> {
    let kind = text_at(list, &["kind"]).and_then(|it| it.strip_suffix("List")).map(str::to_owned);
    let is_secret = matches!(list.get("items")?, Value::Secret(_));
    let mut items = match list.get_mut("items")?.exposed_mut() {
        Value::Array(items) => std::mem::take(items),
        Value::Null if kind.is_some() => Vec::new(),
        _ => return None,
    };
    if let Some((kind, version)) = kind.filter(|it| !it.is_empty()).zip(list.get("apiVersion")) {
        for item in items.iter_mut().filter_map(Value::as_object_mut) {
            item.entry("kind".into()).or_insert_with(|| kind.as_str().into());
            item.entry("apiVersion".into()).or_insert_with(|| version.clone());
        }
    }
    Some(items.into_iter().map(|it| if is_secret { it.into_secret() } else { it }).collect())
}

fn complete(object: &mut Map) -> Result<(), Problem> {
    let kind = Kind::of(object)?;
    naming::check_names(object)?;
    if !naming::is_named(object) {
        let problem = Problem::new(format!("a {} has no `metadata.name`", kind.name));
        return Err(problem.hint(match at(object, &["metadata", "generateName"]) {
            Some(_) => "give it a name in place of `generateName`: its resource is named after it",
            None => "give it a name",
        }));
    }
    object.insert("apiVersion".into(), kind.api_version().into());
    object.remove("status");
    for key in ["data", "stringData"].into_iter().filter(|_| kind.is("", "Secret")) {
        if let Some(data) = object.get_mut(key).filter(|it| **it != Value::Null) {
            *data = std::mem::take(data).into_secret();
        }
    }
    Ok(())
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::json;

    use super::*;

    pub(in crate::source) fn read(text: &str) -> Result<Vec<Member>, Problem> {
        members(parse("`a.yaml`", text, &Events::discard())?)
    }

    fn shown(members: Vec<Member>) -> Json {
        members.into_iter().map(|it| Value::Object(it.object).to_masked_json()).collect()
    }

    #[test]
    fn lists_are_flattened_and_a_secret_s_data_is_marked() {
        let text = "{}\n---\n{kind: List, items: null}\n---\nkind: List\nitems:\n\
            - {apiVersion: core/v1, kind: SecretList, items: [{metadata: {name: a}, stringData: {k: v}}]}\n\
            - {apiVersion: v1, kind: Pod, metadata: {name: b}, status: {}}";
        let expected = json!([
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": "[secret]"},
            {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}},
        ]);
        assert_eq!(shown(read(text).unwrap()), expected);
    }

    #[test]
    fn a_secret_manifest_shows_only_what_names_its_objects() {
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "labels": {}}, "spec": {}});
        let value = Value::from(json!({"kind": "List", "items": [pod]})).into_secret();
        let expected = json!([{"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": "a", "labels": "[secret]"}, "spec": "[secret]"}]);
        assert_eq!(
            shown(members(vec![Manifest { value, origin: String::new() }]).unwrap()),
            expected
        );
    }

    #[test]
    fn what_is_no_object_is_refused_with_its_place() {
        for (text, expected) in [
            ("\n[a]", "a manifest is not an object\n  It is document 1 of `a.yaml` (line 2)."),
            ("{}\n---\nkind: Pod", "no `apiVersion`\n  It is document 2 of `a.yaml` (line 3)."),
            (
                "items: [{apiVersion: v1, kind: Pod}]",
                "a Pod has no `metadata.name`\n  It is item 1 in document 1",
            ),
            ("{apiVersion: v1, kind: Pod, metadata: {name: 7}}", "`metadata.name` is not a text"),
            ("a: b\n---\na: [", "the YAML of `a.yaml`\n  document 2, line 3"),
        ] {
            let problem = read(text).unwrap_err().to_string();
            assert!(problem.contains(expected), "{problem}");
        }
    }
}
