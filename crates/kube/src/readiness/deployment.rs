//! A Deployment is ready when its present generation has fully rolled out.

use serde_json::Value as Json;

use super::{Verdict, condition, count, is_observed, message, unobserved, wanted};

pub(super) fn verdict(deployment: &Json) -> Verdict {
    let count = |key| count(deployment, key);
    if !is_observed(deployment) {
        return unobserved();
    }
    if deployment["spec"]["paused"] == true {
        return Verdict::Ready;
    }

    let wanted = wanted(deployment);
    let (updated, available) = (count("updatedReplicas"), count("availableReplicas"));
    let mut reason = if updated < wanted {
        format!("{updated} of {wanted} replicas are up to date")
    } else if count("replicas") > updated {
        format!(
            "{} of {} replicas are still the old version",
            count("replicas") - updated,
            count("replicas")
        )
    } else if available < wanted {
        format!("{available} of {wanted} replicas are available")
    } else {
        return Verdict::Ready;
    };
    if let Some(failure) = condition(deployment, "ReplicaFailure", "True") {
        reason = format!("{reason}: {}", message(failure));
    }
    match condition(deployment, "Progressing", "False") {
        Some(stalled) => Verdict::Failed(format!("{reason}; {}", message(stalled))),
        None => Verdict::Waiting(reason),
    }
}

/// Whether `live` is stalled only by the word of a rollout that a write has left behind.
///
/// Going back to an earlier template, the controller keeps that condition until a pod has moved.
pub(crate) fn has_moved_on(written: &Json, live: &Json) -> bool {
    let revision =
        |it: &Json| it["metadata"]["annotations"]["deployment.kubernetes.io/revision"].clone();
    let stall = condition(live, "Progressing", "False");
    stall.is_some()
        && stall == condition(written, "Progressing", "False")
        && revision(written) != revision(live)
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn it_is_ready_only_when_every_replica_is_new_and_available() {
        let stalled = "conditions: [{type: Progressing, status: 'False', message: Timed out.}]";
        let quota = "conditions: [{type: ReplicaFailure, status: 'True', message: over quota}]";
        for (spec, status, expected) in [
            ("replicas: 2", "replicas: 2, updatedReplicas: 2, availableReplicas: 2", "ready"),
            ("replicas: 0", "", "ready"),
            ("paused: true", "", "ready"),
            (
                "replicas: 2",
                "replicas: 2, updatedReplicas: 2, availableReplicas: 1",
                "waiting: 1 of 2 replicas are available",
            ),
            (
                "",
                "replicas: 2, updatedReplicas: 1, availableReplicas: 1",
                "waiting: 1 of 2 replicas are still the old version",
            ),
            ("", quota, "waiting: 0 of 1 replicas are up to date: over quota"),
            ("", stalled, "failed: 0 of 1 replicas are up to date; Timed out"),
        ] {
            let deployment = format!(
                "metadata: {{generation: 2}}\nspec: {{{spec}}}\nstatus: {{observedGeneration: 2, {status}}}"
            );
            assert_eq!(judge(verdict, &deployment), expected);
        }
    }

    #[test]
    fn the_status_of_an_earlier_generation_does_not_count() {
        let deployment = "
            metadata: {generation: 2}
            status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}";
        assert!(judge(verdict, deployment).starts_with("waiting"));
    }
}
