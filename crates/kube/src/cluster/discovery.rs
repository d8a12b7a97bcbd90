//! Asks the server where a kind is served.
//!
//! Only the group that a resource needs is asked for, so a broken one holds up nothing else.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Instant,
};

use serde_json::Value as Json;

use super::{Api, ApiError, Class, Collection, api::version_path, lock};
use crate::object::address::{Address, Kind};

/// How a kind is served.
#[derive(Clone, Debug)]
pub(crate) struct Served {
    pub(crate) plural: String,
    pub(crate) namespaced: bool,
}

pub(crate) struct Discovery {
    api: Api,
    /// By `apiVersion`. Holding the inner lock makes concurrent lookups share one request.
    versions: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Listing>>>>,
}

#[derive(Default)]
struct Listing {
    asked: Option<Instant>,
    kinds: HashMap<String, Served>,
}

impl Discovery {
    pub(super) fn new(api: Api) -> Self {
        Self { api, versions: Mutex::default() }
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

fn kinds(list: &Json) -> HashMap<String, Served> {
    let entry = |resource: &Json| {
        // Subresources, such as `pods/status`, repeat their parent's kind.
        let plural = resource["name"].as_str().filter(|name| !name.contains('/'))?;
        let served = Served { plural: plural.into(), namespaced: resource["namespaced"] == true };
        Some((resource["kind"].as_str()?.to_owned(), served))
    };
    list["resources"].as_array().into_iter().flatten().filter_map(entry).collect()
}
