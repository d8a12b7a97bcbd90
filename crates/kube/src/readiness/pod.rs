//! A Pod is ready when it says so, or has succeeded.

use serde_json::Value as Json;

use super::{Verdict, condition, is_behind, unobserved};

pub(crate) fn verdict(pod: &Json) -> Verdict {
    match pod["status"]["phase"].as_str() {
        Some("Succeeded") => Verdict::Ready,
        Some("Failed") => Verdict::Failed("it has failed".into()),
        _ if is_behind(pod, &pod["status"]) => unobserved(),
        Some("Running") if condition(pod, "Ready", "True").is_some() => Verdict::Ready,
        Some("Running") => Verdict::Waiting("it is running, and not ready".into()),
        _ => Verdict::Waiting("it has not started".into()),
    }
}

/// A chart's hook must run to its end.
pub(crate) fn as_hook(pod: &Json) -> Verdict {
    match verdict(pod) {
        Verdict::Ready if pod["status"]["phase"] != "Succeeded" => {
            Verdict::Waiting("it is running".into())
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn a_hook_must_have_succeeded() {
        let running = "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}";
        assert_eq!(judge(super::as_hook, running), "waiting: it is running");
        assert_eq!(judge(super::as_hook, "status: {phase: Succeeded}"), "ready");
    }

    #[test]
    fn it_must_be_ready_or_have_succeeded() {
        for (fields, expected) in [
            (
                "status: {observedGeneration: 1}",
                "waiting: the controller has not seen this version yet",
            ),
            ("status: {phase: Pending}", "waiting: it has not started"),
            ("status: {phase: Running}", "waiting: it is running, and not ready"),
            ("status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}", "ready"),
            ("status: {phase: Succeeded}", "ready"),
            ("status: {phase: Failed}", "failed: it has failed"),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
