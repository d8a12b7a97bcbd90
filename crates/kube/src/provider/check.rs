//! Completes a program's object with its name and namespace.

use std::sync::Arc;

use plumb_core::{
    Map, PathPattern, Problem, Value,
    provider::{Context, Desired, Failure, Object},
};

use super::{Session, endpoints::POD_LABELS};
use crate::cluster::Fact;
use crate::cluster::patience;
use crate::migration;
use crate::object::{
    address::{Address, Kind},
    annotations, at, inputs, naming, patch, text_at,
};
use crate::ownership::entries;

/// The part that needs no cluster.
pub(crate) fn named(
    cx: &Context,
    given: &Map,
    prior: Option<&Object>,
) -> Result<(Kind, Map), Problem> {
    let (kind, mut object) = inputs::normalise(&cx.urn().type_token(), given)?;
    annotations::near_misses(&object).into_iter().for_each(|doubt| cx.warn(doubt));
    if let Some(prior) = prior.filter(|_| kind.is("", "Secret")) {
        for pattern in cx.ignored.iter().filter_map(checked_path) {
            pattern.restore(&prior.inputs, &mut object);
        }
    }
    if patch::is_patch(cx.urn(), &kind) && !naming::is_named(&object) {
        return Err(
            Problem::new("a Patch has no `metadata.name`").hint("name the object that it patches")
        );
    }
    prior.into_iter().for_each(|prior| migration::keep_label(&mut object, prior));
    naming::autoname(&mut object, cx.urn().name(), cx.seed(), prior.map(|prior| &*prior.inputs))?;
    Ok((kind, object))
}

pub(crate) fn checked_path(path: &PathPattern) -> Option<PathPattern> {
    path.moved("stringData", "data")
}

/// The resource's `ignoreChanges`, and then where those under `stringData` lie in its checked inputs.
pub(super) fn ignored(cx: &Context) -> impl Iterator<Item = PathPattern> {
    let moved = cx.ignored.iter().filter_map(checked_path);
    cx.ignored.iter().cloned().chain(moved)
}

/// For a preview that can't learn whether the kind is namespaced: the record's word, if any.
pub(super) fn unplaced(mut object: Map, prior: Option<&Object>) -> Desired {
    match prior.map(|prior| at(&prior.inputs, &["metadata", "namespace"])) {
        Some(recorded) => {
            naming::place(&mut object, recorded.is_some(), recorded.cloned().unwrap_or_default())
        }
        None => naming::place(&mut object, true, Value::Unknown),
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
        // A preview can't wait for a CRD, or a version of one, that comes in the same run.
        let may_come = self.cx.is_preview() && kind.may_be_custom();
        let served = match may_come {
            true => {
                self.cluster.discovery.find_any_version(kind).await.map(|it| it.map(|(_, it)| it))
            }
            false => self.cluster.discovery.find(kind).await,
        };
        let served = match served.map_err(|error| patience::of_discovery(kind, &error))? {
            Some(served) => served,
            None if may_come => return Ok(unplaced(object, prior)),
            None => return Err(self.not_served(kind)),
        };
        naming::place(&mut object, served.namespaced, self.default_namespace().into());
        let address = naming::is_addressed(&object).then(|| Address::of(&object)).transpose()?;
        let identity = address.map(|address| self.seat.identity(&address));
        let identity = identity.map(|target| match patch::is_patch(self.cx.urn(), kind) {
            true => {
                patch::identity(target, prior.and_then(|it| it.identity.as_ref()), self.cx.seed())
            }
            false => target,
        });
        self.note_promise(&object);
        // Facts outlast a preview, and this one is about how far the update has come.
        if !self.cx.is_preview()
            && at(&object, POD_LABELS).is_some()
            && let Ok(it) = Address::of(&object)
        {
            self.cluster.remember(Fact::DeclaresWorkload(it.to_string()));
        }
        entries::check(kind, &object)?;
        Ok(Desired { inputs: Arc::new(object), identity })
    }

    /// Remembers what this object will supply to others.
    pub(super) fn note_promise(&self, object: &Map) {
        promise(object).into_iter().for_each(|fact| self.cluster.remember(fact));
    }
}

/// What others may wait for, once the program has declared this object.
pub(super) fn promise(object: &Map) -> Option<Fact> {
    let kind = Kind::of(object).ok()?;
    if kind.is("", "Namespace") {
        Some(Fact::DeclaresNamespace(text_at(object, &["metadata", "name"])?.into()))
    } else if kind.is_definition() {
        Some(Fact::DeclaresKind(Kind::defined_by(object)?.to_string()))
    } else {
        None
    }
}
