//! Which pods an object selects, and which it may have meant.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::Deserialize as _;
use serde_json::{Map, Value as Json};

use super::text;
use crate::object::address::Kind;

/// The selector of the pods that an object's readiness rests on, as a query.
pub(crate) fn query(kind: &Kind, object: &Json) -> Option<String> {
    let selector = &object["spec"]["selector"];
    let query = match (kind.group.as_str(), kind.name.as_str()) {
        ("", "Service" | "ReplicationController") => written(selector.as_object()?.iter()),
        ("apps" | "batch", _) => {
            kube::core::Selector::try_from(LabelSelector::deserialize(selector).ok()?)
                .ok()?
                .to_string()
        }
        _ => return None,
    };
    Some(query).filter(|it| !it.is_empty())
}

/// Says that `selector` matches none of the `pods`, and which comes nearest.
pub(crate) fn mismatch(selector: &Map<String, Json>, pods: &[Json]) -> String {
    let nearness = |pod: &Json| {
        let pairs = selector.iter().filter_map(|(key, wanted)| {
            Some((text(wanted), pod["metadata"]["labels"][key].as_str()?))
        });
        pairs.fold((0, 0), |(equal, alike), (wanted, found)| {
            let shared = wanted.chars().zip(found.chars()).take_while(|(a, b)| a == b).count();
            (equal + usize::from(wanted == found), alike + 1 + shared)
        })
    };
    let finding = format!("its selector `{}` matches no pod", written(selector.iter()));
    match pods.iter().max_by_key(|pod| nearness(pod)).filter(|pod| nearness(pod) > (0, 0)) {
        None => finding,
        Some(pod) => {
            let labels = pod["metadata"]["labels"].as_object().into_iter().flatten();
            let labels = written(labels.filter(|(key, _)| selector.contains_key(*key)));
            format!("{finding}; the nearest is {}, with `{labels}`", text(&pod["metadata"]["name"]))
        }
    }
}

fn written<'a>(labels: impl Iterator<Item = (&'a String, &'a Json)>) -> String {
    labels.map(|(key, value)| format!("{key}={}", text(value))).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_pod_with_the_most_similar_labels_is_named() {
        let pod = |app| json!({"metadata": {"name": app, "labels": {"app": app, "hash": "1"}}});
        let said =
            |selector: Json| mismatch(selector.as_object().unwrap(), &[pod("web"), pod("db")]);
        assert_eq!(
            said(json!({"app": "wbe"})),
            "its selector `app=wbe` matches no pod; the nearest is web, with `app=web`"
        );
        assert_eq!(said(json!({"tier": "a"})), "its selector `tier=a` matches no pod");
    }

    #[test]
    fn an_object_with_no_selector_has_no_pods() {
        let of = |selector| {
            query(&Kind::new("apps/v1", "DaemonSet"), &json!({"spec": {"selector": selector}}))
        };
        assert_eq!(of(json!({"matchLabels": {"a": "b"}})).unwrap(), "a=b");
        assert_eq!([of(json!({})), of(Json::Null)], [None, None]);
    }
}
