//! What a release's objects mean for the deletion of other things.

use std::collections::BTreeSet;

use plumb_core::{Map, provider::Phase};
use serde::{Deserialize, Serialize};

use super::manifest::{self, Manifest};
use crate::object::{
    address::Kind,
    phase::{self, Stage},
    properties, text_at,
};

/// Namespaces and kinds: the two things whose deletion takes objects with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Scopes {
    namespaces: BTreeSet<String>,
    kinds: BTreeSet<String>,
}

impl Scopes {
    fn add_around(&mut self, object: &Map) {
        self.namespaces.extend(text_at(object, &["metadata", "namespace"]).map(Into::into));
        self.kinds
            .extend(Kind::of(object).ok().filter(Kind::may_be_custom).map(|it| it.to_string()));
    }

    fn add_made_by(&mut self, object: &Map) {
        match Kind::of(object) {
            Ok(kind) if kind.is("", "Namespace") => {
                self.namespaces.extend(text_at(object, &["metadata", "name"]).map(Into::into));
            }
            Ok(kind) if kind.is_definition() => {
                self.kinds.extend(Kind::defined_by(object).map(|it| it.to_string()));
            }
            _ => {}
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Footprint {
    /// Those that its objects are in.
    within: Scopes,
    /// Those that go when it does.
    holds: Scopes,
    rank: Option<u8>,
}

impl Footprint {
    /// `definitions` are those of the chart's `crds/` folders.
    pub(crate) fn of_release(manifest: &Manifest, definitions: &[Map], home: &str) -> Self {
        let (mut footprint, mut defined) = (Self::default(), Scopes::default());
        footprint.within.namespaces.insert(home.into());
        let objects: Vec<_> = manifest.values().cloned().map(properties).collect();
        for (object, json) in objects.iter().zip(manifest.values()) {
            footprint.within.add_around(object);
            if !manifest::is_kept(json) {
                footprint.holds.add_made_by(object);
            }
        }
        objects.iter().chain(definitions).for_each(|it| defined.add_made_by(it));
        Self { rank: Some(rank(&objects, &defined.kinds)), ..footprint }
    }

    pub(crate) fn of_object(object: &Map) -> Self {
        let mut footprint = Self::default();
        footprint.within.add_around(object);
        footprint.holds.add_made_by(object);
        footprint
    }

    /// Whether deleting this would destroy something of `inner`.
    pub(crate) fn covers(&self, inner: &Self) -> bool {
        !self.holds.namespaces.is_disjoint(&inner.within.namespaces)
            || !self.holds.kinds.is_disjoint(&inner.within.kinds)
    }

    pub(crate) fn phase(&self) -> Phase {
        Phase { rank: self.rank.unwrap_or(Stage::Workload as u8), lingers: false }
    }
}

/// A release goes as a whole. One with a controller outlasts what that may serve, and any other
/// goes when the first of its objects would.
fn rank(objects: &[Map], defined: &BTreeSet<String>) -> u8 {
    let kinds = || objects.iter().filter_map(|it| Kind::of(it).ok());
    let is_foreign = |it: &&Map| Kind::of(it).is_ok_and(|it| !defined.contains(&it.to_string()));
    let ranks = objects.iter().filter(is_foreign).filter_map(phase::of).map(|it| it.rank);
    let first = ranks.min().unwrap_or(Stage::Support as u8);
    let runs = kinds().any(|kind| kind.group == "apps");
    let serves = !defined.is_empty() || kinds().any(|kind| kind.name.starts_with("ClusterRole"));
    match (runs && serves, first == Stage::Controlled as u8) {
        // Such as an Ingress controller, whose load balancer another controller must delete.
        (true, true) => Stage::Workload as u8,
        (true, false) => Stage::StorageDriver as u8,
        (false, _) if !defined.is_empty() && first != Stage::Controlled as u8 => {
            Stage::Support as u8
        }
        (false, _) => first,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::release::manifest::Key;

    fn object(kind: &str) -> Json {
        let (api, spec) = match kind {
            "Deployment" => ("apps/v1", json!({})),
            "Ingress" => ("networking.k8s.io/v1", json!({})),
            "ClusterRole" => ("rbac.authorization.k8s.io/v1", json!({})),
            "CustomResourceDefinition" => {
                ("apiextensions.k8s.io/v1", json!({"group": "a.io", "names": {"kind": "Issuer"}}))
            }
            "Issuer" => ("a.io/v1", json!({})),
            _ => ("v1", json!({})),
        };
        json!({"apiVersion": api, "kind": kind, "metadata": {"name": "home"}, "spec": spec})
    }

    fn release(kinds: &str) -> Footprint {
        let manifest = kinds.split(' ').map(object).map(|it| (Key::of(&it, "home"), it)).collect();
        Footprint::of_release(&manifest, &[], "home")
    }

    #[test]
    fn a_controller_s_release_outlasts_what_it_serves() {
        for (kinds, stage) in [
            ("Deployment Ingress", Stage::Controlled),
            ("Issuer", Stage::Controlled),
            ("Deployment Service", Stage::Workload),
            ("Deployment ClusterRole Ingress", Stage::Workload),
            ("Deployment ClusterRole", Stage::StorageDriver),
            ("Deployment CustomResourceDefinition Issuer", Stage::StorageDriver),
            ("CustomResourceDefinition", Stage::Support),
        ] {
            assert_eq!(release(kinds).phase().rank, stage as u8, "{kinds}");
        }
    }

    #[test]
    fn namespaces_and_definitions_cover_what_is_in_them() {
        let alone = |kind| Footprint::of_object(&properties(object(kind)));
        assert!(alone("Namespace").covers(&release("Service")));
        assert!(alone("CustomResourceDefinition").covers(&release("Issuer")));
        assert!(release("CustomResourceDefinition").covers(&alone("Issuer")));
        assert!(!release("Deployment").covers(&alone("Issuer")));
    }
}
