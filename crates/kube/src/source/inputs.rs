//! Reads the inputs of a component or a release, and refuses those that nothing has read.

use plumb_core::{Map, Problem, Value};

/// The inputs that have not been read yet. Null is the same as none.
pub(crate) struct Inputs {
    /// The way to them, with a dot at its end.
    path: String,
    left: Map,
}

impl Inputs {
    pub(crate) fn new(inputs: &Map) -> Self {
        Self { path: String::new(), left: inputs.clone() }
    }

    /// With its secret marks.
    pub(crate) fn value(&mut self, key: &str) -> Option<Value> {
        self.left.remove(key).filter(|value| *value.exposed() != Value::Null)
    }

    /// An empty text is the same as none.
    pub(crate) fn text(&mut self, key: &str) -> Result<Option<String>, Problem> {
        Ok(self.text_or_empty(key)?.filter(|text| !text.is_empty()))
    }

    pub(crate) fn text_or_empty(&mut self, key: &str) -> Result<Option<String>, Problem> {
        self.take(key, "a text", |value| value.as_str().map(str::to_owned))
    }

    pub(crate) fn required(&mut self, key: &str) -> Result<String, Problem> {
        self.text(key)?.ok_or_else(|| Problem::new(format!("`{}{key}` is missing", self.path)))
    }

    pub(crate) fn flag(&mut self, key: &str) -> Result<bool, Problem> {
        let read = |value: &Value| match value.exposed() {
            Value::Bool(flag) => Some(*flag),
            _ => None,
        };
        Ok(self.take(key, "true or false", read)?.unwrap_or_default())
    }

    /// The items of a secret list are secret each.
    pub(crate) fn list(&mut self, key: &str) -> Result<Vec<Value>, Problem> {
        let read = |value: &Value| match (value, value.exposed()) {
            (Value::Array(items), _) => Some(items.clone()),
            (_, Value::Array(items)) => {
                Some(items.iter().cloned().map(Value::into_secret).collect())
            }
            _ => None,
        };
        Ok(self.take(key, "a list", read)?.unwrap_or_default())
    }

    pub(crate) fn texts(&mut self, key: &str) -> Result<Vec<String>, Problem> {
        let texts =
            self.list(key)?.iter().map(|it| it.as_str().map(str::to_owned)).collect::<Option<_>>();
        texts.ok_or_else(|| self.must_be(key, "a list of texts"))
    }

    /// The inputs inside an object. They are to be finished too.
    pub(crate) fn object(&mut self, key: &str) -> Result<Self, Problem> {
        let left = self.take(key, "an object", |value| value.as_object().cloned())?;
        Ok(Self { path: format!("{}{key}.", self.path), left: left.unwrap_or_default() })
    }

    pub(crate) fn take<T>(
        &mut self,
        key: &str,
        wanted: &str,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>, Problem> {
        self.value(key)
            .map(|value| read(&value).ok_or_else(|| self.must_be(key, wanted)))
            .transpose()
    }

    pub(crate) fn must_be(&self, key: &str, wanted: &str) -> Problem {
        Problem::new(format!("`{}{key}` must be {wanted}", self.path))
    }

    pub(crate) fn finish(self) -> Result<(), Problem> {
        let unread = self.left.iter().find(|(_, value)| *value.exposed() != Value::Null);
        unread.map_or(Ok(()), |(key, _)| {
            Err(Problem::unsupported(format!("the input `{}{key}`", self.path)))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::tests::map;

    #[test]
    fn a_wrong_or_unread_input_is_named() {
        let mut inputs = Inputs::new(&map(json!({"a": {"b": 1, "c": true}, "d": null})));
        let mut inner = inputs.object("a").unwrap();
        assert_eq!(inner.text("b").unwrap_err().message, "`a.b` must be a text");
        assert_eq!(inner.finish().unwrap_err().message, "the input `a.c` is not supported");
        assert_eq!(inputs.finish(), Ok(()));
    }
}
