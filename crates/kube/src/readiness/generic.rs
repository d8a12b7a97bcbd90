//! The conventions that most controllers follow, for a kind that has no rule of its own.

use serde_json::Value as Json;

use super::{Verdict, by_condition, condition, is_behind, items, message, unobserved};

pub(super) fn verdict(object: &Json) -> Verdict {
    if is_behind(object, &object["status"]) {
        unobserved()
    } else if let Some(busy) = condition(object, "Reconciling", "True") {
        Verdict::Waiting(format!("it is being reconciled: {}", message(busy)))
    } else if let Some(stalled) = condition(object, "Stalled", "True") {
        Verdict::Failed(format!("it has stalled: {}", message(stalled)))
    } else if items(&object["status"]["conditions"]).any(|it| it["type"] == "Ready") {
        by_condition(object, "Ready", "True")
    } else {
        Verdict::Ready
    }
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn it_is_ready_unless_its_status_says_otherwise() {
        for (fields, expected) in [
            (
                "status: {observedGeneration: 1}",
                "waiting: the controller has not seen this version yet",
            ),
            ("spec: {}", "ready"),
            (
                "status: {conditions: [{type: Ready, status: 'Unknown'}]}",
                "waiting: `Ready` is Unknown",
            ),
            (
                "status: {conditions: [{type: Reconciling, status: 'True', message: a}]}",
                "waiting: it is being reconciled: a",
            ),
            (
                "status: {conditions: [{type: Stalled, status: 'True', message: a}]}",
                "failed: it has stalled: a",
            ),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
