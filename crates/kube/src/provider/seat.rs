//! Works out, from the stack's records, what the cluster that a provider reaches is to the stack.

use std::{collections::BTreeMap, sync::Arc};

use plumb_core::{
    Problem,
    provider::{Identity, Object, Plan, ProviderRef, Recorded},
};

use super::uid;
use crate::{
    cluster::{Class, Cluster, Mirror},
    migration::is_migrated,
    object::{
        address::{Address, Kind},
        text_at,
    },
    release::{
        Name,
        record::{Note, Standing},
    },
    settings::Settings,
    site::{Notes, Reliance, Site},
};

/// How many recorded objects are looked for, to recognise a cluster that does not show its UID.
const WITNESSES: usize = 16;

/// What a provider's verbs need to know of their cluster.
pub(super) struct Seat {
    pub(super) cluster: Arc<Cluster>,
    /// What the identities of its objects call the cluster.
    pub(super) place: String,
    /// The namespace of objects that name none.
    pub(super) namespace: String,
    /// For the objects that this run removes.
    pub(super) leaving: Mirror,
    notes: Notes,
    /// The places of the stack's records when the seat was taken.
    pub(super) homes: BTreeMap<String, Home>,
}

/// A place that the stack has objects in.
pub(super) struct Home {
    /// The ways in which it has been reached.
    pub(super) sites: Vec<Site>,
    /// Whether some of them are this provider's.
    pub(super) is_own: bool,
    /// Whether it is the seat's cluster.
    pub(super) is_here: bool,
}

/// The stack's Kubernetes objects, as a provider's own and the others.
///
/// Each version of the SDK has a default provider of its own, which inherits the earlier ones'.
pub(super) fn partition(records: Vec<Recorded>, of: &ProviderRef) -> (Vec<Object>, Vec<Object>) {
    let is_heir = of.default && records.iter().all(|it| it.provider.id != of.id);
    let (own, others): (Vec<_>, Vec<_>) = records
        .into_iter()
        .partition(|it| it.provider.id == of.id || is_heir && it.provider.default);
    let objects = |records: Vec<Recorded>| records.into_iter().map(|it| it.object).collect();
    (objects(own), objects(others))
}

pub(super) fn place_of(object: &Object) -> &str {
    object.identity.as_ref().map_or("", |identity| &identity.place)
}

impl Seat {
    pub(super) async fn take(
        cluster: Arc<Cluster>,
        settings: &Settings,
        own: &[Object],
        others: &[Object],
    ) -> Result<Self, Problem> {
        let mut site = Site { identifier: settings.identifier.clone(), ..cluster.site.clone() };
        let mut by_place = BTreeMap::<_, Vec<_>>::new();
        own.iter().chain(others).for_each(|it| by_place.entry(place_of(it)).or_default().push(it));
        let mut homes = BTreeMap::new();
        for (place, objects) in by_place {
            let is_own = own.iter().any(|it| place_of(it) == place);
            homes.insert(place.to_owned(), Home::judge(&cluster, &site, &objects, is_own).await?);
        }

        // All providers of one cluster settle on the same of the places that a migration has named.
        let rank = |(place, home): &(&String, &Home)| (!is_migrated(place)).then_some(home.is_own);
        let home = homes.iter().filter(|(_, it)| it.is_here).max_by_key(rank);
        let place = match home {
            Some((place, home)) => {
                site.uid = site.uid.or_else(|| home.sites.iter().find_map(|it| it.uid.clone()));
                place.clone()
            }
            None => site.new_place(|place| homes.contains_key(place)),
        };
        let relied = own.iter().filter_map(|it| Notes::of(it)?.reliance);
        let (namespace, reliance) = default_namespace(settings, &cluster.namespace, relied);
        let leaving = Mirror::new(cluster.api.clone());
        Ok(Self { cluster, place, namespace, leaving, notes: Notes { site, reliance }, homes })
    }

    pub(super) fn site(&self) -> &Site {
        &self.notes.site
    }

    /// The places of a migration that have proved to be this cluster.
    pub(super) fn former_places(&self) -> Vec<String> {
        self.homes.keys().filter(|it| self.is_at(it)).cloned().collect()
    }

    pub(super) fn is_at(&self, place: &str) -> bool {
        place == self.place
            || is_migrated(place) && self.homes.get(place).is_some_and(|it| it.is_here)
    }

    /// Whether the default namespace is another than the context's, for the records' sake.
    pub(super) fn overrides_context(&self) -> bool {
        self.notes.reliance.is_some() && self.namespace != self.cluster.namespace
    }

    pub(super) fn identity(&self, address: &Address) -> Identity {
        Identity { place: self.place.clone(), name: address.to_string() }
    }

    /// Notes in the record of an object of this cluster how it was reached.
    pub(super) fn stamp(&self, object: &mut Object) {
        self.notes_for(object).write(&mut object.private);
        object.identity.iter_mut().for_each(|identity| identity.place.clone_from(&self.place));
    }

    /// Has an unchanged object recorded again if its notes lack what a later run goes by.
    pub(super) fn keep_notes(&self, plan: &mut Plan, recorded: &Object) {
        let agrees = |notes: Notes| notes.agrees_with(&self.notes_for(recorded));
        let is_current =
            place_of(recorded) == self.place && Notes::of(recorded).is_some_and(agrees);
        if *plan == Plan::Same && !is_current {
            *plan = Plan::Equivalent(recorded.clone());
        }
        if let Plan::Equivalent(object) = plan {
            self.stamp(object);
        }
    }

    fn notes_for(&self, object: &Object) -> Notes {
        let namespace = text_at(&object.inputs, &["metadata", "namespace"]);
        // A release has its own at the top.
        let namespace = namespace.or(text_at(&object.inputs, &["namespace"]));
        let reliance = self.notes.reliance.clone().filter(|it| Some(&*it.namespace) == namespace);
        Notes { site: self.notes.site.clone(), reliance }
    }
}

impl Home {
    /// What to call it in a message.
    pub(super) fn site(&self) -> Site {
        self.sites.last().cloned().unwrap_or_default()
    }

    /// Finds out whether `objects`, which share a place, are in the cluster reached as `site`.
    pub(super) async fn judge(
        cluster: &Cluster,
        site: &Site,
        objects: &[&Object],
        is_own: bool,
    ) -> Result<Self, Problem> {
        let mut sites: Vec<_> = objects.iter().filter_map(|it| Site::of(it)).collect();
        sites.dedup();
        let is_here = match site.is_by_uid(&sites) {
            Some(is_here) => is_here,
            None => holds_any(cluster, objects).await? || site.is_by_name(&sites),
        };
        Ok(Self { sites, is_own, is_here })
    }
}

/// Whether one of `objects` is there with its recorded UID, which no other cluster would give it.
async fn holds_any(cluster: &Cluster, objects: &[&Object]) -> Result<bool, Problem> {
    let mut witnesses = Vec::new();
    for object in objects.iter().filter(|it| uid(it).is_ok()).take(WITNESSES) {
        witnesses.push((Address::of(&object.inputs)?, Some(uid(object)?)));
    }
    if witnesses.is_empty() {
        for kind in ["Secret", "ConfigMap"] {
            let revisions = objects.iter().filter_map(|it| inherited_revision(it, kind));
            witnesses.extend(revisions.map(|address| (address, None)));
        }
    }
    for (address, uid) in witnesses {
        match cluster.read(&address).await {
            Ok(Some(live)) if uid.is_none_or(|uid| live["metadata"]["uid"] == uid) => {
                return Ok(true);
            }
            Err(error) if matches!(error.class(), Class::Uncertain | Class::Unauthenticated) => {
                let message = format!("cannot look for {address} in the cluster {}", cluster.site);
                return Err(Problem::new(message).detail(error.to_string()));
            }
            _ => {}
        }
    }
    Ok(false)
}

/// Where helm keeps the recorded revision of a release from Pulumi, whose state has no UID of it.
fn inherited_revision(object: &Object, kind: &str) -> Option<Address> {
    let (Name { namespace, name }, note) = (Name::of(&object.inputs)?, Note::of(object).ok()?);
    let name = format!("sh.helm.release.v1.{name}.v{}", note.revision);
    let address = Address { kind: Kind::new("v1", kind), namespace: Some(namespace), name };
    matches!(note.standing, Standing::Inherited(_)).then_some(address)
}

/// The provider's setting, or else the namespace that its records have `relied` on, or else the
/// context's. With it comes what records are to note.
fn default_namespace(
    settings: &Settings,
    of_context: &str,
    mut relied: impl Iterator<Item = Reliance>,
) -> (String, Option<Reliance>) {
    if let Some(namespace) = &settings.namespace {
        return (namespace.clone(), None);
    }
    let context = settings.access.as_ref().and_then(|access| access.context.clone());
    let reliance = relied.find(|it| it.context == context);
    let reliance = reliance.unwrap_or(Reliance { namespace: of_context.into(), context });
    (reliance.namespace.clone(), Some(reliance))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::tests::map;

    #[test]
    fn only_a_changed_setting_moves_the_default_namespace() {
        for (settings, relied_under, expected) in [
            (json!({}), None, "context's"),
            (json!({}), Some(None), "relied"),
            (json!({"context": "a"}), Some(Some("a")), "relied"),
            (json!({"context": "b"}), Some(Some("a")), "context's"),
            (json!({}), Some(Some("a")), "context's"),
            (json!({"namespace": "given"}), Some(None), "given"),
        ] {
            let settings = Settings::read(&map(settings), |_| None).unwrap();
            let relied = relied_under.map(|context| Reliance {
                namespace: "relied".into(),
                context: context.map(Into::into),
            });
            assert_eq!(default_namespace(&settings, "context's", relied.into_iter()).0, expected);
        }
    }

    #[test]
    fn a_new_default_provider_inherits_the_objects_of_earlier_ones() {
        let urn: plumb_core::Urn = "urn:pulumi:dev::shop::a:b:C::d".parse().unwrap();
        let provider = |id: &str, default| ProviderRef { urn: urn.clone(), id: id.into(), default };
        let record = |(id, default): (&str, bool)| {
            let (identity, inputs, outputs, private) = Default::default();
            let object = Object { id: id.into(), identity, inputs, outputs, private };
            Recorded {
                urn: urn.clone(),
                provider: provider(id, default),
                object,
                in_flux: false,
                leaving: false,
            }
        };
        let own = |id, default| {
            let records = [("a", true), ("b", true), ("c", false)].map(record).into();
            partition(records, &provider(id, default))
                .0
                .into_iter()
                .map(|it| it.id)
                .collect::<String>()
        };
        assert_eq!(
            [own("a", true), own("x", true), own("c", false), own("x", false)],
            ["a", "ab", "c", ""]
        );
    }
}
