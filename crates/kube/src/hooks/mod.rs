//! The hooks of a `helm.v4.Chart`, as data. `provider/hooks/` runs them.
//!
//! A chart with hooks has two more children. Its objects depend on the [`Side::Before`], and the
//! [`Side::After`] depends on them, so the engine's own order puts each hook in its place.

mod hook;
mod occasion;

use std::collections::BTreeSet;

use plumb_core::{Map, Problem, Value, provider::Object};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

pub(crate) use self::{
    hook::{Hook, Policy, is_lasting},
    occasion::{Action, Past, next},
};
use crate::{
    object::{at, notes, text_at},
    release::is_release,
};

pub(crate) const TYPE: &str = "kubernetes:helm.sh/v4:Hooks";

const SCRIPT: &str = "script";
const HOOKS: &str = "hooks";
const DIGEST: &str = "digest";
/// In a record's private part: whether its hooks have yet to run to their end.
const DUE: &str = "due";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Side {
    Before,
    After,
}

impl Side {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Before => "before",
            Self::After => "after",
        }
    }

    /// Helm's name for the moment. A deletion passes the sides in reverse.
    pub(crate) fn event(self, action: Action) -> Option<&'static str> {
        Some(match (self, action) {
            (Self::Before, Action::Install) => "pre-install",
            (Self::After, Action::Install) => "post-install",
            (Self::Before, Action::Upgrade) => "pre-upgrade",
            (Self::After, Action::Upgrade) => "post-upgrade",
            (Self::After, Action::Delete) => "pre-delete",
            (Self::Before, Action::Delete) => "post-delete",
            (_, Action::Keep) => return None,
        })
    }
}

/// What one side is to do. With the hooks' objects, it is all that a `destroy` needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Script {
    pub(crate) side: Side,
    pub(crate) chart: String,
    pub(crate) namespace: String,
    pub(crate) release: String,
    /// It goes up with each change of the render.
    pub(crate) revision: u32,
    /// What this revision is to the release.
    pub(crate) action: Action,
    /// The identities of the chart's own objects. While the stack has one, the chart is installed.
    pub(crate) members: BTreeSet<String>,
    /// Hooks that the chart no longer has, with no more than names them.
    pub(crate) dropped: Vec<Json>,
    /// The UIDs of hook objects that were resources of their own, under `helm.v3.Chart`.
    pub(crate) inherited: BTreeSet<String>,
}

impl Script {
    /// `None` for the inputs of any other resource.
    pub(crate) fn of(inputs: &Map) -> Option<Self> {
        serde_json::from_value(
            inputs.get(SCRIPT).filter(|_| are_inputs(inputs))?.to_exposed_json()?,
        )
        .ok()
    }

    pub(crate) fn read(inputs: &Map) -> Result<Self, Problem> {
        Self::of(inputs).ok_or_else(|| {
            Problem::new("the record of a chart's hooks cannot be read")
                .hint("use the version of plumb that wrote it, or a later one")
        })
    }

    /// A digest could confirm a guess at a password, so it is secret too.
    pub(crate) fn inputs(&self, hooks: &[Map], digest: &str) -> Map {
        Map::from([
            (SCRIPT.into(), json!(self).into()),
            (HOOKS.into(), Value::Array(hooks.iter().cloned().map(Value::Object).collect())),
            (DIGEST.into(), Value::from(digest).into_secret()),
        ])
    }

    /// This text is its identity in stored state, so it must never change.
    pub(crate) fn name(&self) -> String {
        let Self { side, chart, namespace, release, .. } = self;
        format!("the hooks {} {chart} {namespace}/{release}", side.name())
    }

    /// Whether a record is that of a `helm.v3.Release` of the same name.
    pub(crate) fn is_released_by(&self, object: &Object) -> bool {
        let input = |key| text_at(&object.inputs, &[key]);
        is_release(&object.inputs)
            && (input("name"), input("namespace")) == (Some(&self.release), Some(&self.namespace))
    }

    /// Whether a record shows the chart to be installed.
    pub(crate) fn is_installed_by(&self, object: &Object) -> bool {
        object.identity.as_ref().is_some_and(|it| self.members.contains(&it.name))
            || self.is_released_by(object)
    }
}

pub(crate) fn are_inputs(inputs: &Map) -> bool {
    !inputs.contains_key("kind") && inputs.contains_key(SCRIPT) && inputs.contains_key(HOOKS)
}

/// The hooks in a side's inputs, in the order in which they run.
pub(crate) fn all(inputs: &Map) -> Result<Vec<Hook<'_>>, Problem> {
    let Some(Value::Array(objects)) = at(inputs, &[HOOKS]) else { return Ok(Vec::new()) };
    let hooks = objects.iter().filter_map(Value::as_object).map(Hook::new);
    let mut hooks = hooks.collect::<Result<Vec<_>, _>>()?;
    hooks.sort_by_cached_key(Hook::turn);
    Ok(hooks)
}

/// Those of [`all`] that run for `action`.
pub(crate) fn due(inputs: &Map, action: Action) -> Result<Vec<Hook<'_>>, Problem> {
    let (event, mut hooks) = (Script::read(inputs)?.side.event(action), all(inputs)?);
    hooks.retain(|hook| event.is_some_and(|event| hook.runs_at(event)));
    Ok(hooks)
}

pub(crate) fn is_due(object: &Object) -> Result<bool, Problem> {
    notes::read(object, DUE)
}

pub(crate) fn set_due(object: &mut Object, due: bool) {
    notes::write(&mut object.private, DUE, &due, false);
}

pub(crate) fn digest(inputs: &Map) -> &str {
    text_at(inputs, &[DIGEST]).unwrap_or_default()
}
