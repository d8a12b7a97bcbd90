//! Warns of what shows only at the end of a run.

use plumb_core::{
    event::Severity,
    provider::{Context, Hindsight, Object},
};
use serde_json::{Map, Value as Json, json};

use super::{KubeProvider, Session, gate::Route};
use crate::{
    cluster::Fact,
    diagnosis::selector,
    object::{
        address::{Address, Kind},
        at,
    },
    readiness::service,
};

const NO_TOKEN: &str = "if the program reads a ServiceAccount's `secrets`: that list is empty since \
    Kubernetes 1.24. For a token, declare a Secret of type `kubernetes.io/service-account-token` with \
    the annotation `kubernetes.io/service-account.name`, and read `token` from its `data`";

pub(super) fn is_wanted(object: &Object) -> bool {
    lacks_secrets(object) || selector(object).is_some()
}

pub(super) async fn review(
    provider: &KubeProvider,
    cx: &Context,
    object: &Object,
    hindsight: Hindsight,
) {
    match hindsight {
        Hindsight::ProgramFailed if lacks_secrets(object) => {
            provider.clusters.announce(Severity::Warning, NO_TOKEN.into());
        }
        Hindsight::ProgramFailed => {}
        Hindsight::Deployed => {
            if let Some(labels) = selector(object)
                && let Ok(Route::Here(session)) = provider.route(cx, object).await
            {
                session.check_selector(object, &labels).await;
            }
        }
    }
}

/// Whether it is an account in which an older program would look for a token in vain.
fn lacks_secrets(object: &Object) -> bool {
    Kind::of(&object.inputs).is_ok_and(|kind| kind.is("", "ServiceAccount"))
        && at(&object.outputs, &["secrets"]).is_none()
}

/// The selector of a Service whose endpoints count.
fn selector(object: &Object) -> Option<Map<String, Json>> {
    Kind::of(&object.inputs).ok().filter(|kind| kind.is("", "Service"))?;
    let service = json!({"spec": at(&object.inputs, &["spec"])?.to_exposed_json()?});
    service["spec"]["selector"].as_object().filter(|_| service::needs_endpoints(&service)).cloned()
}

impl Session<'_> {
    /// Warns of a new Service that selects nothing, now that its pods should exist.
    async fn check_selector(&self, service: &Object, labels: &Map<String, Json>) {
        let Ok(address) = Address::of(&service.inputs) else { return };
        let is_selected =
            |pod: &Json| labels.iter().all(|(key, value)| pod["metadata"]["labels"][key] == *value);
        if self.cluster.knows(&Fact::Created(address.to_string()))
            && self.selected_workloads(service).is_empty()
            && let Some(namespace) = &address.namespace
            && let Some(pods) = self.cluster.evidence.pod_labels(namespace).await
            && !pods.iter().any(is_selected)
        {
            self.cx.warn(selector::mismatch(labels, &pods));
        }
    }
}
