//! Carries out the steps that `pod` decides on.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Client, Resource as _, ResourceExt as _,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
    runtime::controller::Action,
};
use serde::de::IgnoredAny;
use serde_json::json;

use super::{
    MANAGER, NAME,
    addresses::Pool,
    controller::{Context, RETRY},
    events,
    pod::{self, Step},
    volumes,
};

/// Every write names the UID or version that it was decided for, since the cache may be behind.
pub(super) async fn run_pod(
    pod: Arc<Pod>,
    context: Arc<Context<Pod, Pool>>,
) -> kube::Result<Action> {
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
