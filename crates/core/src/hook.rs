//! Code of the program's that runs around a resource's steps.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Map, Problem, Urn, event::Op};

/// The names of the hooks that a resource binds, by moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[allow(missing_docs, reason = "each field is named for its moment")]
pub struct Bindings {
    pub before_create: Vec<String>,
    pub after_create: Vec<String>,
    pub before_update: Vec<String>,
    pub after_update: Vec<String>,
    pub before_delete: Vec<String>,
    pub after_delete: Vec<String>,
    pub on_error: Vec<String>,
}

/// A hook that the program has registered.
#[derive(Clone)]
pub struct Hook {
    /// What resources bind it by.
    pub name: String,
    /// Whether it also runs in a preview.
    pub in_preview: bool,
    /// Whether its failure is only a warning.
    pub ignore_errors: bool,
    /// Its code.
    pub code: Arc<dyn HookCode>,
}

/// Runs a hook in the program.
#[async_trait]
pub trait HookCode: Send + Sync {
    /// Returns whether to try the write again, which only an error hook can ask for.
    async fn run(&self, call: &HookCall) -> Result<bool, Problem>;
}

/// What a hook is told.
#[derive(Clone, Debug)]
pub struct HookCall {
    /// The resource.
    pub urn: Urn,
    /// Its id, once it has one.
    pub id: Option<String>,
    /// The write: [`Op::Create`], [`Op::Update`] or [`Op::Delete`].
    pub op: Op,
    /// The inputs before an update or deletion.
    pub old_inputs: Option<Arc<Map>>,
    /// The outputs before an update or deletion.
    pub old_outputs: Option<Arc<Map>>,
    /// The inputs of a creation or update.
    pub new_inputs: Option<Arc<Map>>,
    /// The outputs after a creation or update.
    pub new_outputs: Option<Arc<Map>>,
    /// For an error hook: the write's failures so far, latest first.
    pub errors: Vec<String>,
}
