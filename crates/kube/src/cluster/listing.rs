//! Lists a collection, page by page.

use http::Method;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value as Json;

use super::{
    Api, ApiError, Collection,
    api::{escape, parse},
};

const PAGE: usize = 500;
const JSON: &str = "application/json";
/// An aggregated API may know only the second.
const METADATA: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// How much of each object is asked for.
#[derive(Clone, Copy)]
pub(crate) enum Depth {
    Metadata,
    Whole,
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(default)]
    metadata: Position,
    items: Option<Vec<T>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Position {
    resource_version: String,
    r#continue: String,
    remaining_item_count: Option<usize>,
}

/// What one cheap request tells of a collection.
pub(super) struct Extent {
    /// `None` if the server does not count.
    pub(super) objects: Option<usize>,
    /// From which a watch tells all later changes.
    pub(super) version: String,
}

impl Api {
    /// The metadata of the objects that have these labels.
    pub(crate) async fn list_metadata(
        &self,
        from: &Collection,
        selector: &str,
    ) -> Result<Vec<Json>, ApiError> {
        let query = format!("labelSelector={}", escape(selector));
        Ok(self.page(from, Depth::Metadata, &query).await?.items.unwrap_or_default())
    }

    /// Every object of `from`. With no namespace, a namespaced kind is listed in all of them.
    pub(crate) async fn list_all(
        &self,
        from: &Collection,
        depth: Depth,
    ) -> Result<Vec<Json>, ApiError> {
        let mut objects = Vec::new();
        self.list_each(from, depth, |object| objects.push(object)).await?;
        Ok(objects)
    }

    /// As [`Self::list_all`], holding one page at a time. Returns the version that they are of.
    pub(super) async fn list_each<T: DeserializeOwned>(
        &self,
        from: &Collection,
        depth: Depth,
        mut take: impl FnMut(T),
    ) -> Result<String, ApiError> {
        let mut next = String::new();
        loop {
            let query = format!("limit={PAGE}&continue={}", escape(&next));
            let Page { metadata, items } = self.page(from, depth, &query).await?;
            items.into_iter().flatten().for_each(&mut take);
            if metadata.r#continue.is_empty() {
                return Ok(metadata.resource_version);
            }
            next = metadata.r#continue;
        }
    }

    pub(super) async fn measure(&self, of: &Collection) -> Result<Extent, ApiError> {
        let Page { metadata, items } = self.page::<Json>(of, Depth::Metadata, "limit=1").await?;
        let rest = metadata.remaining_item_count.or(metadata.r#continue.is_empty().then_some(0));
        let objects = rest.map(|rest| rest + items.map_or(0, |it| it.len()));
        Ok(Extent { objects, version: metadata.resource_version })
    }

    async fn page<T: DeserializeOwned>(
        &self,
        from: &Collection,
        depth: Depth,
        query: &str,
    ) -> Result<Page<T>, ApiError> {
        let accept = match depth {
            Depth::Metadata => METADATA,
            Depth::Whole => JSON,
        };
        let uri = format!("{}?{query}", from.path());
        parse(self.request(accept, Method::GET, uri, JSON, Vec::new()).await?.body())
    }
}
