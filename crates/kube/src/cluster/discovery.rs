//! Asks the server where a kind is served.
//!
//! Only the group that a resource needs is asked for, so a broken one holds up nothing else.
//! The exception is the [`Catalogue`], for a chart, or a Namespace that is to be deleted.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
    time::Instant,
};

use futures::future::join_all;
use serde_json::Value as Json;

use super::{Api, ApiError, Class, Collection, api::version_path, lock};
use crate::object::address::{Address, Kind};

/// How a kind is served.
#[derive(Clone, Debug)]
pub(crate) struct Served {
    pub(crate) plural: String,
    pub(crate) namespaced: bool,
    /// Whether it can be listed and deleted, as a review or a metric can't.
    stored: bool,
}

/// All that is served.
#[derive(Default)]
pub(crate) struct Catalogue {
    /// Each `apiVersion`, and each `apiVersion/Kind`.
    pub(crate) apis: Vec<String>,
    /// What a Namespace can hold: each kind with its plural, at its most preferred version.
    pub(crate) kinds: Vec<(Kind, String)>,
    /// The `apiVersion`s that could not be asked.
    pub(crate) failed: Vec<(String, ApiError)>,
}

pub(crate) struct Discovery {
    api: Api,
    /// By `apiVersion`. Holding the inner lock makes concurrent lookups share one request.
    versions: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Listing>>>>,
    /// With the time at which it was asked for.
    catalogue: tokio::sync::Mutex<Option<(Instant, Arc<Catalogue>)>>,
    version: tokio::sync::OnceCell<Json>,
}

#[derive(Default)]
struct Listing {
    asked: Option<Instant>,
    kinds: HashMap<String, Served>,
}

impl Discovery {
    pub(super) fn new(api: Api) -> Self {
        let (versions, catalogue, version) = Default::default();
        Self { api, versions, catalogue, version }
    }

    /// `None` only on the word of an answer that is newer than this call: CRDs come and go.
    pub(crate) async fn find(&self, kind: &Kind) -> Result<Option<Served>, ApiError> {
        let called = Instant::now();
        let listing = lock(&self.versions).entry(kind.api_version()).or_default().clone();
        let mut listing = listing.lock().await;
        if !listing.kinds.contains_key(&kind.name) && listing.asked.is_none_or(|at| at < called) {
            let asked = Some(Instant::now());
            *listing = Listing { asked, kinds: kinds(&self.read(version_path(kind)).await?) };
        }
        Ok(listing.kinds.get(&kind.name).cloned())
    }

    /// As [`Self::find`], falling back on the group's other versions.
    pub(crate) async fn find_any_version(
        &self,
        kind: &Kind,
    ) -> Result<Option<(Kind, Served)>, ApiError> {
        let own = self.find(kind).await?;
        if own.is_some() || kind.group.is_empty() {
            return Ok(own.map(|served| (kind.clone(), served)));
        }
        let group = self.read(format!("/apis/{}", kind.group)).await?;
        for version in group["versions"].as_array().into_iter().flatten() {
            let other = Kind::new(version["groupVersion"].as_str().unwrap_or_default(), &kind.name);
            if let Some(served) = self.find(&other).await? {
                return Ok(Some((other, served)));
            }
        }
        Ok(None)
    }

    /// Where an object is served at its own version.
    pub(crate) async fn collection(&self, of: &Address) -> Result<Option<Collection>, ApiError> {
        let served = self.find(&of.kind).await?;
        Ok(served.map(|it| Collection::new(of.kind.clone(), &it.plural, of.namespace.clone())))
    }

    /// Where an object is served at any version. An object outlives the version that wrote it.
    pub(crate) async fn any_collection(
        &self,
        of: &Address,
    ) -> Result<Option<Collection>, ApiError> {
        let served = self.find_any_version(&of.kind).await?;
        Ok(served.map(|(kind, it)| Collection::new(kind, &it.plural, of.namespace.clone())))
    }

    /// Asks every group. Calls that come together share an answer that is newer than they are.
    pub(crate) async fn catalogue(&self) -> Result<Arc<Catalogue>, ApiError> {
        let called = Instant::now();
        let mut last = self.catalogue.lock().await;
        if let Some((_, catalogue)) = last.as_ref().filter(|(asked, _)| *asked > called) {
            return Ok(catalogue.clone());
        }
        let asked = Instant::now();
        let versions = api_versions(&self.api.read("/apis".into()).await?);
        let lists = versions.iter().map(|version| self.read(version_path(&Kind::new(version, ""))));
        let lists = join_all(lists).await;

        let (mut catalogue, mut seen) = (Catalogue::default(), HashSet::new());
        for (version, list) in versions.into_iter().zip(lists) {
            let kinds = list.map(|list| kinds(&list));
            let names =
                kinds.iter().flat_map(HashMap::keys).map(|name| format!("{version}/{name}"));
            catalogue.apis.extend(names.chain([version.clone()]));
            match kinds {
                Ok(kinds) => catalogue.kinds.extend(
                    kinds
                        .into_iter()
                        .filter(|(_, served)| served.namespaced && served.stored)
                        .map(|(name, served)| (Kind::new(&version, &name), served.plural))
                        .filter(|(kind, _)| seen.insert(kind.to_string())),
                ),
                Err(error) => catalogue.failed.push((version, error)),
            }
        }
        Ok(last.insert((asked, Arc::new(catalogue))).1.clone())
    }

    /// Whether the server lists this kind's `apiVersion`, even if what serves it is down.
    pub(crate) async fn lists(&self, kind: &Kind) -> Result<bool, ApiError> {
        let listed = api_versions(&self.api.read("/apis".into()).await?);
        Ok(listed.contains(&kind.api_version()))
    }

    pub(crate) async fn version(&self) -> Result<&Json, ApiError> {
        self.version.get_or_try_init(|| self.api.read("/version".into())).await
    }

    /// Drops what is known of a kind that has turned out not to be served.
    pub(crate) fn forget(&self, kind: &Kind) {
        lock(&self.versions).remove(&kind.api_version());
    }

    /// Null if nothing is served there.
    async fn read(&self, path: String) -> Result<Json, ApiError> {
        match self.api.read(path).await {
            Err(error) if error.class() == Class::NotServed => Ok(Json::Null),
            other => other,
        }
    }
}

/// The core group's, and those in the server's list of groups, which has the preferred ones first.
fn api_versions(list: &Json) -> Vec<String> {
    let groups = list["groups"].as_array().into_iter().flatten();
    let versions = groups.flat_map(|group| group["versions"].as_array().into_iter().flatten());
    let versions = versions.filter_map(|version| version["groupVersion"].as_str());
    std::iter::once("v1").chain(versions).map(str::to_owned).collect()
}

fn kinds(list: &Json) -> HashMap<String, Served> {
    let entry = |resource: &Json| {
        // Subresources, such as `pods/status`, repeat their parent's kind.
        let plural = resource["name"].as_str().filter(|name| !name.contains('/'))?;
        let can =
            |verb: &str| resource["verbs"].as_array().is_some_and(|it| it.contains(&verb.into()));
        let (namespaced, stored) = (resource["namespaced"] == true, can("list") && can("delete"));
        let served = Served { plural: plural.into(), namespaced, stored };
        Some((resource["kind"].as_str()?.to_owned(), served))
    };
    list["resources"].as_array().into_iter().flatten().filter_map(entry).collect()
}
