//! A StatefulSet is ready when its pods are available, and as many are new as its strategy renews.

use serde_json::Value as Json;

use super::{Verdict, count, is_observed, unobserved, wanted};

pub(super) fn verdict(set: &Json) -> Verdict {
    if !is_observed(set) {
        return unobserved();
    }
    let (wanted, strategy) = (wanted(set), &set["spec"]["updateStrategy"]);
    let due = match strategy["type"].as_str() {
        Some("OnDelete") => 0,
        _ => wanted - strategy["rollingUpdate"]["partition"].as_i64().unwrap_or(0),
    };
    let (updated, available) = (count(set, "updatedReplicas"), count(set, "availableReplicas"));
    Verdict::Waiting(if available < wanted {
        format!("{available} of {wanted} replicas are available")
    } else if updated < due {
        format!("{updated} of {due} replicas are up to date")
    } else if count(set, "replicas") > wanted {
        format!("it is scaling down from {} to {wanted} replicas", count(set, "replicas"))
    } else {
        return Verdict::Ready;
    })
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn it_waits_only_for_the_pods_that_its_strategy_renews() {
        for (fields, expected) in [
            (
                "status: {observedGeneration: 1}",
                "waiting: the controller has not seen this version yet",
            ),
            ("spec: {replicas: 0}, status: {observedGeneration: 2, }", "ready"),
            (
                "spec: {}, status: {observedGeneration: 2, updatedReplicas: 1}",
                "waiting: 0 of 1 replicas are available",
            ),
            (
                "spec: {}, status: {observedGeneration: 2, availableReplicas: 1}",
                "waiting: 0 of 1 replicas are up to date",
            ),
            (
                "spec: {}, status: {observedGeneration: 2, availableReplicas: 1, updatedReplicas: 1}",
                "ready",
            ),
            (
                "spec: {replicas: 0}, status: {observedGeneration: 2, replicas: 2}",
                "waiting: it is scaling down from 2 to 0 replicas",
            ),
            (
                "spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, availableReplicas: 1}",
                "ready",
            ),
            (
                "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {observedGeneration: 2, availableReplicas: 3}",
                "waiting: 0 of 1 replicas are up to date",
            ),
            (
                "spec: {updateStrategy: {rollingUpdate: {partition: 5}}}, status: {observedGeneration: 2, availableReplicas: 1}",
                "ready",
            ),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
