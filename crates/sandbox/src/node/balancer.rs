//! Gives each Service of the type `LoadBalancer` an address, as a cloud would.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Service;
use kube::{
    Api, Resource as _, ResourceExt as _,
    api::{Patch, PatchParams},
    runtime::controller::Action,
};
use serde_json::json;

use super::{
    MANAGER,
    addresses::{self, Pool},
    controller::{Context, is_held},
};

pub(super) async fn balance(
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
