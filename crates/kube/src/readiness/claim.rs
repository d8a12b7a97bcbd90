//! A PersistentVolumeClaim is ready when it is bound, or will be only once a pod uses it.

use serde_json::Value as Json;

use super::Verdict;

pub(super) fn verdict(claim: &Json) -> Verdict {
    match claim["status"]["phase"].as_str() {
        Some("Bound") => Verdict::Ready,
        Some("Lost") => Verdict::Failed("its volume no longer exists".into()),
        _ => Verdict::Waiting("it is not bound to a volume yet".into()),
    }
}

/// The StorageClass that decides when an unbound claim is bound. One that names its volume has none.
pub(crate) fn deciding_class(claim: &Json) -> Option<&str> {
    let text = |key| claim["spec"].get(key)?.as_str().filter(|it: &&str| !it.is_empty());
    text("storageClassName").filter(|_| text("volumeName").is_none())
}

pub(crate) fn binds_on_first_use(class: &Json) -> bool {
    class["volumeBindingMode"] == "WaitForFirstConsumer"
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn it_must_be_bound() {
        for (fields, expected) in [
            ("status: {phase: Bound}", "ready"),
            ("status: {phase: Pending}", "waiting: it is not bound to a volume yet"),
            ("status: {phase: Lost}", "failed: its volume no longer exists"),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
