//! A Service is ready when its load balancer has an address and its pods can take traffic.

use serde_json::Value as Json;

use super::{Verdict, items};

pub(super) fn verdict(service: &Json) -> Verdict {
    let has_address = items(&service["status"]["loadBalancer"]["ingress"]).next().is_some();
    if service["spec"]["type"] == "LoadBalancer" && !has_address {
        return Verdict::Waiting("the load balancer has no address yet".into());
    }
    Verdict::Ready
}

/// Whether the Service's endpoints count. A headless one often has none until its pods have met.
pub(crate) fn needs_endpoints(service: &Json) -> bool {
    let spec = &service["spec"];
    let selects = spec["selector"].as_object().is_some_and(|selector| !selector.is_empty());
    selects && spec["type"] != "ExternalName" && spec["clusterIP"] != "None"
}

/// Judges a list of the Service's EndpointSlices.
///
/// One that selects no pod is ready: its workload may be scaled to zero, or may depend on it.
pub(crate) fn endpoints_verdict(slices: &Json) -> Verdict {
    if items(&slices["items"]).next().is_none() {
        return Verdict::Waiting("its endpoints have not been listed yet".into());
    }
    let endpoints = items(&slices["items"]).flat_map(|slice| items(&slice["endpoints"]));
    let conditions = endpoints.map(|endpoint| &endpoint["conditions"]);
    let staying: Vec<_> = conditions.filter(|it| it["terminating"] != true).collect();
    if staying.is_empty() || staying.iter().any(|it| it["ready"] != false) {
        return Verdict::Ready;
    }
    Verdict::Waiting(format!("0 of {} endpoints are ready", staying.len()))
}

#[cfg(test)]
mod tests {
    use super::{super::judge, *};

    #[test]
    fn a_load_balancer_needs_an_address() {
        let pending = "spec: {type: LoadBalancer}";
        assert_eq!(judge(verdict, pending), "waiting: the load balancer has no address yet");
        let given = format!("{pending}\nstatus: {{loadBalancer: {{ingress: [{{hostname: a}}]}}}}");
        assert_eq!(judge(verdict, &given), "ready");
    }

    #[test]
    fn one_ready_endpoint_is_enough_and_so_is_none_at_all() {
        let with = |conditions: &[&str]| {
            let endpoints: Vec<_> =
                conditions.iter().map(|it| format!("{{conditions: {{{it}}}}}")).collect();
            judge(endpoints_verdict, &format!("items: [{{endpoints: [{}]}}]", endpoints.join(",")))
        };
        assert_eq!(with(&[]), "ready");
        assert_eq!(with(&["ready: false", "ready: true"]), "ready");
        assert_eq!(with(&["ready: false, terminating: true"]), "ready");
        assert_eq!(with(&["ready: false"]), "waiting: 0 of 1 endpoints are ready");
        assert!(judge(endpoints_verdict, "items: []").starts_with("waiting"));
    }

    #[test]
    fn headless_and_selectorless_services_need_no_endpoints() {
        let needs = |yaml| needs_endpoints(&plumb_core::yaml::document(yaml).unwrap());
        assert!(needs("spec: {selector: {app: web}}"));
        assert!(!needs("spec: {selector: {app: web}, clusterIP: None}"));
        assert!(!needs("spec: {selector: {}}"));
    }
}
