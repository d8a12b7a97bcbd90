//! The simulated node, which stands in for the scheduler, the kubelet and a cloud's controllers.
//!
//! This file watches and writes. What to write is decided in the modules below it.

mod addresses;
mod behaviour;
mod events;
pub(crate) mod kubelet;
mod log;
mod operators;
mod pod;
mod report;
mod volumes;

use std::{collections::BTreeMap, fmt::Debug, sync::Arc, time::Duration};

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, ObjectReference, Pod, Service};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
    runtime::{
        Controller, WatchStreamExt,
        controller::{self, Action},
        reflector::{ObjectRef, Store},
        watcher,
    },
};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;

pub(crate) use self::log::Log;
use self::{addresses::Pool, kubelet::Kubelet, pod::Step};

const NAME: &str = "sandbox";
const MANAGER: &str = "plumb-sandbox";

const HOLD: &str = "sandbox.plumb/hold";

const CONCURRENCY: u16 = 16;
const RETRY: Duration = Duration::from_secs(1);

/// Creates the Node unless it exists. A restart thus needs no write, which a webhook could refuse.
pub(crate) async fn ensure(client: &Client) -> kube::Result<()> {
    match Api::<Node>::all(client.clone()).get_opt(NAME).await? {
        Some(_) => Ok(()),
        None => {
            volumes::add_default_class(client).await?;
            register(client).await
        }
    }
}

/// Creates the Node, or makes it ready again.
async fn register(client: &Client) -> kube::Result<()> {
    let room = json!({"cpu": "1000", "memory": "4Ti", "pods": "100000"});
    let node = Patch::Apply(json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": NAME,
            "labels": {
                "kubernetes.io/hostname": NAME,
                "kubernetes.io/os": "linux",
                "kubernetes.io/arch": "amd64",
            },
        },
        "status": {
            "addresses": [{"type": "Hostname", "address": kubelet::HOST}],
            "capacity": room,
            "allocatable": room,
            "conditions": [{
                "type": "Ready",
                "status": "True",
                "reason": "Simulated",
                "message": "this node runs no containers",
            }],
        },
    }));
    let (nodes, params) = (Api::<Node>::all(client.clone()), PatchParams::apply(MANAGER).force());
    nodes.patch(NAME, &params, &node).await?;
    nodes.patch_status(NAME, &params, &node).await.map(drop)
}

/// Plays the node for ever. Watches resume, and failed writes are tried again.
pub(crate) async fn simulate(client: Client, log: Log, kubelet: Kubelet) {
    tokio::join!(
        kubelet.serve(&client),
        stay_registered(&client, &log),
        control(&client, &log, Pool::for_pods(), run_pod),
        control(&client, &log, Pool::for_load_balancers(), balance),
        control(&client, &log, (), volumes::provision),
        control(&client, &log, (), volumes::reclaim),
        operators::simulate(&client, &log),
    );
}

/// An apply that changes nothing causes no event, so this comes to rest.
async fn stay_registered(client: &Client, log: &Log) {
    let ours = watcher::Config::default().fields(&format!("metadata.name={NAME}"));
    let mut events = watcher(Api::<Node>::all(client.clone()), ours).default_backoff().boxed();
    while events.next().await.is_some() {
        while let Err(error) = register(client).await {
            log.failure("the Node", &error);
            tokio::time::sleep(RETRY).await;
        }
    }
}

struct Context<K: Resource<DynamicType = ()> + 'static, P = ()> {
    client: Client,
    all: Store<K>,
    pool: P,
}

/// Calls `reconcile` for each object of a kind whenever it changes.
async fn control<K, P, F>(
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

/// Every write names the UID or version that it was decided for, since the cache may be behind.
async fn run_pod(pod: Arc<Pod>, context: Arc<Context<Pod, Pool>>) -> kube::Result<Action> {
    let api = Api::<Pod>::namespaced(context.client.clone(), &pod.namespace().unwrap_or_default());
    let name = pod.name_any();
    let address = || context.pool.take(&context.all, |pod| pod.status.as_ref()?.pod_ip.clone());
    match pod::next_step(&pod, Timestamp::now(), address) {
        Step::Rest => {}
        Step::Wait(time) => return Ok(Action::requeue(time)),
        Step::Refuse => {
            refuse(&context.client, &pod, "no node fits, as sandbox.plumb/fail asks").await?
        }
        Step::Bind => {
            if let Some(claim) = volumes::select_node(&context.client, &pod).await? {
                refuse(
                    &context.client,
                    &pod,
                    &format!("persistentvolumeclaim {claim:?} not found"),
                )
                .await?;
                return Ok(Action::requeue(RETRY));
            }
            let binding = json!({
                "apiVersion": "v1",
                "kind": "Binding",
                "metadata": {"name": name, "uid": pod.uid()},
                "target": {"kind": "Node", "name": NAME},
            });
            let params = PostParams::default();
            api.create_subresource::<_, IgnoredAny>("binding", &name, &params, &binding).await?;
        }
        Step::Report(status) => {
            let warning = events::of_pod(&status);
            let reported = Pod { status: Some(*status), ..Pod::clone(&pod) };
            let params = PostParams { field_manager: Some(MANAGER.into()), dry_run: false };
            api.replace_status(&name, &params, &reported).await?;
            if let Some((reason, message)) = warning {
                events::warn(&context.client, pod.object_ref(&()), reason, &message).await?;
            }
        }
        Step::Remove => {
            let same = Preconditions { uid: pod.uid(), resource_version: None };
            api.delete(&name, &DeleteParams::default().grace_period(0).preconditions(same)).await?;
        }
    }
    Ok(Action::await_change())
}

/// Reports a pod as unschedulable. Doing so again changes nothing.
async fn refuse(client: &Client, pod: &Pod, why: &str) -> kube::Result<()> {
    let message = format!("0/1 nodes are available: {why}");
    let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
    let patch = json!({"metadata": {"resourceVersion": pod.resource_version()}, "status": {"conditions": [condition]}});
    let api = Api::<Pod>::namespaced(client.clone(), &pod.namespace().unwrap_or_default());
    api.patch_status(&pod.name_any(), &PatchParams::apply(MANAGER), &Patch::Strategic(patch))
        .await?;
    events::warn(client, pod.object_ref(&()), "FailedScheduling", &message).await
}

/// Whether an object asks to be left unready. If so, its text is posted as a warning.
async fn is_held(
    client: &Client,
    annotations: &BTreeMap<String, String>,
    object: ObjectReference,
) -> kube::Result<bool> {
    let Some(text) = annotations.get(HOLD) else { return Ok(false) };
    events::warn(client, object, "Held", text).await.map(|()| true)
}

/// A creation has done its job if the object was there already.
fn unless_present<T>(result: kube::Result<T>) -> kube::Result<()> {
    match result {
        Err(kube::Error::Api(status)) if status.code == 409 => Ok(()),
        other => other.map(drop),
    }
}

async fn balance(
    service: Arc<Service>,
    context: Arc<Context<Service, Pool>>,
) -> kube::Result<Action> {
    if addresses::is_awaited_by(&service)
        && !is_held(&context.client, service.annotations(), service.object_ref(&())).await?
    {
        let address = context.pool.take(&context.all, addresses::of_load_balancer);
        let patch = Patch::Merge(json!({
            "metadata": {"resourceVersion": service.resource_version()},
            "status": {"loadBalancer": {"ingress": [{"ip": address}]}},
        }));
        let namespace = service.namespace().unwrap_or_default();
        let api = Api::<Service>::namespaced(context.client.clone(), &namespace);
        api.patch_status(&service.name_any(), &PatchParams::apply(MANAGER), &patch).await?;
    }
    Ok(Action::await_change())
}
