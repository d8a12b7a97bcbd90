//! Follows the changes to a collection, by their metadata alone.

use std::{collections::BTreeMap, io, time::Duration};

use futures::{AsyncBufReadExt as _, StreamExt as _, stream::BoxStream};
use http::{Request, header};
use serde::Deserialize;
use tokio::time::timeout;

use super::{Api, Collection, api::escape};

/// An aggregated API may know only the second.
const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
/// The server sends a bookmark every minute, so after this long the connection is dead.
const SILENCE: Duration = Duration::from_secs(90);

/// What tells an object from the others of its kind.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Metadata {
    pub(super) name: String,
    pub(super) namespace: Option<String>,
    pub(super) labels: Option<BTreeMap<String, String>>,
}

/// An object, of which no more is read than that.
#[derive(Deserialize)]
pub(super) struct Head {
    #[serde(default)]
    pub(super) metadata: Metadata,
}

#[derive(Deserialize)]
struct Notice {
    r#type: Sort,
    object: Head,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Sort {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

/// A watch that the server has accepted.
pub(super) struct Changes(BoxStream<'static, io::Result<String>>);

impl Api {
    /// The changes after `version`. `None` if the server won't tell them.
    pub(super) async fn watch(&self, from: &Collection, version: &str) -> Option<Changes> {
        let (path, version) = (from.path(), escape(version));
        let uri = format!("{path}?watch=true&allowWatchBookmarks=true&resourceVersion={version}");
        let request = Request::get(uri).header(header::ACCEPT, METADATA).body(Vec::new()).ok()?;
        let body = timeout(self.pace.timeout, self.client.request_stream(request)).await;
        Some(Changes(body.ok()?.ok()?.lines().boxed()))
    }
}

impl Changes {
    /// The next object that has come, changed or gone. After `None`, changes may be missed.
    pub(super) async fn next(&mut self) -> Option<Metadata> {
        loop {
            let line = timeout(SILENCE, self.0.next()).await.ok()??.ok()?;
            let Notice { r#type, object } = serde_json::from_str(&line).ok()?;
            match r#type {
                Sort::Added | Sort::Modified | Sort::Deleted => return Some(object.metadata),
                Sort::Bookmark => {}
                Sort::Error => return None,
            }
        }
    }
}
