//! From whom an update may take fields without `patchForce`, and how they change hands.

use plumb_core::{Map, Value};
use serde_json::Value as Json;

const DRIFTED: &str = "drifted";
const IMPORT: &str = "import";

/// What a record notes about its object's other field managers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Takeover {
    /// A refresh has found drift, which the next update sets back unless a controller made it.
    pub(crate) drifted: bool,
    pub(crate) import: Import,
}

/// How far an import has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Import {
    /// There was none, or the fields have changed hands.
    #[default]
    Done,
    /// The recorded inputs are the whole object, and not yet a program's.
    Found,
    /// The recorded inputs are a program's, and others still hold those fields too.
    Declared,
}

impl Takeover {
    pub(crate) fn noted(private: &Map) -> Self {
        let import = match private.get(IMPORT).and_then(Value::as_str) {
            Some("found") => Import::Found,
            Some("declared") => Import::Declared,
            _ => Import::Done,
        };
        Self { drifted: private.contains_key(DRIFTED), import }
    }

    /// Notes this in a record that notes nothing yet.
    pub(crate) fn note(self, private: &mut Map) {
        let import = match self.import {
            Import::Done => None,
            Import::Found => Some("found"),
            Import::Declared => Some("declared"),
        };
        private.extend(import.map(|stage| (IMPORT.into(), stage.into())));
        private.extend(self.drifted.then(|| (DRIFTED.into(), Value::Bool(true))));
    }

    /// What is left once the object matches a program, with or without a write.
    pub(crate) fn matched(self, written: bool) -> Self {
        let import = match self.import {
            Import::Found => Import::Declared,
            Import::Declared if !written => Import::Declared,
            Import::Declared | Import::Done => Import::Done,
        };
        Self { drifted: false, import }
    }

    /// Whether fields may be taken from this field manager.
    pub(crate) fn takes_from(self, manager: &str) -> bool {
        self.import != Import::Done || (self.drifted && manager.starts_with("kubectl"))
    }
}

/// The `managedFields` of an object in which `manager` alone holds the fields that it holds.
///
/// A field that is left out of an apply goes only if nobody else holds it.
pub(crate) fn sole_holder(mut entries: Vec<Json>, manager: &str) -> Vec<Json> {
    let is_ours = |entry: &Json| entry["manager"] == manager && entry["operation"] == "Apply";
    let ours = entries.iter().find(|it| is_ours(it)).map(|it| it["fieldsV1"].clone());
    let ours = ours.unwrap_or_default();
    // A subresource's entry is a controller's standing claim, such as an autoscaler's.
    entries.retain_mut(|entry| {
        is_ours(entry)
            || entry.get("subresource").is_some()
            || entry.get_mut("fieldsV1").is_none_or(|theirs| subtract(theirs, &ours))
    });
    entries
}

/// Takes one set of fields from another, and says whether any is left.
fn subtract(theirs: &mut Json, ours: &Json) -> bool {
    let Some(fields) = theirs.as_object_mut() else { return false };
    fields.retain(|key, below| ours.get(key).is_none_or(|ours| subtract(below, ours)));
    !fields.is_empty()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn others_keep_only_the_fields_that_are_not_ours() {
        let entry =
            |manager, fields| json!({"manager": manager, "operation": "Apply", "fieldsV1": fields});
        let ours = entry("us", json!({"f:data": {"f:a": {}}, "f:replicas": {}}));
        let mut scaler = entry("scaler", json!({"f:replicas": {}}));
        scaler["subresource"] = json!("scale");
        let entries = vec![
            entry("creator", json!({"f:data": {"f:a": {}, "f:b": {}}})),
            entry("editor", json!({"f:data": {"f:a": {}}})),
            scaler.clone(),
            ours.clone(),
        ];
        assert_eq!(
            sole_holder(entries, "us"),
            [entry("creator", json!({"f:data": {"f:b": {}}})), scaler, ours]
        );
    }

    #[test]
    fn drift_is_taken_back_from_people_and_an_import_from_anyone() {
        let drifted = Takeover { drifted: true, import: Import::Done };
        assert!(drifted.takes_from("kubectl-edit") && !drifted.takes_from("operator"));
        assert!(!drifted.matched(true).takes_from("kubectl-edit"));
        let found = Takeover { drifted: false, import: Import::Found };
        assert!(found.matched(true).matched(false).takes_from("operator"));
        assert_eq!(found.matched(false).matched(true), Takeover::default());
    }
}
