//! Terraform's values, and their two encodings.

use std::collections::BTreeMap;

use rmpv::Value as Pack;
use serde_json::{Number, Value as Json};

/// A configuration, a state, or a part of one. It may hold secrets, so only tests can print it.
#[derive(Clone, Default, PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub(crate) enum Datum {
    #[default]
    Null,
    Unknown,
    Bool(bool),
    /// Whole numbers are exact, which those of a Pulumi value are not.
    Number(Number),
    String(String),
    /// A list or a set.
    List(Vec<Datum>),
    /// A map or an object.
    Map(BTreeMap<String, Datum>),
}

impl Datum {
    /// One attribute, or null. Every part of an unknown is unknown.
    pub(crate) fn get(&self, name: &str) -> &Self {
        match self {
            Self::Map(map) => map.get(name).unwrap_or(&Self::Null),
            Self::Unknown => self,
            _ => &Self::Null,
        }
    }

    /// Changes an attribute, if this has it.
    pub(crate) fn set(&mut self, name: &str, value: Self) {
        if let Self::Map(map) = self
            && let Some(slot) = map.get_mut(name)
        {
            *slot = value;
        }
    }

    /// The elements of a list, or none.
    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// The text, unless that is empty.
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::String(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether it is null, or a collection with nothing in it.
    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::List(items) => items.is_empty(),
            Self::Map(map) => map.is_empty(),
            other => other.is_null(),
        }
    }

    pub(crate) fn is_known(&self) -> bool {
        match self {
            Self::List(items) => items.iter().all(Self::is_known),
            Self::Map(map) => map.values().all(Self::is_known),
            other => !matches!(other, Self::Unknown),
        }
    }

    /// The form in which calls carry it.
    pub(crate) fn to_msgpack(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        // Writing to memory does not fail.
        let _ = rmpv::encode::write_value(&mut bytes, &self.to_pack());
        bytes
    }

    fn to_pack(&self) -> Pack {
        match self {
            Self::Null => Pack::Nil,
            Self::Unknown => Pack::Ext(0, vec![0]),
            Self::Bool(flag) => Pack::Boolean(*flag),
            // As text, a fraction means to the provider what it means in a stored state.
            Self::Number(number) => {
                number.as_i64().map_or_else(|| number.to_string().into(), Pack::from)
            }
            Self::String(text) => text.as_str().into(),
            Self::List(items) => Pack::Array(items.iter().map(Self::to_pack).collect()),
            Self::Map(map) => {
                Pack::Map(map.iter().map(|(key, it)| (key.as_str().into(), it.to_pack())).collect())
            }
        }
    }

    /// `None` if the bytes are malformed. A number may come as text, which only its type can tell.
    pub(crate) fn from_msgpack(mut bytes: &[u8]) -> Option<Self> {
        Self::from_pack(rmpv::decode::read_value(&mut bytes).ok()?)
    }

    fn from_pack(pack: Pack) -> Option<Self> {
        let text = |pack| match pack {
            Pack::String(text) => text.into_str(),
            Pack::Binary(bytes) => String::from_utf8(bytes).ok(),
            _ => None,
        };
        Some(match pack {
            Pack::Nil => Self::Null,
            Pack::Ext(..) => Self::Unknown,
            Pack::Boolean(flag) => Self::Bool(flag),
            Pack::Integer(it) => {
                Self::Number(it.as_i64().map(Number::from).or(it.as_u64().map(Number::from))?)
            }
            Pack::F32(number) => Self::from(f64::from(number)),
            Pack::F64(number) => Self::from(number),
            Pack::String(_) | Pack::Binary(_) => Self::String(text(pack)?),
            Pack::Array(items) => {
                Self::List(items.into_iter().map(Self::from_pack).collect::<Option<_>>()?)
            }
            Pack::Map(pairs) => {
                let pair = |(key, value)| Some((text(key)?, Self::from_pack(value)?));
                Self::Map(pairs.into_iter().map(pair).collect::<Option<_>>()?)
            }
        })
    }

    /// The form in which a state is stored. What a failed write has left unknown becomes null.
    pub(crate) fn to_json(&self) -> Json {
        match self {
            Self::Null | Self::Unknown => Json::Null,
            Self::Bool(flag) => Json::Bool(*flag),
            Self::Number(number) => Json::Number(number.clone()),
            Self::String(text) => Json::String(text.clone()),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(map) => map.iter().map(|(key, it)| (key, it.to_json())).collect(),
        }
    }
}

impl From<Json> for Datum {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => Self::Number(number),
            Json::String(text) => Self::String(text),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(map) => {
                Self::Map(map.into_iter().map(|(key, it)| (key, it.into())).collect())
            }
        }
    }
}

impl From<f64> for Datum {
    fn from(number: f64) -> Self {
        match number.fract() == 0.0 && number.abs() < i64::MAX as f64 {
            true => Self::Number((number as i64).into()),
            false => Number::from_f64(number).map_or(Self::Null, Self::Number),
        }
    }
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::schema::Type;

    #[test]
    fn numbers_survive_the_wire_exactly() {
        let numbers = Datum::from(json!([i64::MAX, u64::MAX, -1, 0.1]));
        let mut read = Datum::from_msgpack(&numbers.to_msgpack()).unwrap();
        Type::List(Type::Number.into()).read_numbers(&mut read);
        assert_eq!(read, numbers);
    }

    #[test]
    fn any_extension_is_unknown_and_a_torn_message_is_nothing() {
        assert_eq!(Datum::Unknown.to_msgpack(), [0xd4, 0, 0]);
        assert_eq!(Datum::from_msgpack(&[0xd4, 12, 0x80]), Some(Datum::Unknown));
        assert_eq!(Datum::from_msgpack(&[0x92, 1]), None);
    }
}
