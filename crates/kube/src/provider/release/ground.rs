//! Sees to it that helm starts from the truth, and deletes only what is the release's.
//!
//! helm goes by one stored manifest. That may lack what a failed upgrade has written, name an API
//! that is gone, or hold an object that somebody else has since taken over.

use std::collections::HashSet;

use futures::{StreamExt as _, TryStreamExt as _, stream};
use plumb_core::provider::{Failure, Object};
use plumb_helm::Document;
use serde_json::Value as Json;

use super::{Release, history::History};
use crate::{
    cluster::patience,
    object::{
        address::Address,
        annotations::OWNER,
        containment::{Member, Stack, Workload},
        properties,
    },
    provider::{Session, cascade},
    release::{
        Name,
        manifest::{self, Key, Manifest, kind_of},
    },
};

/// The objects that are looked at side by side.
const AT_ONCE: usize = 16;
const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

#[derive(Default)]
pub(super) struct Ground {
    /// What helm is to start from.
    pub(super) manifest: Manifest,
    /// The live objects that it will delete.
    leaving: Vec<(Address, Json)>,
    /// What it would have deleted, and must not.
    spared: Vec<String>,
}

impl Release<'_> {
    /// Where an object of the chart is, at a version that is served. `None` if its kind is not.
    pub(super) async fn locate(&self, object: &Json) -> Result<Option<Address>, Failure> {
        let (kind, Key { namespace, name, .. }) =
            (kind_of(object), Key::of(object, &self.name.namespace));
        let served = self.session.cluster.discovery.find_any_version(&kind).await;
        let served = served.map_err(|error| patience::of_discovery(&kind, &error))?;
        Ok(served.map(|(kind, served)| {
            let namespace =
                served.namespaced.then(|| namespace.unwrap_or(self.name.namespace.clone()));
            Address { kind, namespace, name }
        }))
    }

    pub(super) async fn addresses(&self, manifest: &Manifest) -> Result<HashSet<String>, Failure> {
        let mut addresses = HashSet::new();
        for object in manifest.values() {
            addresses.extend(self.locate(object).await?.map(|it| it.to_string()));
        }
        Ok(addresses)
    }

    /// `goal` is empty for an uninstallation.
    pub(super) async fn ground(
        &self,
        history: &History,
        goal: &Manifest,
    ) -> Result<Ground, Failure> {
        let mut written = Manifest::new();
        for documents in self.session.trail(history).await? {
            written =
                manifest::either(written, manifest::of(&documents, &self.name.namespace), goal);
        }
        let looks: Vec<_> =
            written.into_iter().map(|(key, object)| self.look(key, object, goal)).collect();
        let looks: Vec<_> = stream::iter(looks).buffered(AT_ONCE).try_collect().await?;

        let mut ground = Ground::default();
        for Look { key, mut object, address, live } in looks.into_iter().flatten() {
            object["apiVersion"] = address.kind.api_version().into();
            if let Some(live) = live {
                let annotation = |key: &str| live["metadata"]["annotations"][key].as_str();
                let is_kept = [&object, &live].map(manifest::is_kept);
                if !is_of(&self.name, annotation) {
                    ground
                        .spared
                        .push(format!("{address} stays, since it is no longer this release's"));
                    continue;
                } else if is_kept.contains(&true) {
                    ground
                        .spared
                        .push(format!("{address} stays, by its `helm.sh/resource-policy`"));
                    // helm asks the one in an upgrade, and the other in an uninstallation.
                    if is_kept.contains(&false) {
                        continue;
                    }
                } else {
                    ground.leaving.push((address, live));
                }
            }
            ground.manifest.insert(key, object);
        }
        Ok(ground)
    }

    async fn look(&self, key: Key, object: Json, goal: &Manifest) -> Result<Option<Look>, Failure> {
        let Some(address) = self.locate(&object).await? else { return Ok(None) };
        let live = if goal.contains_key(&key) { None } else { self.session.read(&address).await? };
        Ok(Some(Look { key, object, address, live }))
    }

    /// What the plan is to say of helm's deletions, unless one of them is refused.
    pub(super) async fn consequences(&self, ground: Ground) -> Result<Vec<String>, Failure> {
        let mut reasons = ground.spared;
        for (address, live) in ground.leaving.iter().filter(|it| cascade::holds_others(&it.0.kind))
        {
            let said = self.session.cascade(address, live).await?;
            reasons.extend(said.into_iter().map(|reason| format!("{address}: {reason}")));
        }
        Ok(reasons)
    }
}

struct Look {
    key: Key,
    object: Json,
    address: Address,
    /// Only of an object that the goal lacks.
    live: Option<Json>,
}

/// Whether an object with these annotations is the release's, and no stack has adopted it.
fn is_of<'a>(release: &Name, annotation: impl Fn(&str) -> Option<&'a str>) -> bool {
    annotation(RELEASE_NAME) == Some(&release.name)
        && annotation(RELEASE_NAMESPACE) == Some(&release.namespace)
        && annotation(OWNER).is_none()
}

impl Session<'_> {
    /// The documents of the revisions that may have left something in the cluster, oldest first.
    async fn trail(&self, history: &History) -> Result<Vec<Vec<Document>>, Failure> {
        let (good, last) = (history.last_good(), history.entries.len() - 1);
        // Each try has taken in what the one before it had written.
        let previous = last.checked_sub(1).filter(|at| good.is_none_or(|good| *at > good));
        let mut trail = Vec::new();
        for at in good.filter(|at| *at < last).into_iter().chain(previous) {
            trail.push(self.revision(&history.entries[at]).await?.revision.documents()?);
        }
        trail.push(history.last.revision.documents()?);
        Ok(trail)
    }

    /// Counts as the stack's those of `members` that belong to a recorded `release`.
    pub(in crate::provider) async fn add_release(
        &self,
        release: &Object,
        members: &[Member],
        stack: &mut Stack,
    ) -> Result<(), Failure> {
        let Some(history) = self.own_history(release).await? else { return Ok(()) };
        let name = Name::known(&release.inputs)?;
        stack
            .own
            .extend(history.entries.iter().filter_map(|it| it["uid"].as_str()).map(Into::into));
        let mut hooks = Vec::new();
        for mut document in self.trail(&history).await?.into_iter().flatten() {
            let key = Key::of(&document.object, &name.namespace);
            if let Some(metadata) = document.object.get_mut("metadata").filter(|it| it.is_object())
            {
                metadata["namespace"] =
                    key.namespace.as_ref().unwrap_or(&name.namespace).as_str().into();
            }
            hooks.extend((!document.hooks().is_empty()).then_some(key));
            stack.workloads.extend(Workload::of(&properties(document.object)));
        }
        // helm leaves no mark on a hook.
        let is_hook = |it: &Member| {
            it.annotation("helm.sh/hook").is_some()
                && hooks.contains(&Key::of(&it.address.as_json(), &name.namespace))
        };
        let own = members.iter().filter(|it| is_of(&name, |key| it.annotation(key)) || is_hook(it));
        stack.own.extend(own.map(|it| it.uid.clone()));
        Ok(())
    }
}
