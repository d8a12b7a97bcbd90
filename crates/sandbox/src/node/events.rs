//! Warning Events, as a kubelet or a controller would post them.

use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference, PodStatus},
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::{
    Api, Client,
    api::{ObjectMeta, PostParams},
};

use super::{MANAGER, controller::unless_present};

/// Posts one Event for each object and reason.
pub(super) async fn warn(
    client: &Client,
    about: ObjectReference,
    reason: &str,
    message: &str,
) -> kube::Result<()> {
    let api =
        Api::<Event>::namespaced(client.clone(), about.namespace.as_deref().unwrap_or("default"));
    let name = format!("{}.{}", about.uid.as_deref().unwrap_or_default(), reason.to_lowercase());
    let event = Event {
        metadata: ObjectMeta { name: Some(name), ..ObjectMeta::default() },
        involved_object: about,
        type_: Some("Warning".into()),
        reason: Some(reason.into()),
        message: Some(message.into()),
        last_timestamp: Some(Time(Timestamp::now())),
        source: Some(EventSource { component: Some(MANAGER.into()), host: None }),
        ..Event::default()
    };
    unless_present(api.create(&PostParams::default(), &event).await)
}

/// The reason and message of the Event that goes with a pod's status, if one does.
pub(super) fn of_pod(status: &PodStatus) -> Option<(&'static str, String)> {
    let container = status.container_statuses.as_ref()?.first()?;
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    Some(match waiting.reason.as_deref()? {
        "CrashLoopBackOff" => {
            ("BackOff", format!("Back-off restarting failed container {}", container.name))
        }
        "ImagePullBackOff" => ("Failed", format!("Failed to pull image {:?}", container.image)),
        _ => ("Failed", waiting.message.clone()?),
    })
}
