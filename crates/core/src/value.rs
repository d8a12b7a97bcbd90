use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::{
    Secret,
    special::{Asset, Reference, ReferenceId},
};

/// How deeply a value may nest. Whatever reads outside input refuses more.
pub const MAX_DEPTH: usize = 256;

/// Doubles hold every whole number up to this one exactly.
const MAX_EXACT_INTEGER: f64 = (1u64 << 53) as f64;

/// The properties of a resource, or of an object inside one.
pub type Map = BTreeMap<String, Value>;

/// JSON, any part of which may be secret or not known yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// A known absence.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// A finite number. The SDKs have no integers.
    Number(f64),
    /// Text.
    String(String),
    /// A list.
    Array(Vec<Value>),
    /// Named values.
    Object(Map),
    /// A value that must not be shown or stored in clear. Build it with [`Value::into_secret`].
    Secret(Secret<Value>),
    /// A file or an archive.
    Asset(Box<Asset>),
    /// A resource.
    Reference(Box<Reference>),
    /// A value that only an `up` will produce.
    Unknown,
}

impl Value {
    /// Marks the whole value as secret, once.
    pub fn into_secret(self) -> Self {
        match self {
            Self::Secret(_) => self,
            other => Self::Secret(Secret::new(other)),
        }
    }

    /// The value under any secret marks at its top.
    pub fn exposed(&self) -> &Self {
        match self {
            Self::Secret(secret) => secret.expose().exposed(),
            other => other,
        }
    }

    /// As [`Self::exposed`], for editing in place.
    pub fn exposed_mut(&mut self) -> &mut Self {
        match self {
            Self::Secret(secret) => secret.expose_mut().exposed_mut(),
            other => other,
        }
    }

    /// The text, if this is a string, secret or not.
    pub fn as_str(&self) -> Option<&str> {
        match self.exposed() {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The properties, if this is an object, secret or not.
    pub fn as_object(&self) -> Option<&Map> {
        match self.exposed() {
            Self::Object(map) => Some(map),
            _ => None,
        }
    }

    /// As [`Self::as_object`], for editing in place.
    pub fn as_object_mut(&mut self) -> Option<&mut Map> {
        match self.exposed_mut() {
            Self::Object(map) => Some(map),
            _ => None,
        }
    }

    /// One property, if this is an object that has it.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_object()?.get(key)
    }

    /// Whether any part is unknown.
    pub fn contains_unknown(&self) -> bool {
        self.any(&|part| match part {
            Self::Reference(reference) => reference.id == ReferenceId::Unknown,
            part => matches!(part, Self::Unknown),
        })
    }

    /// Whether any part is secret.
    pub fn contains_secret(&self) -> bool {
        self.any(&|part| matches!(part, Self::Secret(_)))
    }

    /// Whether `test` holds for this value or any part of it, also inside secrets.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(items) => items.iter().any(|item| item.any(test)),
                Self::Object(map) => map.values().any(|item| item.any(test)),
                Self::Secret(secret) => secret.expose().any(test),
                _ => false,
            }
    }

    /// Calls `visit` on this value and then on each of its parts, also inside secrets.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        match self {
            Self::Array(items) => items.iter_mut().for_each(|item| item.walk_mut(visit)),
            Self::Object(map) => map.values_mut().for_each(|item| item.walk_mut(visit)),
            Self::Secret(secret) => secret.expose_mut().walk_mut(visit),
            _ => {}
        }
    }

    /// JSON with the secrets in clear, or `None` if any part is unknown.
    pub fn to_exposed_json(&self) -> Option<Json> {
        self.to_json(&|secret| secret.to_exposed_json(), &|| None)
    }

    /// JSON that is safe to show: secrets read `[secret]` and unknown parts `[unknown]`.
    pub fn to_masked_json(&self) -> Json {
        self.to_json(&|_| Some(Secret::MASK.into()), &|| Some("[unknown]".into()))
            .unwrap_or_default()
    }

    fn to_json(
        &self,
        secret: &dyn Fn(&Self) -> Option<Json>,
        unknown: &dyn Fn() -> Option<Json>,
    ) -> Option<Json> {
        let convert = |part: &Self| part.to_json(secret, unknown);
        Some(match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => Json::Bool(*flag),
            Self::Number(number) if number.fract() == 0.0 && number.abs() <= MAX_EXACT_INTEGER => {
                Json::from(*number as i64)
            }
            Self::Number(number) => Json::from(*number),
            Self::String(text) => Json::String(text.clone()),
            Self::Array(items) => items.iter().map(convert).collect::<Option<_>>()?,
            Self::Object(map) => Json::Object(
                map.iter()
                    .map(|(key, part)| Some((key.clone(), convert(part)?)))
                    .collect::<Option<_>>()?,
            ),
            Self::Secret(hidden) => secret(hidden.expose())?,
            Self::Asset(asset) => asset.to_json(),
            Self::Reference(reference) => reference.to_json(),
            Self::Unknown => unknown()?,
        })
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => number.as_f64().map_or(Self::Null, Self::Number),
            Json::String(text) => Self::String(text),
            Json::Array(items) => Self::Array(items.into_iter().map(Self::from).collect()),
            Json::Object(map) => {
                Self::Object(map.into_iter().map(|(key, part)| (key, part.into())).collect())
            }
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn login(password: Value) -> Value {
        Value::Object(Map::from([("user".into(), "ann".into()), ("password".into(), password)]))
    }

    #[test]
    fn whole_numbers_become_json_integers() {
        let numbers = Value::Array([2.0, -1e6, 2.5, 1e300].map(Value::Number).into());
        assert_eq!(numbers.to_exposed_json().unwrap().to_string(), "[2,-1000000,2.5,1e+300]");
    }

    #[test]
    fn a_secret_shows_only_when_asked_for() {
        let value = login(Value::from("hunter2").into_secret());
        assert!(!format!("{value:?}").contains("hunter2"));
        assert_eq!(value.to_masked_json(), json!({"user": "ann", "password": "[secret]"}));
        assert_eq!(value.to_exposed_json(), Some(json!({"user": "ann", "password": "hunter2"})));
    }

    #[test]
    fn an_unknown_inside_a_secret_has_no_json() {
        let value = login(Value::Unknown.into_secret());
        assert!(value.contains_unknown());
        assert_eq!(value.to_exposed_json(), None);
    }
}
