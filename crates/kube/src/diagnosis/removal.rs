//! Why an object that is being deleted is still there.

use serde_json::Value as Json;

use crate::{object::live::items, readiness::message};

pub(crate) fn what_holds(live: &Json) -> String {
    let finalizers = items(&live["metadata"]["finalizers"]).filter_map(Json::as_str);
    let mut reasons = vec![match &finalizers.collect::<Vec<_>>()[..] {
        [] if live["kind"] == "Namespace" => "its contents are being deleted".into(),
        [] => "it is being deleted".into(),
        ["foregroundDeletion"] => "what it owns is being deleted".into(),
        names => format!("it is held by the finalizers `{}`", names.join("`, `")),
    }];
    if live["kind"] == "Namespace" {
        let obstacles = items(&live["status"]["conditions"]).filter(|it| it["status"] == "True");
        reasons.extend(obstacles.map(|it| message(it).to_owned()));
    }
    reasons.join("; ")
}

/// Names one of the `pods` that keep a volume claim from going.
pub(crate) fn users(claim: &str, pods: &[Json]) -> Option<String> {
    let uses = |pod: &&Json| {
        items(&pod["spec"]["volumes"]).any(|it| it["persistentVolumeClaim"]["claimName"] == claim)
    };
    let mut names = pods.iter().filter(uses).filter_map(|pod| pod["metadata"]["name"].as_str());
    let first = names.next()?;
    Some(match names.count() {
        0 => format!("the pod {first} uses it"),
        more => format!("the pod {first} and {more} more use it"),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_claim_s_users_are_named() {
        let pod = |name, claim| json!({"metadata": {"name": name}, "spec": {"volumes": [{"persistentVolumeClaim": {"claimName": claim}}]}});
        let pods = [pod("a", "other"), pod("b", "data"), pod("c", "data")];
        assert_eq!(users("data", &pods).unwrap(), "the pod b and 1 more use it");
        assert_eq!(users("idle", &pods), None);
    }

    #[test]
    fn finalizers_and_a_namespace_s_remains_are_named() {
        let held = json!({"metadata": {"finalizers": ["a", "b"]}});
        assert_eq!(what_holds(&held), "it is held by the finalizers `a`, `b`");
        let conditions = json!([{"status": "False", "message": "fine"}, {"status": "True", "message": "2 pods"}]);
        let namespace = json!({"kind": "Namespace", "status": {"conditions": conditions}});
        assert_eq!(what_holds(&namespace), "its contents are being deleted; 2 pods");
    }
}
