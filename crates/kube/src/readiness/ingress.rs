//! An Ingress is ready when it has an address.

use serde_json::Value as Json;

use super::{Verdict, items};

pub(super) fn verdict(ingress: &Json) -> Verdict {
    match items(&ingress["status"]["loadBalancer"]["ingress"]).next() {
        Some(_) => Verdict::Ready,
        None => Verdict::Waiting("no controller has given it an address yet".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::{super::judge, verdict};

    #[test]
    fn it_needs_an_address() {
        for (fields, expected) in [
            ("status: {loadBalancer: {}}", "waiting: no controller has given it an address yet"),
            ("status: {loadBalancer: {ingress: [{hostname: a}]}}", "ready"),
        ] {
            let object = format!("{{metadata: {{generation: 2}}, {fields}}}");
            assert_eq!(judge(verdict, &object), expected, "{fields}");
        }
    }
}
