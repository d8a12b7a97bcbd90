//! The values that commands put into a stack file.

use plumb_core::{Problem, Value};
use serde_json::Value as Json;

use super::{
    node::{Kind, Node},
    render, tree,
};

/// What `--type` may ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Type {
    String,
    Int,
    Float,
    Bool,
}

/// A value as a stack file holds it.
#[derive(Clone, Debug)]
pub(crate) struct Written(pub(super) Node);

impl Written {
    pub(crate) fn text(text: &str) -> Self {
        Self(Json::from(text).into())
    }

    pub(crate) fn secure(ciphertext: &str) -> Self {
        Self(Kind::Map(vec![("secure".into(), Self::text(ciphertext).0)]).into())
    }

    /// For a place inside a list or map: `true`, `false` and whole numbers are not text there.
    pub(crate) fn guessed(text: &str) -> Self {
        // A leading zero marks an identifier, such as a postal code.
        let padded = text.len() > 1 && text.starts_with('0');
        let value = text.parse().map(Json::Bool).ok().or(integer(text).filter(|_| !padded));
        value.map_or_else(|| Self::text(text), |value| Self(value.into()))
    }

    pub(crate) fn typed(text: &str, kind: Type) -> Result<Self, Problem> {
        let (value, expected) = match kind {
            Type::String => return Ok(Self::text(text)),
            Type::Int => (integer(text), "a whole number"),
            Type::Float => {
                let number = text.parse().ok().filter(|number: &f64| number.is_finite());
                (number.map(|number| Value::Number(number).to_masked_json()), "a number")
            }
            Type::Bool => {
                let flag = match text.to_lowercase().as_str() {
                    "true" | "t" | "1" => Some(true),
                    "false" | "f" | "0" => Some(false),
                    _ => None,
                };
                (flag.map(Json::Bool), "`true` or `false`")
            }
        };
        value.map(|value| Self(value.into())).ok_or_else(|| {
            Problem::new(format!("the value is not {expected}")).hint("change it, or `--type`")
        })
    }

    /// What gives the program `text`: a list or map if one does, and else the text itself.
    pub(crate) fn recorded(text: &str) -> Self {
        let json = serde_json::from_str::<Json>(text).ok();
        json.filter(|json| {
            (json.is_array() || json.is_object()) && render::for_program(json) == text
        })
        .and_then(|json| Self::structure(json).ok())
        .unwrap_or_else(|| Self::text(text))
    }

    /// A list or map, all of it in clear.
    pub(crate) fn structure(json: Json) -> Result<Self, Problem> {
        let node = Node::from(json);
        if node.ciphertexts().is_empty() { Ok(Self(node)) } else { Err(tree::false_secret()) }
    }
}

fn integer(text: &str) -> Option<Json> {
    text.parse::<i64>().map(Json::from).or_else(|_| text.parse::<u64>().map(Json::from)).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_booleans_and_unpadded_whole_numbers_are_guessed() {
        let texts = ["true", "True", "0", "-7", "007", "1.5", "18446744073709551615", "null"];
        assert_eq!(
            Json::from_iter(texts.map(|text| Written::guessed(text).0.to_json())),
            json!([true, "True", 0, -7, "007", "1.5", u64::MAX, "null"])
        );
    }

    #[test]
    fn a_value_must_be_of_the_type_that_is_asked_for() {
        let typed = |text, kind| Written::typed(text, kind).ok().map(|it| it.0.to_json());
        assert_eq!(typed("7", Type::String), Some(json!("7")));
        assert_eq!(typed("007", Type::Int), Some(json!(7)));
        assert_eq!(typed("1.50", Type::Float), Some(json!(1.5)));
        assert_eq!(typed("T", Type::Bool), Some(json!(true)));
        for (text, kind) in [("1.5", Type::Int), ("inf", Type::Float), ("yes", Type::Bool)] {
            assert_eq!(typed(text, kind), None);
        }
    }
}
