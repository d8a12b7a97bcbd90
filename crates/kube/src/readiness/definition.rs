//! A CustomResourceDefinition is ready when its kind is served.

use serde_json::Value as Json;

use super::{Verdict, condition, message};

pub(super) fn verdict(definition: &Json) -> Verdict {
    if let Some(refused) = condition(definition, "NamesAccepted", "False") {
        Verdict::Failed(format!("its names were refused: {}", message(refused)))
    } else if condition(definition, "Established", "True").is_some() {
        Verdict::Ready
    } else {
        Verdict::Waiting("the kind is not served yet".into())
    }
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn it_is_ready_when_established_and_fails_on_a_name_clash() {
        for (conditions, expected) in [
            ("null", "waiting: the kind is not served yet"),
            ("[{type: Established, status: 'True'}]", "ready"),
            (
                "[{type: NamesAccepted, status: 'False', message: in use}]",
                "failed: its names were refused: in use",
            ),
        ] {
            assert_eq!(judge(verdict, &format!("status: {{conditions: {conditions}}}")), expected);
        }
    }
}
