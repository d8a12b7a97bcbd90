//! The annotations by which a pod asks to be slow, to fail or to have a log.

use std::collections::BTreeMap;

const PREFIX: &str = "sandbox.plumb/";

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Behaviour {
    /// For how many seconds its containers run before they are ready, complete or crash.
    pub ready_after: u32,
    pub failure: Option<Failure>,
    /// What each of its containers has logged.
    pub log: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    Crash,
    Pull,
    Schedule,
}

impl Behaviour {
    /// The error is worded for the pod's status.
    pub(super) fn parse(annotations: &BTreeMap<String, String>) -> Result<Self, String> {
        let mut behaviour = Self::default();
        for (key, value) in annotations {
            let wrong =
                |expected| format!("the annotation {key} must be {expected}, not {value:?}");
            match (key.strip_prefix(PREFIX), value.as_str()) {
                (None, _) => {}
                (Some("ready-after"), seconds) => {
                    behaviour.ready_after =
                        seconds.parse().map_err(|_| wrong("a whole number of seconds"))?;
                }
                (Some("fail"), "crash") => behaviour.failure = Some(Failure::Crash),
                (Some("fail"), "pull") => behaviour.failure = Some(Failure::Pull),
                (Some("fail"), "schedule") => behaviour.failure = Some(Failure::Schedule),
                (Some("fail"), _) => return Err(wrong("crash, pull or schedule")),
                (Some("log"), text) => behaviour.log = text.into(),
                (Some(_), _) => {
                    return Err(format!(
                        "the annotation {key} is none of {PREFIX}ready-after, fail and log"
                    ));
                }
            }
        }
        Ok(behaviour)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_named_with_its_annotation() {
        for (key, value, expected) in [
            ("sandbox.plumb/ready-after", "5s", "must be a whole number of seconds, not \"5s\""),
            ("sandbox.plumb/ready-after", "-1", "must be a whole number of seconds, not \"-1\""),
            ("sandbox.plumb/fail", "", "must be crash, pull or schedule, not \"\""),
            ("sandbox.plumb/slow", "1", "is none of sandbox.plumb/ready-after, fail and log"),
        ] {
            let error = Behaviour::parse(&[(key.into(), value.into())].into()).unwrap_err();
            assert_eq!(error, format!("the annotation {key} {expected}"));
        }
    }

    #[test]
    fn other_annotations_mean_nothing() {
        let annotations = [("example.com/fail".into(), "crash".into())].into();
        assert_eq!(Behaviour::parse(&annotations), Ok(Behaviour::default()));
    }
}
