//! From a plugin's diff to a plan. Nothing here does I/O.

use std::collections::{BTreeMap, BTreeSet};

use plumb_core::{
    Map, PropertyPath, Segment, Value,
    diff::{self, Change},
    provider::{Desired, Object, Plan, Prior},
};

use crate::wire::proto::{DiffResponse, diff_response::DiffChanges, property_diff::Kind};

pub(super) fn plan(answer: &DiffResponse, desired: &Desired, prior: Prior<'_>) -> Plan {
    let edits = diff::between(&prior.object.inputs, &desired.inputs);
    let differs = match answer.changes() {
        DiffChanges::DiffSome => true,
        DiffChanges::DiffNone => false,
        DiffChanges::DiffUnknown => !edits.is_empty(),
    };
    if !differs {
        return if prior.interrupted {
            Plan::Update(edits)
        } else if prior.object.inputs == desired.inputs {
            Plan::Same
        } else {
            Plan::Equivalent(Object { inputs: desired.inputs.clone(), ..prior.object.clone() })
        };
    }
    let changes = changes(answer, edits, prior.object, &desired.inputs);
    let fixed: Vec<_> = fixed(answer).into_iter().map(|path| format!("`{path}`")).collect();
    if fixed.is_empty() {
        return Plan::Update(changes);
    }
    let reason = format!("{} cannot be changed in place", fixed.join(", "));
    Plan::Replace { changes, reason, delete_first: answer.delete_before_replace }
}

/// The properties whose change needs a replacement.
pub(super) fn fixed(answer: &DiffResponse) -> BTreeSet<&String> {
    let replaces =
        |kind| matches!(kind, Kind::AddReplace | Kind::DeleteReplace | Kind::UpdateReplace);
    let detailed = answer.detailed_diff.iter().filter(|(_, it)| replaces(it.kind()));
    let detailed: BTreeSet<_> = detailed.map(|(path, _)| path).collect();
    if detailed.is_empty() { answer.replaces.iter().collect() } else { detailed }
}

/// The changes that the plugin names or, if it names none, the program's `edits`.
fn changes(answer: &DiffResponse, edits: Vec<Change>, old: &Object, new: &Map) -> Vec<Change> {
    let key = |key: &String| PropertyPath(vec![Segment::Key(key.clone())]);
    let named: Vec<_> = if answer.detailed_diff.is_empty() {
        answer.diffs.iter().chain(&answer.replaces).map(|it| (key(it), &old.outputs)).collect()
    } else {
        let detailed = answer.detailed_diff.iter().map(|(path, it)| {
            let side = if it.input_diff { &old.inputs } else { &old.outputs };
            (path.parse().unwrap_or_else(|_| key(path)), side)
        });
        detailed.collect()
    };
    let all_edits_count = answer.detailed_diff.is_empty() && answer.diffs.is_empty();
    let mut changes = BTreeMap::new();
    for (path, old) in &named {
        if !edits.iter().any(|edit| edit.path.0.starts_with(&path.0)) {
            let change = Change { path: path.clone(), old: at(old, path), new: at(new, path) };
            changes.insert(path.clone(), change);
        }
    }
    for edit in edits {
        if all_edits_count || named.iter().any(|(path, _)| edit.path.0.starts_with(&path.0)) {
            changes.insert(edit.path.clone(), edit);
        }
    }
    changes.into_values().collect()
}

/// The value at `path`. It is secret if it lies under a secret, and unknown under an unknown.
fn at(properties: &Map, path: &PropertyPath) -> Option<Value> {
    let (Segment::Key(first), rest) = path.0.split_first()? else { return None };
    let (mut value, mut secret) = (properties.get(first)?, false);
    for segment in rest {
        secret |= matches!(value, Value::Secret(_));
        value = match (value.exposed(), segment) {
            (Value::Object(map), Segment::Key(key)) => map.get(key)?,
            (Value::Array(items), Segment::Index(index)) => items.get(*index)?,
            (Value::Unknown, _) => break,
            _ => return None,
        };
    }
    Some(if secret { value.clone().into_secret() } else { value.clone() })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value as Json, json};

    use super::*;
    use crate::wire::proto::PropertyDiff;

    fn map(json: Json) -> Arc<Map> {
        Value::from(json).as_object().unwrap().clone().into()
    }

    /// The plan for `{size: 1, tags: {a: 1}}`, whose outputs also hold a secret `login`, in short.
    fn planned(answer: DiffResponse, inputs: Json, interrupted: bool) -> String {
        let recorded = map(json!({"size": 1, "tags": {"a": 1}}));
        let mut outputs = Map::clone(&recorded);
        outputs.insert("login".into(), Value::from(json!({"user": "me"})).into_secret());
        let (id, outputs, private) = ("id".into(), outputs.into(), Map::new());
        let object = &Object { id, identity: None, inputs: recorded, outputs, private };
        let desired = Desired { inputs: map(inputs), identity: None };
        let list = |changes: Vec<Change>| {
            let old = |it: Change| format!("{} was {}", it.path, it.old.unwrap().to_masked_json());
            changes.into_iter().map(old).collect::<Vec<_>>().join(", ")
        };
        match plan(&answer, &desired, Prior { object, interrupted }) {
            Plan::Update(changes) => format!("update: {}", list(changes)),
            Plan::Replace { changes, reason, .. } => format!("{reason}: {}", list(changes)),
            Plan::Equivalent(object) if object.inputs == desired.inputs => "equivalent".into(),
            other => format!("{other:?}"),
        }
    }

    fn answer(changes: DiffChanges) -> DiffResponse {
        DiffResponse { changes: changes.into(), ..DiffResponse::default() }
    }

    #[test]
    fn the_plugins_verdict_rules_and_the_inputs_decide_when_it_has_none() {
        let (same, other) = (json!({"size": 1, "tags": {"a": 1}}), json!({"size": 1, "tags": {}}));
        for (verdict, inputs, interrupted, expected) in [
            (DiffChanges::DiffUnknown, &same, false, "Same"),
            (DiffChanges::DiffUnknown, &other, false, "update: tags.a was 1"),
            (DiffChanges::DiffNone, &other, false, "equivalent"),
            (DiffChanges::DiffNone, &same, true, "update: "),
            (DiffChanges::DiffSome, &same, false, "update: "),
        ] {
            assert_eq!(planned(answer(verdict), inputs.clone(), interrupted), expected);
        }
    }

    #[test]
    fn the_changes_are_those_that_the_plugin_names() {
        let (some, edited) = (answer(DiffChanges::DiffSome), json!({"size": 2, "tags": {"a": 2}}));
        let detail = |kind: Kind| PropertyDiff { kind: kind.into(), input_diff: false };
        let detailed_diff = [
            ("tags".into(), detail(Kind::UpdateReplace)),
            ("login.user".into(), detail(Kind::Delete)),
        ];
        for (answer, expected) in [
            (DiffResponse { diffs: vec!["size".into()], ..some.clone() }, "update: size was 1"),
            (
                DiffResponse { replaces: vec!["size".into()], ..some.clone() },
                "`size` cannot be changed in place: size was 1, tags.a was 1",
            ),
            (
                DiffResponse { detailed_diff: detailed_diff.into(), ..some },
                r#"`tags` cannot be changed in place: login.user was "[secret]", tags.a was 1"#,
            ),
        ] {
            assert_eq!(planned(answer, edited.clone(), false), expected);
        }
    }
}
