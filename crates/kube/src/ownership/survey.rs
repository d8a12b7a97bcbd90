//! Splits a declared object into the fields that the server gives a holder, each with its live value.
//!
//! Which lists have keys, and which maps are one field, is read from `managedFields`. So no schema
//! is needed, and custom resources work as built-in kinds do.

use plumb_core::{PropertyPath, Segment};
use serde_json::Value as Json;

use super::{
    likeness::alike,
    managers::Managers,
    path::{FieldPath, Step},
    set::FieldSet,
};

/// Maps whose keys have nothing to do with each other, and often have different holders.
const OPEN_MAPS: &[&str] =
    &["annotations", "binaryData", "data", "hard", "labels", "limits", "requests"];

/// What names an object, or is not ours to say.
const NO_FIELDS: &[&[&str]] =
    &[&["apiVersion"], &["kind"], &["status"], &["metadata", "name"], &["metadata", "namespace"]];

#[derive(Clone, Debug)]
pub(crate) struct Field<'a> {
    pub(crate) path: FieldPath,
    /// Where it is in the declared object.
    pub(crate) at: PropertyPath,
    pub(crate) declared: &'a Json,
    pub(crate) live: Option<&'a Json>,
}

/// The fields of `declared`. A part that `live` lacks altogether counts as one.
pub(super) fn fields<'a>(
    declared: &'a Json,
    live: &'a Json,
    managers: &Managers,
) -> Vec<Field<'a>> {
    let (path, at) = Default::default();
    let mut fields = Vec::new();
    split(Field { path, at, declared, live: Some(live) }, &managers.sets(), &mut fields);
    fields
}

/// `live` with the values of `declared`.
pub(crate) fn overlay(declared: &Json, live: &Json) -> Json {
    let mut merged = live.clone();
    for field in fields(declared, live, &Managers::of(live)) {
        if !alike(&field.path, field.declared, field.live, false) {
            field.path.set(&mut merged, field.declared.clone());
        }
    }
    merged
}

/// Whether the map at `path` is a mere collection, of which no key depends on another.
pub(super) fn is_open(path: &FieldPath) -> bool {
    path.0.len() <= 1
        || path.0.last().is_some_and(|it| OPEN_MAPS.iter().any(|name| it.is_field(name)))
}

/// `sets` are what each manager holds below the field.
fn split<'a>(field: Field<'a>, sets: &[&FieldSet], fields: &mut Vec<Field<'a>>) {
    let Some(parts) = parts(&field, sets) else { return fields.push(field) };
    for (step, segment, declared) in parts {
        let path = field.path.join(step.clone());
        if path.0.len() <= 2 && NO_FIELDS.iter().any(|names| FieldPath::of(names) == path) {
            continue;
        }
        let at = PropertyPath([&field.at.0[..], &[segment]].concat());
        let live = field.live.and_then(|live| step.find(live));
        let below: Vec<_> = sets.iter().filter_map(|set| set.children.get(&step)).collect();
        split(Field { path, at, declared, live }, &below, fields);
    }
}

/// `None` if the field is not divided.
fn parts<'a>(field: &Field<'a>, sets: &[&FieldSet]) -> Option<Vec<(Step, Segment, &'a Json)>> {
    let sample = sets.iter().flat_map(|set| set.children.keys()).next();
    match field.declared {
        Json::Object(map) => {
            let is_atomic = sample.is_none() && !sets.is_empty();
            let is_divided = is_open(&field.path) || (field.live.is_some() && !is_atomic);
            let part = |(name, value): (&String, _)| {
                (Step::Field(name.clone()), Segment::Key(name.clone()), value)
            };
            is_divided.then(|| map.iter().map(part).collect())
        }
        Json::Array(items) if field.live.is_some() => {
            let names: Vec<String> = match sample {
                Some(Step::Item(_)) => Vec::new(),
                Some(step) => step.key()?.into_keys().collect(),
                None if sets.is_empty() => usual_key(&field.path, items.first()?)?,
                None => return None,
            };
            let part = |(index, item): (usize, &'a Json)| {
                let step = match names.is_empty() {
                    true => Step::Item(item.to_string()),
                    false => held_as(item, &names, sets),
                };
                (step, Segment::Index(index), item)
            };
            Some(items.iter().enumerate().map(part).collect())
        }
        _ => None,
    }
}

/// The step to an element. Where it leaves a part of its key to a default, the server's is taken.
fn held_as(element: &Json, names: &[String], sets: &[&FieldSet]) -> Step {
    let own = Step::to_element(element, names.iter().map(String::as_str));
    if own.key().is_some_and(|key| key.len() == names.len()) {
        return own;
    }
    let alone = Json::Array(vec![element.clone()]);
    let mut held = sets.iter().flat_map(|set| set.children.keys());
    held.find(|step| step.find(&alone).is_some()).cloned().unwrap_or(own)
}

/// The key of a built-in list that nobody holds, as in an object with no `managedFields`.
fn usual_key(list: &FieldPath, element: &Json) -> Option<Vec<String>> {
    let Step::Field(name) = list.0.last()? else { return None };
    let names: &[&str] = match name.as_str() {
        "containers" | "initContainers" | "env" | "volumes" | "webhooks" => &["name"],
        "volumeMounts" => &["mountPath"],
        "ports" if element.get("containerPort").is_some() => &["containerPort", "protocol"],
        "ports" => &["port", "protocol"],
        _ => return None,
    };
    element.get(names[0]).map(|_| names.iter().map(ToString::to_string).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::managers::tests::entry, *};

    fn surveyed(declared: Json, mut live: Json, held: &[&str]) -> Vec<String> {
        live["metadata"]["managedFields"] = json!([entry("a Apply", held)]);
        let line = |it: &Field<'_>| format!("{} {}", it.path, it.live.unwrap_or(&Json::Null));
        fields(&declared, &live, &Managers::of(&live)).iter().map(line).collect()
    }

    #[test]
    fn elements_are_paired_by_key_and_not_by_position() {
        let declared = json!({"spec": {"sides": [{"id": "app", "image": "new"}, {"id": "gone"}]}});
        let live = json!({"spec": {"sides": [{"id": "injected"}, {"id": "app", "image": "old"}]}});
        assert_eq!(
            surveyed(declared, live, &[r#"spec/sides/k:{"id":"app"}/image"#]),
            [
                r#"spec.sides[id="app"].id "app""#,
                r#"spec.sides[id="app"].image "old""#,
                r#"spec.sides[id="gone"] null"#
            ]
        );
    }

    #[test]
    fn what_is_held_whole_is_one_field_and_an_open_map_never_is() {
        let object = json!({"kind": "K", "metadata": {"name": "n", "labels": {"a": "1"}},
            "spec": {"selector": {"a": "1"}, "args": ["x"]}});
        assert_eq!(
            surveyed(object.clone(), object, &["metadata/labels", "spec/selector", "spec/args"]),
            [r#"metadata.labels.a "1""#, r#"spec.args ["x"]"#, r#"spec.selector {"a":"1"}"#]
        );
    }

    #[test]
    fn a_list_that_nobody_holds_has_its_usual_key() {
        let object = json!({"spec": {"ports": [{"port": 80}]}});
        assert_eq!(
            surveyed(object.clone(), object, &["other"]),
            [r#"spec.ports[port=80,protocol="TCP"].port 80"#]
        );
    }
}
