//! An APIService is ready when the API server can reach what serves it.

use serde_json::Value as Json;

use super::{Verdict, by_condition};

pub(super) fn verdict(service: &Json) -> Verdict {
    by_condition(service, "Available", "True")
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn it_must_be_available() {
        for (fields, expected) in [
            ("status: {conditions: [{type: Available, status: 'True'}]}", "ready"),
            (
                "status: {conditions: [{type: Available, status: 'False', message: no endpoints}]}",
                "waiting: `Available` is False: no endpoints",
            ),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
