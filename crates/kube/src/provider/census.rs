//! Finds what a Namespace, a CRD or a volume claim would take with it.

use std::collections::HashSet;

use futures::{StreamExt as _, stream};
use plumb_core::provider::Failure;
use serde_json::Value as Json;

use super::Session;
use crate::{
    cluster::{ApiError, Class, Collection, Depth},
    object::{
        address::{Address, Kind},
        containment::{Member, Owner},
        live::text,
    },
};

/// The requests that one census has under way.
const AT_ONCE: usize = 16;

#[derive(Default)]
pub(super) struct Census {
    pub(super) contents: Vec<Member>,
    /// What could not be listed, and why.
    pub(super) unlisted: Vec<(String, ApiError)>,
    /// What else the plan should say.
    pub(super) notes: Vec<String>,
}

impl Session<'_> {
    pub(super) async fn census_of_namespace(&self, address: &Address) -> Result<Census, Failure> {
        let catalogue = self.cluster.discovery.catalogue().await;
        let catalogue = catalogue.map_err(|error| self.read_failure(address, &error))?;
        let is_event = |kind: &Kind| kind.is("", "Event") || kind.is("events.k8s.io", "Event");
        let kinds = catalogue.kinds.iter().filter(|(kind, _)| !is_event(kind));
        let inside = kinds.map(|(kind, plural)| {
            Collection::new(kind.clone(), plural, Some(address.name.clone()))
        });
        let mut census = self.count(inside.collect()).await;
        for (version, error) in &catalogue.failed {
            // So the API server answers for an aggregated API whose own server is down.
            if matches!(error, ApiError::Answered(status) if status.code == 503) {
                self.cx.warn(format!(
                    "the API `{version}` is unavailable, so its objects in {address} are not known; \
                     Kubernetes finishes deleting a Namespace only once that API is back or removed"
                ));
            } else {
                census.unlisted.push((format!("the kinds of `{version}`"), error.clone()));
            }
        }
        let (volumes, notes) = self.volumes(&census.contents).await?;
        census.contents.extend(volumes);
        Ok(Census { notes, ..census })
    }

    pub(super) async fn census_of_definition(&self, live: &Json) -> Census {
        let (group, names) = (text(&live["spec"]["group"]), &live["spec"]["names"]);
        let versions = live["spec"]["versions"].as_array().into_iter().flatten();
        // The stored version needs no conversion webhook, which may be gone by now.
        let served =
            versions.filter(|it| it["served"] == true).max_by_key(|it| it["storage"] == true);
        let Some(version) = served else {
            let why = ApiError::Unanswered("none of its versions is served".into());
            return Census { unlisted: vec![("its objects".into(), why)], ..Census::default() };
        };
        let kind = Kind::new(&format!("{group}/{}", text(&version["name"])), text(&names["kind"]));
        self.count(vec![Collection::new(kind, text(&names["plural"]), None)]).await
    }

    pub(super) async fn census_of_claim(&self, claim: Member) -> Result<Census, Failure> {
        let (contents, notes) = self.volumes(&[claim]).await?;
        Ok(Census { contents, notes, unlisted: Vec::new() })
    }

    async fn count(&self, collections: Vec<Collection>) -> Census {
        let lists = collections.into_iter().map(|from| async move {
            let depth = if Member::needs_spec(&from.kind) { Depth::Whole } else { Depth::Metadata };
            (self.cluster.api.list_all(&from, depth).await, from.kind)
        });
        let mut census = Census::default();
        for (list, kind) in concurrently(lists.collect()).await {
            match list {
                Ok(list) => {
                    census.contents.extend(list.into_iter().map(|it| Member::new(&kind, it)))
                }
                // A kind goes only after all its objects.
                Err(error) if error.class() == Class::NotServed => {}
                Err(error) => census.unlisted.push((kind.to_string(), error)),
            }
        }
        census
    }

    /// The volumes that are deleted with the claims among `members`, and a note if that is unsure.
    async fn volumes(&self, members: &[Member]) -> Result<(Vec<Member>, Vec<String>), Failure> {
        let from = &Collection::new(Kind::new("v1", "PersistentVolume"), "persistentvolumes", None);
        let bound = members.iter().filter_map(|claim| Some((claim, claim.volume()?)));
        let reads = bound.map(|(claim, name)| async move {
            (claim, name, self.cluster.api.get(from, name).await)
        });
        let (mut volumes, mut notes) = (Vec::new(), Vec::new());
        for (claim, name, read) in concurrently(reads.collect()).await {
            match read {
                Ok(live) => {
                    let volume = live.map(|live| Member::new(&from.kind, live));
                    volumes.extend(volume.filter(|volume| volume.is_reclaimed_with(claim)));
                }
                Err(error) if error.class() == Class::Forbidden => {
                    notes = vec!["a bound volume may go with it: you may not read volumes, so its reclaim policy is not known".into()];
                }
                Err(error) => {
                    let volume =
                        Address { kind: from.kind.clone(), namespace: None, name: name.into() };
                    return Err(self.read_failure(&volume, &error));
                }
            }
        }
        Ok((volumes, notes))
    }

    /// Adds to `members` their owners from elsewhere, and theirs, up to the stack's `own` objects.
    /// Returns the UIDs of those that no longer exist. One that can't be read is in neither.
    pub(super) async fn add_owners(
        &self,
        members: &mut Vec<Member>,
        own: &HashSet<String>,
    ) -> HashSet<String> {
        let mut seen: HashSet<_> = members.iter().map(|member| member.uid.clone()).collect();
        let (mut gone, mut followed) = (HashSet::new(), 0);
        while followed < members.len() {
            let mut wanted = Vec::new();
            for member in members[followed..].iter().filter(|it| !own.contains(&it.uid)) {
                for owner in member.owners() {
                    if !own.contains(owner.uid) && seen.insert(owner.uid.to_owned()) {
                        wanted.push((owner, &member.address.namespace));
                    }
                }
            }
            let reads = wanted.into_iter().map(|(owner, namespace)| async move {
                (owner.uid.to_owned(), self.owner(&owner, namespace).await)
            });
            let reads = concurrently(reads.collect()).await;
            followed = members.len();
            for (uid, read) in reads {
                match read {
                    Ok(Some(owner)) => members.push(owner),
                    Ok(None) => drop(gone.insert(uid)),
                    Err(_) => {}
                }
            }
        }
        gone
    }

    /// `None` if it is gone. An owner is cluster-wide, or in the `namespace` of what it owns.
    async fn owner(
        &self,
        owner: &Owner<'_>,
        namespace: &Option<String>,
    ) -> Result<Option<Member>, ApiError> {
        let unfollowable = || ApiError::Unanswered("the reference can't be followed".into());
        // Nor does the garbage collector take an unknown kind, or a wrong scope, for a deletion.
        let (kind, served) =
            self.cluster.discovery.find_any_version(&owner.kind).await?.ok_or_else(unfollowable)?;
        let namespace = match served.namespaced {
            true => Some(namespace.clone().ok_or_else(unfollowable)?),
            false => None,
        };
        let from = Collection::new(kind, &served.plural, namespace);
        let live = self.cluster.api.get(&from, owner.name).await?;
        Ok(live.map(|live| Member::new(&from.kind, live)).filter(|it| it.uid == owner.uid))
    }
}

async fn concurrently<F: Future>(requests: Vec<F>) -> Vec<F::Output> {
    stream::iter(requests).buffer_unordered(AT_ONCE).collect().await
}
