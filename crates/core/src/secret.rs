use std::fmt;

use crate::{Map, Value};

/// Something that must not be shown. It has no `Display`, and its `Debug` prints a mask.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret<T>(Box<T>);

impl Secret<()> {
    /// What stands for a secret wherever one would be printed.
    pub const MASK: &'static str = "[secret]";
}

impl<T> Secret<T> {
    /// Hides `value`.
    pub fn new(value: T) -> Self {
        Self(Box::new(value))
    }

    /// The hidden value. The caller must keep it away from output.
    pub fn expose(&self) -> &T {
        &self.0
    }

    /// As [`Self::expose`], for editing in place.
    pub fn expose_mut(&mut self) -> &mut T {
        &mut self.0
    }

    /// As [`Self::expose`], by value.
    pub fn into_exposed(self) -> T {
        *self.0
    }
}

impl<T> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Secret::MASK)
    }
}

/// Makes secret each part of `answer` that has the name of a secret part of `asked`.
///
/// Objects are followed by key. A list with a secret in it is hidden whole: its order may differ.
pub fn carry_secrecy(asked: &Map, answer: &mut Map) {
    for (key, asked) in asked {
        match (asked, answer.get_mut(key)) {
            (Value::Object(asked), Some(Value::Object(answer))) => carry_secrecy(asked, answer),
            (asked, Some(value)) if asked.contains_secret() => {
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
        carry_secrecy(&asked, answer.as_object_mut().unwrap());
        assert_eq!(
            answer.to_masked_json(),
            json!({"login": {"user": "a", "password": "[secret]"}, "keys": "[secret]", "port": 1})
        );
    }
}
