//! A ReplicaSet or a ReplicationController is ready when its replicas are available.

use serde_json::Value as Json;

use super::{Verdict, condition, count, is_observed, message, unobserved, wanted};

pub(super) fn verdict(set: &Json) -> Verdict {
    let (available, wanted) = (count(set, "availableReplicas"), wanted(set));
    let reason = format!("{available} of {wanted} replicas are available");
    match condition(set, "ReplicaFailure", "True") {
        _ if !is_observed(set) => unobserved(),
        _ if available >= wanted => Verdict::Ready,
        Some(failure) => Verdict::Waiting(format!("{reason}: {}", message(failure))),
        None => Verdict::Waiting(reason),
    }
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn it_needs_every_replica() {
        for (fields, expected) in [
            (
                "status: {observedGeneration: 1}",
                "waiting: the controller has not seen this version yet",
            ),
            ("spec: {replicas: 0}, status: {observedGeneration: 2, }", "ready"),
            ("spec: {}, status: {observedGeneration: 2, availableReplicas: 1}", "ready"),
            (
                "spec: {}, status: {observedGeneration: 2, conditions: [{type: ReplicaFailure, status: 'True', message: quota}]}",
                "waiting: 0 of 1 replicas are available: quota",
            ),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
