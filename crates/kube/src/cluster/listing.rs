//! Lists a whole collection, page by page.

use http::Method;
use serde_json::Value as Json;

use super::{Api, ApiError, Collection, api::escape};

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

impl Api {
    /// The metadata of the objects that have these labels.
    pub(crate) async fn list_metadata(
        &self,
        from: &Collection,
        selector: &str,
    ) -> Result<Vec<Json>, ApiError> {
        let uri = format!("{}?labelSelector={}", from.path(), escape(selector));
        let mut list = self.send_for(METADATA, Method::GET, uri, JSON, Vec::new()).await?.body;
        Ok(list
            .get_mut("items")
            .and_then(Json::as_array_mut)
            .map(std::mem::take)
            .unwrap_or_default())
    }

    /// Every object of `from`. With no namespace, a namespaced kind is listed in all of them.
    pub(crate) async fn list_all(
        &self,
        from: &Collection,
        depth: Depth,
    ) -> Result<Vec<Json>, ApiError> {
        let accept = match depth {
            Depth::Metadata => METADATA,
            Depth::Whole => JSON,
        };
        let (mut objects, mut next) = (Vec::new(), String::new());
        loop {
            let uri = format!("{}?limit={PAGE}&continue={next}", from.path());
            let mut page = self.send_for(accept, Method::GET, uri, JSON, Vec::new()).await?.body;
            if let Some(Json::Array(items)) = page.get_mut("items") {
                objects.append(items);
            }
            next = escape(page["metadata"]["continue"].as_str().unwrap_or_default());
            if next.is_empty() {
                return Ok(objects);
            }
        }
    }
}
