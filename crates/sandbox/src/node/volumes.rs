//! A provisioner for every StorageClass. Kubernetes' own controller does the binding.

use std::sync::Arc;

use k8s_openapi::api::{
    core::v1::{PersistentVolume, PersistentVolumeClaim, Pod},
    storage::v1::StorageClass,
};
use kube::{
    Api, Client, Resource as _, ResourceExt as _,
    api::{DeleteParams, ObjectMeta, Patch, PatchParams, PostParams},
    runtime::controller::Action,
};
use serde_json::json;

use super::{
    MANAGER, NAME,
    controller::{Context, is_held, unless_present},
};

const DRIVER: &str = "volumes.sandbox.plumb";
/// Kubernetes sets it on a claim once a volume is due.
const PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

pub(super) async fn add_default_class(client: &Client) -> kube::Result<()> {
    let default = [("storageclass.kubernetes.io/is-default-class".into(), "true".into())];
    let class = StorageClass {
        metadata: ObjectMeta {
            name: Some(NAME.into()),
            annotations: Some(default.into()),
            ..ObjectMeta::default()
        },
        provisioner: DRIVER.into(),
        volume_binding_mode: Some("WaitForFirstConsumer".into()),
        allow_volume_expansion: Some(true),
        ..StorageClass::default()
    };
    unless_present(Api::all(client.clone()).create(&PostParams::default(), &class).await)
}

/// Tells a pod's claims where it will run, as a scheduler does. Returns one that is missing.
pub(super) async fn select_node(client: &Client, pod: &Pod) -> kube::Result<Option<String>> {
    let api = Api::<PersistentVolumeClaim>::namespaced(
        client.clone(),
        &pod.namespace().unwrap_or_default(),
    );
    let volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
    let names: Vec<_> = volumes
        .filter_map(|it| Some(it.persistent_volume_claim.as_ref()?.claim_name.clone()))
        .collect();
    let patch = Patch::Merge(json!({"metadata": {"annotations": {SELECTED_NODE: NAME}}}));
    for name in names {
        match api.patch(&name, &PatchParams::apply(MANAGER), &patch).await {
            Err(kube::Error::Api(status)) if status.code == 404 => return Ok(Some(name)),
            result => result?,
        };
    }
    Ok(None)
}

pub(super) async fn provision(
    claim: Arc<PersistentVolumeClaim>,
    context: Arc<Context<PersistentVolumeClaim>>,
) -> kube::Result<Action> {
    let client = &context.client;
    let spec = claim
        .spec
        .as_ref()
        .filter(|spec| spec.volume_name.is_none() && claim.metadata.deletion_timestamp.is_none());
    if let (Some(spec), Some(provisioner)) = (spec, claim.annotations().get(PROVISIONER))
        && let Some(class) = &spec.storage_class_name
        && !is_held(client, claim.annotations(), claim.object_ref(&())).await?
    {
        let policy = Api::<StorageClass>::all(client.clone()).get(class).await?.reclaim_policy;
        let name = format!("pvc-{}", claim.uid().unwrap_or_default());
        let volume = json!({
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": provisioner}},
            "spec": {
                "accessModes": spec.access_modes,
                "capacity": spec.resources.as_ref().map(|it| &it.requests),
                "claimRef": claim.object_ref(&()),
                "csi": {"driver": DRIVER, "volumeHandle": name},
                "persistentVolumeReclaimPolicy": policy,
                "storageClassName": class,
                "volumeMode": spec.volume_mode,
            },
        });
        let volume: PersistentVolume =
            serde_json::from_value(volume).map_err(kube::Error::SerdeError)?;
        unless_present(Api::all(client.clone()).create(&PostParams::default(), &volume).await)?;
    }
    Ok(Action::await_change())
}

/// Deletes a volume that it provisioned once its claim has gone, unless it is to be retained.
pub(super) async fn reclaim(
    volume: Arc<PersistentVolume>,
    context: Arc<Context<PersistentVolume>>,
) -> kube::Result<Action> {
    let is_ours_to_delete = volume.spec.as_ref().is_some_and(|spec| {
        spec.csi.as_ref().is_some_and(|csi| csi.driver == DRIVER)
            && spec.persistent_volume_reclaim_policy.as_deref() == Some("Delete")
    });
    let is_released =
        volume.status.as_ref().is_some_and(|it| it.phase.as_deref() == Some("Released"));
    if is_ours_to_delete && is_released && volume.metadata.deletion_timestamp.is_none() {
        Api::<PersistentVolume>::all(context.client.clone())
            .delete(&volume.name_any(), &DeleteParams::default())
            .await?;
    }
    Ok(Action::await_change())
}
