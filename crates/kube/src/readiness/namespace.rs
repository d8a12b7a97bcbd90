//! A Namespace is ready when it is active.

use serde_json::Value as Json;

use super::Verdict;

pub(super) fn verdict(namespace: &Json) -> Verdict {
    match namespace["status"]["phase"].as_str() {
        Some("Terminating") => Verdict::Failed("it is being deleted".into()),
        _ => Verdict::Ready,
    }
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn it_must_not_be_terminating() {
        for (fields, expected) in [
            ("status: {phase: Active}", "ready"),
            ("status: {phase: Terminating}", "failed: it is being deleted"),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
