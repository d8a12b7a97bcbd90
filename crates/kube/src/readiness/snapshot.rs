//! A VolumeSnapshot is ready when a volume can be made from it. Its controller retries after errors.

use serde_json::Value as Json;

use super::{Verdict, message};

pub(super) fn verdict(snapshot: &Json) -> Verdict {
    match &snapshot["status"]["error"] {
        _ if snapshot["status"]["readyToUse"] == true => Verdict::Ready,
        Json::Null => Verdict::Waiting("it is not ready to use yet".into()),
        error => Verdict::Waiting(format!("it is not ready to use: {}", message(error))),
    }
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn it_must_be_ready_to_use() {
        for (fields, expected) in [
            ("spec: {}", "waiting: it is not ready to use yet"),
            ("status: {readyToUse: true}", "ready"),
            ("status: {error: {message: no class}}", "waiting: it is not ready to use: no class"),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
