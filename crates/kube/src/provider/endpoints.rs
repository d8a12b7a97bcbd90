//! A Service, and the pods behind it.

use plumb_core::{
    Map, Value,
    provider::{Failure, Object},
};

use super::Session;
use crate::{
    cluster::{Class, Collection, Fact},
    object::{
        address::{Address, Kind},
        at, text_at,
    },
    readiness::{Verdict, service},
};

pub(super) const POD_LABELS: &[&str] = &["spec", "template", "metadata", "labels"];

/// Where a Service's EndpointSlices are, and the label that they bear.
pub(super) type Slices = (Collection, String);

impl Session<'_> {
    /// `None` unless it is a Service whose endpoints can be waited for.
    ///
    /// They can't while a workload behind it is yet to be declared: its fix may depend on the Service.
    pub(super) fn slices(&self, address: &Address, object: &Object) -> Option<Slices> {
        let is_declared =
            |it: &Address| self.cluster.knows(&Fact::DeclaresWorkload(it.to_string()));
        let counts = address.kind.is("", "Service")
            && self.selected_workloads(object).iter().all(is_declared);
        let kind = Kind::new("discovery.k8s.io/v1", "EndpointSlice");
        let slices = Collection::new(kind, "endpointslices", address.namespace.clone());
        counts.then(|| (slices, format!("kubernetes.io/service-name={}", address.name)))
    }

    /// The stack's workloads whose pods a Service would select.
    pub(super) fn selected_workloads(&self, service: &Object) -> Vec<Address> {
        let workloads = self.cx.recorded(|it| selects(&service.inputs, &it.inputs));
        workloads.iter().flat_map(|it| Address::of(&it.object.inputs)).collect()
    }

    pub(super) async fn endpoints(
        &self,
        service: &Address,
        (slices, label): &Slices,
    ) -> Result<Verdict, Failure> {
        match self.cluster.api.list(slices, label).await {
            Ok(list) => Ok(service::endpoints_verdict(&list)),
            Err(error) if error.class() == Class::Forbidden => {
                self.cx.warn(format!("its endpoints were not waited for: {error}"));
                Ok(Verdict::Ready)
            }
            Err(error) => Err(self.read_failure(service, &error)),
        }
    }
}

fn selects(service: &Map, workload: &Map) -> bool {
    let selector = at(service, &["spec", "selector"]).and_then(Value::as_object);
    let Some((selector, labels)) = selector.zip(at(workload, POD_LABELS)) else { return false };
    let [here, there] = [service, workload].map(|it| text_at(it, &["metadata", "namespace"]));
    here == there
        && selector
            .iter()
            .all(|(key, value)| labels.get(key).and_then(Value::as_str) == value.as_str())
}
