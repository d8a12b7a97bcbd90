//! Fields that the server derives from others, and does not derive again when those change.
//!
//! Nobody holds them, so an apply leaves them, and an updated object would differ from a new one.

use serde_json::{Value as Json, json};

use super::address::Kind;
use crate::ownership::path::{FieldPath, Step};

const EXPOSURE: [&str; 3] =
    ["externalTrafficPolicy", "allocateLoadBalancerNodePorts", "loadBalancerClass"];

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

/// The live defaults that would not be there beside what is `declared`.
pub(crate) fn obsolete(kind: &Kind, declared: &Json, live: &Json) -> Vec<FieldPath> {
    let mut paths = Vec::from_iter(obsolete_tuning(kind, declared, live));
    // A volume that names no source is made an `emptyDir`.
    for list in pod_spec(kind).map(|spec| spec.field("volumes")).iter() {
        for (at, volume) in named_elements(list, declared) {
            let has_source = volume.as_object().is_some_and(|fields| fields.len() > 1);
            paths.extend(has_source.then(|| at.field("emptyDir")));
        }
    }
    paths.retain(|path| path.find(live).is_some() && path.find(declared).is_none());
    paths
}

/// The settings of a Service that the server drops if its new type has no use for them.
pub(crate) fn wiped(kind: &Kind, declared: &Json, live: &Json) -> Vec<FieldPath> {
    let (spec, new) = (FieldPath::of(&["spec"]), &declared["spec"]["type"]);
    let changes = kind.is("", "Service") && new.is_string() && *new != live["spec"]["type"];
    let is_wiped = |name: &&str| match new.as_str() {
        Some("LoadBalancer") => false,
        Some("NodePort") => *name != EXPOSURE[0],
        _ => true,
    };
    let paths = EXPOSURE.into_iter().filter(is_wiped).map(|name| spec.field(name));
    paths.filter(|path| changes && path.find(live).is_some()).collect()
}

/// The `type` beside a field that only some types allow.
pub(crate) fn governor(path: &FieldPath) -> Option<FieldPath> {
    let last = path.0.last()?;
    let is_governed = EXPOSURE.iter().chain(&["rollingUpdate"]).any(|name| last.is_field(name));
    is_governed.then(|| path.parent().field("type"))
}

/// A workload's `rollingUpdate`, if its declared strategy would not get one.
fn obsolete_tuning(kind: &Kind, declared: &Json, live: &Json) -> Option<FieldPath> {
    let name = if kind.name == "Deployment" { "strategy" } else { "updateStrategy" };
    let strategy = FieldPath::of(&["spec", name]);
    let (way, rolling) = (strategy.field("type"), strategy.field("rollingUpdate"));
    let is_obsolete = match way.find(declared)?.as_str()? {
        "" => false,
        // A StatefulSet gets this only if it names no type.
        "RollingUpdate" => {
            kind.name == "StatefulSet" && *rolling.find(live)? == json!({"partition": 0})
        }
        other => way.find(live)? != other,
    };
    (kind.group == "apps" && is_obsolete).then_some(rolling)
}

fn named_elements<'a>(
    list: &'a FieldPath,
    object: &'a Json,
) -> impl Iterator<Item = (FieldPath, &'a Json)> {
    let elements = list.find(object).and_then(Json::as_array).into_iter().flatten();
    elements.map(|it| (list.join(Step::to_element(it, ["name"].into_iter())), it))
}

/// The undeclared fields whose source changes, each with what to send to have it derived anew.
pub(crate) fn stale(kind: &Kind, old: &Json, new: &Json) -> Vec<(FieldPath, Json)> {
    if kind.is("", "Service") {
        return stale_addressing(&old["spec"], &new["spec"]);
    }
    let mut derivations = Vec::new();
    if kind.is("networking.k8s.io", "NetworkPolicy") {
        let spec = FieldPath::of(&["spec"]);
        derivations.push((spec.field("egress"), spec.field("policyTypes"), json!([])));
    }
    // In a Pod or a Job, the pull policy can't change.
    let spec = pod_spec(kind).filter(|_| !matches!(kind.name.as_str(), "Pod" | "Job"));
    for list in spec.iter().flat_map(|it| [it.field("containers"), it.field("initContainers")]) {
        for (at, _) in named_elements(&list, new) {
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

/// A headless Service keeps its address and IP families even if they are sent blank.
fn stale_addressing(old: &Json, new: &Json) -> Vec<(FieldPath, Json)> {
    let is_headless = |spec: &Json| spec["clusterIP"] == "None";
    let family_policy = |spec: &Json| match spec["selector"].as_object() {
        selector if is_headless(spec) && selector.is_none_or(|it| it.is_empty()) => {
            "RequireDualStack"
        }
        _ => "SingleStack",
    };
    if !is_headless(old) || new["type"] == "ExternalName" {
        return Vec::new();
    }
    // The server refuses any address in place of `None`, which makes that change a replacement.
    let mut fields = vec![("clusterIP", "0.0.0.0")];
    if family_policy(old) != family_policy(new) && new["ipFamilies"].is_null() {
        fields.push(("ipFamilyPolicy", family_policy(new)));
    }
    fields.retain(|(name, _)| new[name].as_str().is_none_or(str::is_empty));
    fields.into_iter().map(|(name, value)| (FieldPath::of(&["spec", name]), json!(value))).collect()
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
    fn a_defaulted_empty_dir_makes_way_for_a_source() {
        let live = workload(json!({"volumes": [{"name": "a", "emptyDir": {}}]}));
        let obsolete = |volume| {
            let declared = workload(json!({"volumes": [volume]}));
            obsolete(&Kind::new("apps/v1", "Deployment"), &declared, &live).len()
        };
        assert_eq!(obsolete(json!({"name": "a", "secret": {}})), 1);
        assert_eq!(obsolete(json!({"name": "a", "emptyDir": {}})), 0);
        assert_eq!(obsolete(json!({"name": "a"})), 0);
    }

    #[test]
    fn a_service_s_addressing_follows_whether_it_is_headless_and_selects() {
        let (bare, selecting) =
            (json!({"clusterIP": "None"}), json!({"clusterIP": "None", "selector": {"a": "b"}}));
        for (old, new, expected) in [
            (&bare, &bare, ""),
            (&bare, &selecting, r#"spec.ipFamilyPolicy="SingleStack""#),
            (&selecting, &bare, r#"spec.ipFamilyPolicy="RequireDualStack""#),
            (&selecting, &json!({}), r#"spec.clusterIP="0.0.0.0""#),
            (&bare, &json!({"type": "ExternalName"}), ""),
            (&json!({}), &bare, ""),
        ] {
            let sent = stale_addressing(old, new).into_iter().map(|(at, it)| format!("{at}={it}"));
            assert_eq!(sent.collect::<String>(), expected, "{old} to {new}");
        }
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
