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

use super::{Api, Collection, Depth, Ration, api::escape, lock};
use crate::object::address::Kind;

/// For how long all who ask about a namespace share one list.
const FRESH: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(3);
const LOG_LINES: i64 = 5;

/// Recent answers, by namespace.
struct Recent<T>(Mutex<HashMap<String, Asked<T>>>);

type Asked<T> = (Instant, Arc<OnceCell<T>>);

impl<T: Clone> Recent<T> {
    async fn get(&self, namespace: &str, ask: impl Future<Output = T>) -> T {
        let answer = {
            let mut all = lock(&self.0);
            all.retain(|_, (asked, answer)| asked.elapsed() < FRESH || !answer.initialized());
            all.entry(namespace.into())
                .or_insert_with(|| (Instant::now(), Arc::default()))
                .1
                .clone()
        };
        answer.get_or_init(|| ask).await.clone()
    }
}

pub(crate) struct Evidence {
    api: Api,
    client: kube::Client,
    /// Waits take turns at being diagnosed.
    pub(crate) rounds: Ration,
    warnings: Recent<Arc<[Json]>>,
    pod_labels: Recent<Option<Arc<[Json]>>>,
}

impl Evidence {
    pub(super) fn new(api: Api, client: kube::Client) -> Self {
        let (warnings, pod_labels) = (Recent(Mutex::default()), Recent(Mutex::default()));
        Self { api, client, rounds: Ration::default(), warnings, pod_labels }
    }

    pub(crate) async fn warnings(&self, namespace: &str) -> Arc<[Json]> {
        let list = self.list(namespace, "events?fieldSelector", "type=Warning");
        self.warnings.get(namespace, async { list.await.into() }).await
    }

    /// The metadata of all the pods in a namespace.
    pub(crate) async fn pod_labels(&self, namespace: &str) -> Option<Arc<[Json]>> {
        let pods = Collection::new(Kind::new("v1", "Pod"), "pods", Some(namespace.into()));
        let list = async { self.api.list_all(&pods, Depth::Metadata).await.ok().map(Into::into) };
        self.pod_labels.get(namespace, list).await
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
