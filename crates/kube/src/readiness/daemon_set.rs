//! A DaemonSet is ready when each of its nodes has an available pod, a new one unless `OnDelete`.

use serde_json::Value as Json;

use super::{Verdict, count, is_observed, unobserved};

pub(super) fn verdict(set: &Json) -> Verdict {
    if !is_observed(set) {
        return unobserved();
    }
    let wanted = count(set, "desiredNumberScheduled");
    let (updated, available) =
        (count(set, "updatedNumberScheduled"), count(set, "numberAvailable"));
    if updated < wanted && set["spec"]["updateStrategy"]["type"] != "OnDelete" {
        Verdict::Waiting(format!("{updated} of {wanted} pods are up to date"))
    } else if available < wanted {
        Verdict::Waiting(format!("{available} of {wanted} pods are available"))
    } else {
        Verdict::Ready
    }
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn it_needs_a_pod_on_each_node_that_it_selects() {
        for (fields, expected) in [
            (
                "status: {observedGeneration: 1}",
                "waiting: the controller has not seen this version yet",
            ),
            ("spec: {}, status: {observedGeneration: 2, }", "ready"),
            (
                "spec: {}, status: {observedGeneration: 2, desiredNumberScheduled: 1, numberAvailable: 1}",
                "waiting: 0 of 1 pods are up to date",
            ),
            (
                "spec: {}, status: {observedGeneration: 2, desiredNumberScheduled: 1, updatedNumberScheduled: 1}",
                "waiting: 0 of 1 pods are available",
            ),
            (
                "spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, desiredNumberScheduled: 1, numberAvailable: 1}",
                "ready",
            ),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
