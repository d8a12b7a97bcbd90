//! Why an object that is being deleted is still there.

use serde_json::Value as Json;

use crate::readiness::{items, message};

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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finalizers_and_a_namespace_s_remains_are_named() {
        let held = json!({"metadata": {"finalizers": ["a", "b"]}});
        assert_eq!(what_holds(&held), "it is held by the finalizers `a`, `b`");
        let conditions = json!([{"status": "False", "message": "fine"}, {"status": "True", "message": "2 pods"}]);
        let namespace = json!({"kind": "Namespace", "status": {"conditions": conditions}});
        assert_eq!(what_holds(&namespace), "its contents are being deleted; 2 pods");
    }
}
