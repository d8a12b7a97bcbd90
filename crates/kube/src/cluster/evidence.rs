//! Reads what explains a wait: Events, pods and logs. Whatever can't be had is left out.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use k8s_openapi::api::core::v1::Pod;
use kube::api::LogParams;
use serde_json::Value as Json;
use tokio::{
    sync::OnceCell,
    time::{Instant, timeout},
};

use super::{Api, api::escape, lock};

/// For how long all the waiters of a namespace share one list of its warnings.
const FRESH: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(3);
const LOG_LINES: i64 = 5;

type Shared = Arc<OnceCell<Arc<[Json]>>>;

pub(crate) struct Evidence {
    api: Api,
    client: kube::Client,
    warnings: Mutex<HashMap<String, (Instant, Shared)>>,
}

impl Evidence {
    pub(super) fn new(api: Api, client: kube::Client) -> Self {
        Self { api, client, warnings: Mutex::default() }
    }

    pub(crate) async fn warnings(&self, namespace: &str) -> Arc<[Json]> {
        let shared = {
            let mut all = lock(&self.warnings);
            all.retain(|_, (asked, list)| asked.elapsed() < FRESH || !list.initialized());
            all.entry(namespace.into())
                .or_insert_with(|| (Instant::now(), Shared::default()))
                .1
                .clone()
        };
        let list =
            || async { self.list(namespace, "events?fieldSelector", "type=Warning").await.into() };
        shared.get_or_init(list).await.clone()
    }

    pub(crate) async fn events_of(&self, namespace: &str, uid: &str) -> Vec<Json> {
        self.list(namespace, "events?fieldSelector", &format!("involvedObject.uid={uid}")).await
    }

    pub(crate) async fn pods(&self, namespace: &str, selector: &str) -> Vec<Json> {
        self.list(namespace, "pods?labelSelector", selector).await
    }

    /// The end of a container's log: of its present run, or of the `previous` one.
    pub(crate) async fn log(
        &self,
        namespace: &str,
        pod: &str,
        container: &str,
        previous: bool,
    ) -> Option<String> {
        let (container, tail_lines) = (Some(container.into()), Some(LOG_LINES));
        let params = LogParams { container, previous, tail_lines, ..LogParams::default() };
        let pods = kube::Api::<Pod>::namespaced(self.client.clone(), namespace);
        timeout(PATIENCE, pods.logs(pod, &params)).await.ok()?.ok()
    }

    async fn list(&self, namespace: &str, query: &str, selector: &str) -> Vec<Json> {
        let uri = format!("/api/v1/namespaces/{}/{query}={}", escape(namespace), escape(selector));
        let list = timeout(PATIENCE, self.api.read(uri)).await.ok().and_then(Result::ok);
        match list.and_then(|mut list| list.get_mut("items").map(Json::take)) {
            Some(Json::Array(items)) => items,
            _ => Vec::new(),
        }
    }
}
