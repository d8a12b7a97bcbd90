//! Which of a source's objects need a namespace. It is part of their resources' names.

use std::collections::HashMap;

use plumb_core::{Map, Secret, lock, provider::Failure};

use super::{Sources, Venue};
use crate::{
    cluster::patience,
    object::{address::Kind, naming, scope, text_at},
};

/// For a CRD: its kind, and whether that is namespaced.
fn defined_scope(object: &Map) -> Option<(String, bool)> {
    let kind =
        Kind::defined_by(object).filter(|_| Kind::of(object).is_ok_and(|it| it.is_definition()))?;
    Some((kind.to_string(), text_at(object, &["spec", "scope"]) != Some("Cluster")))
}

impl Sources {
    /// Notes a CRD, which in a preview never reaches the cluster.
    pub(crate) fn learn_scope(&self, object: &Map) {
        if let Some((kind, namespaced)) = defined_scope(object) {
            lock(&self.scopes).insert(kind, namespaced);
        }
    }
}

impl Venue<'_> {
    /// Gives `namespace` to the objects that name none, and need one.
    pub(super) async fn place(
        &self,
        objects: Vec<&mut Map>,
        namespace: &str,
    ) -> Result<(), Failure> {
        let mut scopes: HashMap<_, _> = objects.iter().filter_map(|it| defined_scope(it)).collect();
        for object in objects {
            if text_at(object, &["metadata", "namespace"]).is_some() {
                continue;
            }
            let kind = Kind::of(object)?;
            let namespaced = match scopes.get(&kind.to_string()) {
                Some(known) => *known,
                None => self.counts_as_namespaced(&kind).await?,
            };
            scopes.insert(kind.to_string(), namespaced);
            if namespaced {
                naming::place(object, true, namespace.into());
            }
        }
        Ok(())
    }

    /// A kind that nobody knows yet counts as namespaced, and goes on doing so: a resource then
    /// keeps its name, and its provider drops a namespace that proves needless.
    async fn counts_as_namespaced(&self, kind: &Kind) -> Result<bool, Failure> {
        let (memos, key) = (self.cx.memos(), format!("scope {kind} {}", self.cx.urn().name()));
        let known = self.is_namespaced(kind).await?;
        let is_assumed = known.is_none_or(|namespaced| !namespaced && memos.get(&key).is_some());
        if is_assumed {
            memos.keep(&key, Secret::new("namespaced".into()));
        }
        Ok(is_assumed || known == Some(true))
    }

    /// `None` for a kind that nobody knows yet.
    pub(super) async fn is_namespaced(&self, kind: &Kind) -> Result<Option<bool>, Failure> {
        if let Some(declared) = lock(&self.sources.scopes).get(&kind.to_string()) {
            return Ok(Some(*declared));
        }
        let Some(cluster) = &self.cluster else {
            return Ok(Some(scope::is_namespaced(kind)));
        };
        let served = cluster.discovery.find_any_version(kind).await;
        let served = served.map_err(|error| patience::of_discovery(kind, &error))?;
        Ok(served.map(|(_, it)| it.namespaced))
    }
}
