//! Records on their way from and to Pulumi's own provider. All of it is pure.
//!
//! An arriving record knows its object's UID, and not its cluster. So it gets a place of its
//! provider's own, which the first run recognises by those UIDs.

mod arrival;
mod departure;

use plumb_core::{Map, Value, provider::Object};

pub use self::{
    arrival::{Provenance, arrive},
    departure::{Custody, depart},
};
pub use crate::object::notes::uid;
use crate::{
    object::{at, exposed_json, object_at, text_at},
    ownership::{
        likeness::alike,
        path::FieldPath,
        tenure::{Origin, Tenure},
    },
};

/// What Pulumi's provider keeps among an object's outputs.
const INPUTS: &str = "__inputs";
const FIELD_MANAGER: &str = "__fieldManager";
const INITIAL_VERSION: &str = "__initialApiVersion";

const PLACE: &str = "migrated-";
const LABELS: [&str; 2] = ["metadata", "labels"];
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// Whether a place was named before its cluster was known.
pub(crate) fn is_migrated(place: &str) -> bool {
    place.starts_with(PLACE)
}

/// Keeps the label that Pulumi once added to all that it made, and that no program declares.
pub(crate) fn keep_label(object: &mut Map, recorded: &Object) {
    let labels = at(&recorded.inputs, &LABELS).and_then(Value::as_object);
    if labels.and_then(|it| text_at(it, &[MANAGED_BY])) == Some("pulumi")
        && Tenure::of(recorded).is_ok_and(|it| it.origin == Origin::Imported && !it.as_found)
        && let Some(labels) = object_at(object, &LABELS)
    {
        labels.entry(MANAGED_BY.into()).or_insert("pulumi".into());
    }
}

/// Whether `inputs` differ from those of a record from Pulumi only as its provider rewrites them.
pub(crate) fn is_respelt(recorded: &Object, inputs: &Map) -> bool {
    if !Tenure::of(recorded).is_ok_and(|it| it.inherited) {
        return false;
    }
    let mut inputs = inputs.clone();
    keep_label(&mut inputs, recorded);
    let (new, old) = (exposed_json(&inputs), exposed_json(&recorded.inputs));
    new.is_some_and(|new| alike(&FieldPath(Vec::new()), &new, old.as_ref(), false))
}
