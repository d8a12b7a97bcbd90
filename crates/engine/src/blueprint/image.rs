//! Values as a plan keeps them, to be compared with later ones.

use std::collections::BTreeMap;

use plumb_core::{Map, PathPattern, Value, diff, event::Step, monitor::Goal, special::UNKNOWN};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

/// A value as JSON text, with its secrets in clear.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Image(String);

impl Image {
    pub(super) fn of(mut value: Value) -> Self {
        value.walk_mut(&mut |part| {
            match part {
                Value::Reference(reference) => *part = reference.to_plain(),
                // Its path may be another on the machine that applies the plan.
                Value::Asset(asset) if asset.hash.is_some() => *part = json!(asset.hash).into(),
                _ => {}
            }
            if *part == Value::Unknown {
                *part = UNKNOWN.into();
            }
        });
        Self(value.to_exposed_json().unwrap_or_default().to_string())
    }

    pub(super) fn of_map(map: &Map) -> Self {
        Self::of(Value::Object(map.clone()))
    }

    pub(super) fn unknown() -> Self {
        Self::of(Value::Unknown)
    }

    /// Where `later` differs, as a phrase. What was unknown may have become anything.
    pub(super) fn departures(&self, later: &Self) -> Option<String> {
        if self == later || *self == Self::unknown() {
            return None;
        }
        let (Some(old), Some(new)) = (self.properties(), later.properties()) else {
            return Some("its inputs".into());
        };
        let mut changes = diff::between(&old, &new);
        changes.retain(|it| it.old.as_ref().and_then(Value::as_str) != Some(UNKNOWN));
        listed(changes.iter().map(|it| it.path.to_string()))
    }

    fn properties(&self) -> Option<Map> {
        Value::from(serde_json::from_str::<Json>(&self.0).ok()?).as_object().cloned()
    }
}

/// The paths as a phrase, if there are any.
pub(super) fn listed(paths: impl Iterator<Item = impl AsRef<str>>) -> Option<String> {
    let paths: Vec<_> = paths.map(|path| format!("`{}`", path.as_ref())).collect();
    (!paths.is_empty()).then(|| paths.join(", "))
}

/// The options that bear on what is done to a resource.
pub(super) fn options(goal: &Goal) -> Image {
    let it = &goal.options;
    let texts =
        |paths: &[PathPattern]| paths.iter().map(ToString::to_string).collect::<Vec<String>>();
    let mut options = Value::from(json!({
        "parent": goal.parent,
        "provider": goal.provider,
        "protect": it.protect.unwrap_or_default(),
        "retainOnDelete": it.retain_on_delete.unwrap_or_default(),
        "deletedWith": it.deleted_with,
        "deleteBeforeReplace": it.delete_before_replace,
        "ignoreChanges": texts(&it.ignore_changes),
        "replaceOnChanges": texts(&it.replace_on_changes),
        "additionalSecretOutputs": it.secret_outputs,
        "import": it.import,
    }));
    if let Some(options) = options.as_object_mut() {
        options.insert("replacementTrigger".into(), it.replacement_trigger.clone());
    }
    Image::of(options)
}

/// What the fields that a step changes have now.
pub(super) fn live(step: &Step) -> BTreeMap<String, Image> {
    // Where an input is unknown the changes start from the record, and the drift tells the rest.
    let is_concerned = |drift: &&diff::Drift| {
        let drifted = &drift.change.path.0;
        step.changes
            .iter()
            .any(|it| it.path.0.starts_with(drifted) || drifted.starts_with(&it.path.0))
    };
    let drift = step.drift.iter().filter(is_concerned).map(|it| (&it.change.path, &it.change.new));
    let fields = step.changes.iter().map(|it| (&it.path, &it.old)).chain(drift);
    fields.map(|(path, it)| (path.to_string(), Image::of(it.clone().unwrap_or_default()))).collect()
}
