//! The simulated node, which stands in for the scheduler, the kubelet and a cloud's controllers.
//!
//! This file registers the Node. The modules below it play the rest.

mod addresses;
mod balancer;
mod behaviour;
mod controller;
mod events;
pub(crate) mod kubelet;
mod log;
mod operators;
mod pod;
mod report;
mod runner;
mod volumes;

use futures::StreamExt;
use k8s_openapi::api::core::v1::Node;
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
    runtime::{WatchStreamExt, watcher},
};
use serde_json::json;

pub(crate) use self::log::Log;
use self::{
    addresses::Pool,
    controller::{RETRY, control},
    kubelet::Kubelet,
};

const NAME: &str = "sandbox";
const MANAGER: &str = "plumb-sandbox";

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
        control(&client, &log, Pool::for_pods(), runner::run_pod),
        control(&client, &log, Pool::for_load_balancers(), balancer::balance),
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
