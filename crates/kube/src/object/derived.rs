//! Fields that the server derives from others, and does not derive again when those change.
//!
//! Nobody holds them, so an apply leaves them, and an updated object would differ from a new one.

use serde_json::{Value as Json, json};

use super::address::Kind;
use crate::ownership::path::{FieldPath, Step};

/// Where a kind has its pod's `spec`.
pub(crate) fn pod_spec(kind: &Kind) -> Option<FieldPath> {
    let names: &[&str] = match (kind.group.as_str(), kind.name.as_str()) {
        ("", "Pod") => &["spec"],
        ("", "PodTemplate") => &["template", "spec"],
        ("", "ReplicationController")
        | ("apps", "Deployment" | "DaemonSet" | "ReplicaSet" | "StatefulSet")
        | ("batch", "Job") => &["spec", "template", "spec"],
        ("batch", "CronJob") => &["spec", "jobTemplate", "spec", "template", "spec"],
        _ => return None,
    };
    Some(FieldPath::of(names))
}

/// Declares the deprecated `serviceAccount` beside `serviceAccountName`, or the other way round.
///
/// The server copies each to the other, so one goes only if both do.
pub(crate) fn add_twins(kind: &Kind, object: &mut Json) {
    let Some(spec) = pod_spec(kind) else { return };
    let twins = [spec.field("serviceAccountName"), spec.field("serviceAccount")];
    if let Some(name) = twins.iter().find_map(|path| path.find(object)).cloned() {
        twins.iter().for_each(|path| path.set(object, name.clone()));
    }
}

/// The live fields that are not allowed beside what is `declared`.
pub(crate) fn obsolete(kind: &Kind, declared: &Json, live: &Json) -> Vec<FieldPath> {
    let name = if kind.name == "Deployment" { "strategy" } else { "updateStrategy" };
    let strategy = FieldPath::of(&["spec", name]);
    let (way, rolling) = (strategy.field("type"), strategy.field("rollingUpdate"));
    let stops_rolling =
        way.find(declared).is_some_and(|it| it != "RollingUpdate" && Some(it) != way.find(live));
    let is_left = rolling.find(live).is_some() && rolling.find(declared).is_none();
    (kind.group == "apps" && stops_rolling && is_left).then_some(rolling).into_iter().collect()
}

/// The undeclared fields whose source changes, each with the blank that has it derived anew.
pub(crate) fn stale(kind: &Kind, old: &Json, new: &Json) -> Vec<(FieldPath, Json)> {
    let mut derivations = Vec::new();
    if kind.is("networking.k8s.io", "NetworkPolicy") {
        let spec = FieldPath::of(&["spec"]);
        derivations.push((spec.field("egress"), spec.field("policyTypes"), json!([])));
    }
    // In a Pod or a Job, the pull policy can't change.
    let spec = pod_spec(kind).filter(|_| !matches!(kind.name.as_str(), "Pod" | "Job"));
    for list in spec.iter().flat_map(|it| [it.field("containers"), it.field("initContainers")]) {
        for container in list.find(new).and_then(Json::as_array).into_iter().flatten() {
            let at = list.join(Step::to_element(container, ["name"].into_iter()));
            derivations.push((at.field("image"), at.field("imagePullPolicy"), json!("")));
        }
    }
    let is_stale = |(source, derived, _): &(FieldPath, FieldPath, _)| {
        source.parent().find(old).is_some()
            && source.find(old) != source.find(new)
            && derived.find(new).is_none()
    };
    derivations.into_iter().filter(is_stale).map(|(_, derived, blank)| (derived, blank)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn workload(spec: Json) -> Json {
        json!({"spec": {"template": {"spec": spec}}})
    }

    #[test]
    fn an_account_is_declared_under_both_its_names() {
        let mut object = workload(json!({"serviceAccount": "a"}));
        add_twins(&Kind::new("apps/v1", "Deployment"), &mut object);
        assert_eq!(object, workload(json!({"serviceAccount": "a", "serviceAccountName": "a"})));
    }

    #[test]
    fn a_pull_policy_follows_its_image_unless_it_is_declared() {
        let stale = |container| {
            let [old, new] = [json!({"name": "a", "image": "a:1"}), container]
                .map(|it| workload(json!({"containers": [it]})));
            stale(&Kind::new("apps/v1", "Deployment"), &old, &new).len()
        };
        assert_eq!(stale(json!({"name": "a", "image": "a:latest"})), 1);
        assert_eq!(stale(json!({"name": "a", "image": "a:latest", "imagePullPolicy": "Never"})), 0);
        assert_eq!(stale(json!({"name": "a", "image": "a:1"})), 0);
    }
}
