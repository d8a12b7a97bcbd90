//! A Secret for a service account's token is ready when it holds one. Any other is at once.

use serde_json::Value as Json;

use super::Verdict;

pub(crate) const TOKEN_TYPE: &str = "kubernetes.io/service-account-token";

pub(super) fn verdict(secret: &Json) -> Verdict {
    if is_for_token(secret) && secret["data"]["token"].as_str().is_none_or(str::is_empty) {
        return Verdict::Waiting("its token has not been issued yet".into());
    }
    Verdict::Ready
}

pub(crate) fn is_for_token(secret: &Json) -> bool {
    secret["type"] == TOKEN_TYPE
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn only_a_token_is_waited_for() {
        for (fields, expected) in [
            ("type: Opaque", "ready"),
            (
                "type: kubernetes.io/service-account-token",
                "waiting: its token has not been issued yet",
            ),
            ("type: kubernetes.io/service-account-token, data: {token: eA==}", "ready"),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
