//! What the node's controllers share: their loop, and the annotation that holds an object back.

use std::{collections::BTreeMap, fmt::Debug, sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Api, Client, Resource,
    runtime::{
        Controller,
        controller::{self, Action},
        reflector::{ObjectRef, Store},
        watcher,
    },
};
use serde::de::DeserializeOwned;

use super::{Log, events};

const HOLD: &str = "sandbox.plumb/hold";

const CONCURRENCY: u16 = 16;
pub(super) const RETRY: Duration = Duration::from_secs(1);

pub(super) struct Context<K: Resource<DynamicType = ()> + 'static, P = ()> {
    pub(super) client: Client,
    pub(super) all: Store<K>,
    pub(super) pool: P,
}

/// Calls `reconcile` for each object of a kind whenever it changes.
pub(super) async fn control<K, P, F>(
    client: &Client,
    log: &Log,
    pool: P,
    reconcile: fn(Arc<K>, Arc<Context<K, P>>) -> F,
) where
    P: Send + Sync + 'static,
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
    F: Future<Output = kube::Result<Action>> + Send + 'static,
{
    let controller = Controller::new(Api::<K>::all(client.clone()), watcher::Config::default())
        .with_config(controller::Config::default().concurrency(CONCURRENCY));
    let context = Arc::new(Context { client: client.clone(), all: controller.store(), pool });
    let retry = |object: Arc<K>, error: &kube::Error, _| {
        log.failure(ObjectRef::from_obj(&*object), error);
        Action::requeue(RETRY)
    };
    controller.run(reconcile, retry, context).for_each(async |_| ()).await;
}

/// Whether an object asks to be left unready. If so, its text is posted as a warning.
pub(super) async fn is_held(
    client: &Client,
    annotations: &BTreeMap<String, String>,
    object: ObjectReference,
) -> kube::Result<bool> {
    let Some(text) = annotations.get(HOLD) else { return Ok(false) };
    events::warn(client, object, "Held", text).await.map(|()| true)
}

/// A creation has done its job if the object was there already.
pub(super) fn unless_present<T>(result: kube::Result<T>) -> kube::Result<()> {
    match result {
        Err(kube::Error::Api(status)) if status.code == 409 => Ok(()),
        other => other.map(drop),
    }
}
