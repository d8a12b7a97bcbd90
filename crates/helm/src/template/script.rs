//! What a run of a chart is told, and what it gives.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Question;
use crate::{
    Document, ObjectId,
    chance::Draw,
    document::{self, Field},
};

#[derive(Clone, Default)]
pub(crate) struct Script {
    /// Any other call draws afresh.
    pub(crate) draws: Vec<Draw>,
    /// Values for the calls with these numbers, whatever their arguments.
    pub(crate) inherited: BTreeMap<usize, Draw>,
    pub(crate) carried: Vec<Carried>,
    /// What is said not to exist.
    pub(crate) hidden: BTreeSet<Question>,
    /// The APIs that are said to exist.
    pub(crate) promised: Vec<String>,
    pub(crate) revision: u32,
}

#[derive(Default)]
pub(crate) struct Pass {
    pub(crate) documents: Vec<Document>,
    pub(crate) draws: Vec<Draw>,
    /// Those of the script that still apply.
    pub(crate) carried: Vec<Carried>,
    /// Each with whether the chart was told of something.
    pub(crate) asked: BTreeMap<Question, bool>,
    /// Whether an authority without its key was to sign, which makes the run worthless.
    pub(crate) lacks_key: bool,
}

/// A field that keeps what another tool has rendered, for as long as ours renders the same.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Carried {
    pub(crate) field: Field,
    pub(crate) rendered: Json,
    pub(crate) kept: Json,
}

impl Pass {
    pub(super) fn carry(&mut self, carried: &[Carried], home: &str) {
        if carried.is_empty() {
            return;
        }
        let fields = document::fields(&self.documents, home);
        let applies = |it: &&Carried| fields.get(&it.field) == Some(&&it.rendered);
        for it in carried.iter().filter(applies).cloned().collect::<Vec<_>>() {
            self.overwrite(&it.field, &it.kept, home);
            self.carried.push(it);
        }
    }

    pub(crate) fn overwrite(&mut self, field: &Field, value: &Json, home: &str) {
        let objects = self.documents.iter_mut().map(|document| &mut document.object);
        for object in objects.filter(|it| ObjectId::of(it, home) == field.object) {
            document::overwrite(object, "", &field.path, value);
        }
    }
}
