//! Secrets in a plugin's answers. Some plugins know of none, and any may lose a mark in a read.

use plumb_core::{Map, Value};

/// Makes secret each part of `answer` that has the name of a secret part of `asked`.
///
/// Lists are not entered, because a plugin may reorder them.
pub(super) fn carry_over(asked: &Map, answer: &mut Map) {
    for (key, value) in answer {
        match (asked.get(key), value) {
            (Some(Value::Object(asked)), Value::Object(answer)) => carry_over(asked, answer),
            (Some(asked), value) if asked.contains_secret() => {
                *value = std::mem::take(value).into_secret();
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_was_asked_in_secret_is_answered_in_secret() {
        let secret = || Value::from("hush").into_secret();
        let login = Map::from([("user".into(), "a".into()), ("password".into(), secret())]);
        let asked = Map::from([
            ("login".into(), Value::Object(login)),
            ("keys".into(), Value::Array(vec!["open".into(), secret()])),
        ]);
        let mut answer = Value::from(
            json!({"login": {"user": "a", "password": "x"}, "keys": ["x", "open"], "port": 1}),
        );
        carry_over(&asked, answer.as_object_mut().unwrap());
        assert_eq!(
            answer.to_masked_json(),
            json!({"login": {"user": "a", "password": "[secret]"}, "keys": "[secret]", "port": 1})
        );
    }
}
