//! Fields of which an object may have only one, such as a probe's handlers.
//!
//! The server does not know them as such, so an apply of one leaves another's beside it.

use serde_json::Value as Json;

use super::address::Kind;
use crate::ownership::path::{FieldPath, Step};

const HANDLERS: &[&str] = &["exec", "grpc", "httpGet", "sleep", "tcpSocket"];

/// The fields of `object` that rule out the one at `path`. `None` if that is no such choice.
pub(crate) fn rivals(kind: &Kind, path: &FieldPath, object: &Json) -> Option<Vec<FieldPath>> {
    let (Step::Field(own), above) = path.0.split_last()? else { return None };
    let is_choice = |name: &str| match above {
        [.., Step::Field(list), Step::Element(_)] => {
            matches!(list.as_str(), "env" | "volumes") && name != "name"
        }
        [.., Step::Field(parent)] => match parent.as_str() {
            "valueFrom" => true,
            "postStart" | "preStop" => HANDLERS.contains(&name),
            "spec" => {
                kind.is("policy", "PodDisruptionBudget")
                    && matches!(name, "minAvailable" | "maxUnavailable")
            }
            other => other.ends_with("Probe") && HANDLERS.contains(&name),
        },
        _ => false,
    };
    let parent = path.parent();
    let names = parent.find(object).and_then(Json::as_object).into_iter().flat_map(|it| it.keys());
    let others = names.filter(|name| *name != own && is_choice(name));
    (kind.is_official() && is_choice(own)).then(|| others.map(|name| parent.field(name)).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ownership::managers::tests::path;

    #[test]
    fn only_one_of_a_choice_rules_out_the_others() {
        let object = json!({"env": [{"name": "A", "value": "1"}], "startupProbe": {"exec": {}, "periodSeconds": 1}});
        let rivals = |api_version, at| rivals(&Kind::new(api_version, "K"), &path(at), &object);
        let value = path(r#"env/k:{"name":"A"}/value"#);
        assert_eq!(rivals("v1", r#"env/k:{"name":"A"}/valueFrom"#), Some(vec![value]));
        assert_eq!(rivals("v1", "startupProbe/httpGet"), Some(vec![path("startupProbe/exec")]));
        assert_eq!(rivals("v1", "startupProbe/exec"), Some(Vec::new()));
        assert_eq!(rivals("v1", "startupProbe/timeoutSeconds"), None);
        assert_eq!(rivals("example.com/v1", "startupProbe/httpGet"), None);
    }
}
