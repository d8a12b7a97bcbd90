//! Stand-ins for an Ingress controller, a snapshot controller and cert-manager. They only set statuses.

use std::{future::ready, sync::Arc, time::Duration};

use futures::{StreamExt as _, future::join_all};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{
    Api, Client, Resource as _, ResourceExt as _,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams},
    runtime::{
        Controller,
        controller::{Action, Error},
        wait::{await_condition, conditions::is_crd_established},
        watcher,
    },
};
use serde_json::{Value as Json, json};

use super::{
    Log, MANAGER,
    controller::{RETRY, is_held},
};

const RESTART: Duration = Duration::from_millis(200);
const BUILT_IN: &str = "networking.k8s.io";

/// The status that an object is due, unless it has it.
type Due = fn(&DynamicObject) -> Option<Json>;

const KINDS: [(&str, &str, Due); 5] = [
    (BUILT_IN, "Ingress", address),
    ("snapshot.storage.k8s.io", "VolumeSnapshot", snapshot),
    ("cert-manager.io", "Certificate", readiness),
    ("cert-manager.io", "ClusterIssuer", readiness),
    ("cert-manager.io", "Issuer", readiness),
];

pub(super) async fn simulate(client: &Client, log: &Log) {
    join_all(KINDS.map(|(group, kind, due)| {
        operate(client, log, ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind)), due)
    }))
    .await;
}

/// Serves a kind whenever it exists.
async fn operate(client: &Client, log: &Log, kind: ApiResource, due: Due) {
    let definition = format!("{}.{}", kind.plural, kind.group);
    let definitions = Api::<CustomResourceDefinition>::all(client.clone());
    loop {
        if kind.group == BUILT_IN
            || await_condition(definitions.clone(), &definition, is_crd_established()).await.is_ok()
        {
            let retry = |object: Arc<DynamicObject>, error: &kube::Error, _| {
                log.failure(format!("{} {}", kind.kind, object.name_any()), error);
                Action::requeue(RETRY)
            };
            Controller::new_with(
                Api::all_with(client.clone(), &kind),
                watcher::Config::default(),
                kind.clone(),
            )
            .run(reconcile, retry, Arc::new((client.clone(), kind.clone(), due)))
            .take_while(|result| ready(!matches!(result, Err(Error::QueueError(_)))))
            .for_each(|_| ready(()))
            .await;
        }
        tokio::time::sleep(RESTART).await;
    }
}

async fn reconcile(
    object: Arc<DynamicObject>,
    context: Arc<(Client, ApiResource, Due)>,
) -> kube::Result<Action> {
    let (client, kind, due) = &*context;
    if let Some(status) = due(&object)
        && !is_held(client, object.annotations(), object.object_ref(kind)).await?
    {
        let api: Api<DynamicObject> = match object.namespace() {
            Some(namespace) => Api::namespaced_with(client.clone(), &namespace, kind),
            None => Api::all_with(client.clone(), kind),
        };
        let patch =
            json!({"metadata": {"resourceVersion": object.resource_version()}, "status": status});
        api.patch_status(&object.name_any(), &PatchParams::apply(MANAGER), &Patch::Merge(patch))
            .await?;
    }
    Ok(Action::await_change())
}

/// No name under `.invalid` resolves.
fn address(ingress: &DynamicObject) -> Option<Json> {
    let hostname = format!("{}.{}.sandbox.invalid", ingress.name_any(), ingress.namespace()?);
    let lacks = ingress.data["status"]["loadBalancer"]["ingress"][0].is_null();
    lacks.then(|| json!({"loadBalancer": {"ingress": [{"hostname": hostname}]}}))
}

fn snapshot(snapshot: &DynamicObject) -> Option<Json> {
    (snapshot.data["status"]["readyToUse"] != true).then(|| json!({"readyToUse": true}))
}

fn readiness(object: &DynamicObject) -> Option<Json> {
    let condition = json!({"type": "Ready", "status": "True", "reason": "Simulated", "observedGeneration": object.metadata.generation});
    (object.data["status"]["conditions"][0] != condition)
        .then(|| json!({"conditions": [condition]}))
}
