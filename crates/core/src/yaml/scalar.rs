//! What a scalar means to `kubectl`, whose YAML is of version 1.1 with Go's numbers.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use serde_json::Value as Json;

use crate::Value;

pub(super) enum Scalar {
    Null,
    Bool(bool),
    Integer(Json),
    Float(f64),
    Text(String),
}

impl Scalar {
    /// One with no quotes and no tag.
    pub(super) fn plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
                Self::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False"
            | "FALSE" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            _ => number(text).unwrap_or_else(|| Self::Text(text.into())),
        }
    }

    /// One with a tag. `core` is its name if it is one of YAML's own; any other makes a text.
    pub(super) fn tagged(text: &str, core: Option<&str>) -> Result<Self, String> {
        match (core, Self::plain(text)) {
            (Some("null"), fit @ Self::Null)
            | (Some("bool"), fit @ Self::Bool(_))
            | (Some("int" | "float"), fit @ Self::Integer(_))
            | (Some("float"), fit @ Self::Float(_)) => Ok(fit),
            (Some(tag @ ("null" | "bool" | "int" | "float")), _) => {
                Err(format!("the value is no `!!{tag}`"))
            }
            (Some("binary"), _) => {
                let bytes = STANDARD.decode(text.split_whitespace().collect::<String>()).ok();
                let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
                text.map(Self::Text)
                    .ok_or("the `!!binary` value is not the base64 of a text".into())
            }
            _ => Ok(Self::Text(text.into())),
        }
    }

    pub(super) fn into_value(self) -> Result<Json, String> {
        match self {
            Self::Null => Ok(Json::Null),
            Self::Bool(flag) => Ok(flag.into()),
            Self::Integer(number) => Ok(number),
            Self::Float(number) if number.is_finite() => Ok(Value::Number(number).to_masked_json()),
            Self::Float(_) => Err("JSON has no `.inf` or `.nan`: quote it".into()),
            Self::Text(text) => Ok(text.into()),
        }
    }

    /// JSON's keys are texts, so `on` becomes `true` and `0x10` becomes `16`.
    pub(super) fn into_key(self) -> Result<Json, String> {
        match self {
            Self::Float(number) => Ok(spell(number as f32).into()),
            other => other.into_value(),
        }
    }
}

fn number(text: &str) -> Option<Scalar> {
    if !matches!(text.as_bytes(), [b'0'..=b'9' | b'+' | b'-', ..] | [b'.', b'0'..=b'9', ..]) {
        return None;
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    // One that is too large, such as the commit id `123e456`, stays a text.
    let float = || text.parse().ok().filter(|it: &f64| it.is_finite());
    integer(&text).map(Scalar::Integer).or_else(|| float().map(Scalar::Float))
}

fn integer(text: &str) -> Option<Json> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    match text.starts_with('-') {
        true => 0i64.checked_sub_unsigned(size).map(Json::from),
        false => Some(size.into()),
    }
}

/// As Go's `%g`.
fn spell(number: f32) -> String {
    let scientific = format!("{number:e}");
    let parts = scientific.split_once('e').and_then(|(it, power)| Some((it, power.parse().ok()?)));
    match parts {
        Some((_, -4..6i32)) => number.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => scientific.to_lowercase().replace("inf", ".inf").replace("nan", ".nan"),
    }
}
