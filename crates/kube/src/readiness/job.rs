//! A Job is ready when it is complete, or suspended.

use serde_json::Value as Json;

use super::{Verdict, condition, count, message};

pub(super) fn verdict(job: &Json) -> Verdict {
    if let Some(failure) = condition(job, "Failed", "True") {
        Verdict::Failed(format!("it has failed: {}", message(failure)))
    } else if condition(job, "Complete", "True").is_some() || job["spec"]["suspend"] == true {
        Verdict::Ready
    } else {
        let [active, succeeded, failed] =
            ["active", "succeeded", "failed"].map(|it| count(job, it));
        Verdict::Waiting(format!(
            "its pods: {active} active, {succeeded} succeeded, {failed} failed"
        ))
    }
}

/// How a Job ended that is no longer there, if its `events` tell.
pub(crate) fn epitaph(events: &[Json]) -> Option<Verdict> {
    events.iter().find_map(|event| match event["reason"].as_str()? {
        "Completed" => Some(Verdict::Ready),
        "BackoffLimitExceeded"
        | "DeadlineExceeded"
        | "FailedIndexes"
        | "MaxFailedIndexesExceeded"
        | "PodFailurePolicy" => Some(Verdict::Failed(message(event).into())),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::judge, *};

    #[test]
    fn events_tell_how_a_removed_job_ended() {
        let after = |reason| epitaph(&[json!({"reason": reason, "message": "why"})]);
        assert_eq!(after("Completed"), Some(Verdict::Ready));
        assert_eq!(after("DeadlineExceeded"), Some(Verdict::Failed("why".into())));
        assert_eq!(after("FailedCreate"), None);
    }

    #[test]
    fn it_must_be_complete_unless_it_is_suspended() {
        for (fields, expected) in [
            (
                "status: {active: 1, failed: 2}",
                "waiting: its pods: 1 active, 0 succeeded, 2 failed",
            ),
            ("spec: {suspend: true}", "ready"),
            ("status: {conditions: [{type: Complete, status: 'True'}]}", "ready"),
            (
                "status: {conditions: [{type: Failed, status: 'True', message: Too late.}]}",
                "failed: it has failed: Too late",
            ),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
