//! On what terms the stack has an object, and what it must give back. It is part of the record.

use std::collections::{BTreeMap, BTreeSet};

use plumb_core::{Map, Problem, provider::Object};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{
    entries::Share,
    managers::Holder,
    path::{FieldPath, Step},
};
use crate::object::notes::{self, is_default};

const KEY: &str = "tenure";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Tenure {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) origin: Origin,
    /// The field manager that it was written under, if not the stack's.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) manager: Option<String>,
    /// That manager is from Pulumi's state, and stays until there is something else to write.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) inherited: bool,
    /// The managers that held its fields when the stack came, and so go on yielding to it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) former: BTreeSet<String>,
    /// Of an adopted object: what was there before, in the fields that the stack has set.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) originals: Vec<Original>,
    /// Of an adopted object: the order that its lists' elements had. An apply gives them its own.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) orders: Vec<(FieldPath, Vec<Step>)>,
    /// The stack's entries, by the key of `data` that they are in.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) shares: BTreeMap<String, Share>,
    /// The recorded inputs are the object as it was found, and no program's.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) as_found: bool,
    /// A write was cut short, so a difference from the recorded inputs may be of our own making.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unsure: bool,
    /// A refresh has found drift, which the next update sets back.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) set_back: bool,
    /// It has no replicas, and an autoscaler. The server notes no holder for a scaling to zero.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) scaled_to_zero: bool,
    /// `replicas` is no longer declared, and is held until it is known whether an autoscaler wants it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) holds_replicas: bool,
}

/// How an object came to be the stack's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Origin {
    #[default]
    Created,
    /// The user handed it over, for good.
    Imported,
    /// It was found, or is patched. It is somebody else's still, and will be handed back.
    Adopted,
}

/// A field as it was before the stack set it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Original {
    pub(crate) path: FieldPath,
    pub(crate) value: Json,
    pub(crate) holders: Vec<Holder>,
    /// Whether it was removed, since it can't stand beside what the program declares.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) evicted: bool,
}

impl Tenure {
    /// One that can't be read is an error: the default would be a licence to delete.
    pub(crate) fn of(object: &Object) -> Result<Self, Problem> {
        notes::read(object, KEY)
    }

    /// Old values are stored as secrets, since nothing says that they are not.
    pub(crate) fn note(&self, private: &mut Map) {
        notes::write(private, KEY, self, self.origin == Origin::Adopted || !self.shares.is_empty());
    }

    pub(crate) fn original(&self, path: &FieldPath) -> Option<&Original> {
        self.originals.iter().find(|original| path.is_within(&original.path))
    }
}
