//! Completes a program's object with its name and namespace.

use std::sync::Arc;

use plumb_core::{
    Map, Problem, Value,
    provider::{Context, Desired, Failure, Object},
};

use super::{Session, failure};
use crate::object::{
    address::{Address, Kind},
    at, inputs, text_at,
};

/// The part that needs no cluster.
pub(super) fn named(
    cx: &Context,
    given: &Map,
    prior: Option<&Object>,
) -> Result<(Kind, Map), Problem> {
    let (kind, mut object) = inputs::normalise(&cx.urn().type_token(), given)?;
    inputs::autoname(&mut object, cx.urn().name(), cx.seed(), prior.map(|prior| &*prior.inputs))?;
    Ok((kind, object))
}

/// For a preview that can't learn whether the kind is namespaced: the record's word, if any.
pub(super) fn unplaced(mut object: Map, prior: Option<&Object>) -> Desired {
    match prior.map(|prior| at(&prior.inputs, &["metadata", "namespace"])) {
        Some(recorded) => {
            inputs::place(&mut object, recorded.is_some(), recorded.cloned().unwrap_or_default())
        }
        None => inputs::place(&mut object, true, Value::Unknown),
    }
    Desired { inputs: Arc::new(object), identity: None }
}

impl Session<'_> {
    pub(super) async fn place(
        &self,
        kind: &Kind,
        mut object: Map,
        prior: Option<&Object>,
    ) -> Result<Desired, Failure> {
        self.note_promise(kind, &object);
        let served = self.cluster.discovery.find(kind).await;
        let served = match served.map_err(|error| failure::of_discovery(kind, &error))? {
            Some(served) => served,
            // Its CRD may come in the same run.
            None if self.cx.is_preview() && kind.may_be_custom() => {
                return Ok(unplaced(object, prior));
            }
            None => return Err(self.not_served(kind)),
        };
        let default = self.settings.namespace.as_ref().unwrap_or(&self.cluster.namespace);
        inputs::place(&mut object, served.namespaced, default.as_str().into());
        let address = inputs::is_addressed(&object).then(|| Address::of(&object)).transpose()?;
        let identity = address.map(|address| self.cluster.identity(&address));
        Ok(Desired { inputs: Arc::new(object), identity })
    }

    /// Remembers what this object will supply to others.
    fn note_promise(&self, kind: &Kind, object: &Map) {
        let text = |path: &[&str]| text_at(object, path).unwrap_or_default();
        if kind.is("", "Namespace") {
            self.cluster.promise(failure::namespace_promise(text(&["metadata", "name"])));
        } else if kind.is_definition() {
            let api_version = format!("{}/any", text(&["spec", "group"]));
            let defined = Kind::new(&api_version, text(&["spec", "names", "kind"]));
            self.cluster.promise(failure::kind_promise(&defined));
        }
    }
}
