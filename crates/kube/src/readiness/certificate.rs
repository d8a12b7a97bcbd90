//! cert-manager's Certificates, Issuers and ClusterIssuers are ready when they say so.

use serde_json::Value as Json;

use super::{Verdict, by_condition};

pub(super) fn verdict(object: &Json) -> Verdict {
    by_condition(object, "Ready", "True")
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn only_the_present_generation_s_condition_counts() {
        for (fields, expected) in [
            ("spec: {}", "waiting: it has no condition `Ready` yet"),
            (
                "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}",
                "ready",
            ),
            (
                "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}",
                "waiting: the controller has not seen this version yet",
            ),
            ("status: {conditions: [{type: Ready, status: 'False'}]}", "waiting: `Ready` is False"),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
