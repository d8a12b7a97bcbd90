//! Values that know where they came from, and pass on being unknown or secret to what they give.

use std::collections::{BTreeMap, BTreeSet};

use plumb_core::{Map, Problem, Urn, Value, monitor::Sources};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

/// Named values. One that is null is left out.
macro_rules! props {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::kit::Props::default()$(.with($key, $value))*
    };
}

/// A list of values of any types. Nulls keep their places.
macro_rules! list {
    ($($item:expr),+ $(,)?) => {
        $crate::kit::Val::from_iter([$($crate::kit::Val::from($item)),+])
    };
}

/// A value, and the resources that it was computed from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Val {
    pub(crate) value: Value,
    pub(crate) from: BTreeSet<Urn>,
}

impl Val {
    /// Whether it is not null. An unknown counts as set.
    pub(crate) fn is_set(&self) -> bool {
        *self.value.exposed() != Value::Null
    }

    /// Whether nothing at all is known of it.
    pub(crate) fn is_unknown(&self) -> bool {
        *self.value.exposed() == Value::Unknown
    }

    pub(crate) fn text(&self) -> Option<&str> {
        self.value.as_str()
    }

    pub(crate) fn flag(&self) -> Option<bool> {
        self.known()
    }

    /// For decisions. What is to reach a child goes through [`Self::derive`], which keeps secrets.
    pub(crate) fn known<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_value(self.value.to_exposed_json()?).ok()
    }

    pub(crate) fn or(&self, default: impl Into<Self>) -> Self {
        if self.is_set() { self.clone() } else { default.into() }
    }

    /// What `wrap` makes of it, if it is set.
    pub(crate) fn then<T: Into<Self>>(&self, wrap: impl FnOnce(&Self) -> T) -> Self {
        self.is_set().then(|| wrap(self)).into()
    }

    /// The part at a path such as `identities.0.oidcs`, or null.
    pub(crate) fn at(&self, path: &str) -> Self {
        path.split('.').fold(self.clone(), |whole, step| {
            let part = match whole.value.exposed() {
                Value::Object(map) => map.get(step),
                Value::Array(items) => step.parse().ok().and_then(|at: usize| items.get(at)),
                Value::Unknown => Some(&Value::Unknown),
                _ => None,
            };
            whole.part(part.cloned().unwrap_or_default())
        })
    }

    /// The items of a known list.
    pub(crate) fn items(&self) -> Vec<Self> {
        let Value::Array(items) = self.value.exposed() else { return Vec::new() };
        items.iter().map(|item| self.part(item.clone())).collect()
    }

    /// The properties of a known object.
    pub(crate) fn entries(&self) -> Props {
        let entries = self.value.as_object().into_iter().flatten();
        entries.map(|(key, part)| (key.clone(), self.part(part.clone()))).collect()
    }

    /// The id of the resource that it refers to.
    pub(crate) fn id(&self) -> Self {
        let Value::Reference(reference) = self.value.exposed() else { return self.clone() };
        let mut id = self.part(reference.to_plain());
        id.from.insert(reference.urn.clone());
        id
    }

    /// The resource that it refers to.
    pub(crate) fn urn(&self) -> Option<Urn> {
        let Value::Reference(reference) = self.value.exposed() else { return None };
        Some(reference.urn.clone())
    }

    /// A piece of this value: as secret as its top, and from the same resources.
    pub(crate) fn part(&self, value: Value) -> Self {
        let is_secret = matches!(self.value, Value::Secret(_)) && value != Value::Null;
        Self { value: if is_secret { value.into_secret() } else { value }, from: self.from.clone() }
    }

    /// A result of this value: secret if any part of it is, and from the same resources.
    pub(crate) fn result(&self, value: Value) -> Self {
        let is_secret = self.value.contains_secret() && value != Value::Null;
        Self { value: if is_secret { value.into_secret() } else { value }, from: self.from.clone() }
    }

    /// What `compute` makes of it, or an unknown while any part of it is one.
    pub(crate) fn derive<T: DeserializeOwned, R: Into<Json>>(
        &self,
        compute: impl FnOnce(T) -> Result<R, Problem>,
    ) -> Result<Self, Problem> {
        let Some(json) = self.value.to_exposed_json() else {
            return Ok(self.result(Value::Unknown));
        };
        let known = serde_json::from_value(json).map_err(|error| {
            let problem = Problem::new("a value is not of the type that the component needs");
            if self.value.contains_secret() { problem } else { problem.detail(error.to_string()) }
        })?;
        Ok(self.result(compute(known)?.into().into()))
    }

    /// As [`Self::derive`], for what can't fail. Null stays null.
    pub(crate) fn map<R: Into<Json>>(&self, compute: impl FnOnce(&Json) -> R) -> Self {
        self.result(match self.value.to_exposed_json() {
            None => Value::Unknown,
            Some(Json::Null) => Value::Null,
            Some(json) => compute(&json).into().into(),
        })
    }

    /// As text: a number or a flag as it is written, and anything larger as JSON.
    pub(crate) fn spelt(&self) -> Self {
        self.map(spelt)
    }

    /// One object with the properties of all. The last to have a key wins.
    pub(crate) fn merged<const N: usize>(objects: [&Self; N]) -> Self {
        let entries = objects.iter().flat_map(|it| it.entries().0);
        Self::of_parts(&objects, Self::from(entries.collect::<Props>()))
    }

    /// One list with the items of all.
    pub(crate) fn joined<const N: usize>(lists: [&Self; N]) -> Self {
        Self::of_parts(&lists, lists.iter().flat_map(|it| it.items()).collect())
    }

    /// A list of what `change` makes of each item.
    pub(crate) fn each<E>(&self, change: impl Fn(&Self) -> Result<Self, E>) -> Result<Self, E> {
        Ok(Self::of_parts(&[self], self.items().iter().map(change).collect::<Result<_, _>>()?))
    }

    fn of_parts(parts: &[&Self], mut whole: Self) -> Self {
        if parts.iter().any(|it| it.is_unknown()) {
            whole.value = Value::Unknown;
        }
        if parts.iter().any(|it| matches!(it.value, Value::Secret(_))) {
            whole.value = whole.value.into_secret();
        }
        whole.from.extend(parts.iter().flat_map(|it| it.from.clone()));
        whole
    }
}

pub(crate) fn spelt(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), str::to_owned)
}

/// The inputs or outputs of a resource, each with its own origins.
#[derive(Clone, Debug, Default)]
pub(crate) struct Props(pub(crate) BTreeMap<String, Val>);

impl Props {
    pub(crate) fn with(mut self, key: &str, val: impl Into<Val>) -> Self {
        let val = val.into();
        if val.is_set() {
            self.0.insert(key.into(), val);
        }
        self
    }

    pub(crate) fn and(mut self, others: &Self) -> Self {
        self.0.extend(others.0.clone());
        self
    }

    pub(crate) fn get(&self, key: &str) -> Val {
        self.0.get(key).cloned().unwrap_or_default()
    }

    pub(crate) fn split(self) -> (Map, Sources) {
        let traced = self.0.iter().filter(|(_, it)| !it.from.is_empty());
        let sources = traced.map(|(key, it)| (key.clone(), Vec::from_iter(it.from.clone())));
        let sources = sources.collect();
        (self.0.into_iter().map(|(key, it)| (key, it.value)).collect(), sources)
    }
}

impl FromIterator<(String, Val)> for Props {
    fn from_iter<I: IntoIterator<Item = (String, Val)>>(entries: I) -> Self {
        Self(entries.into_iter().filter(|(_, it)| it.is_set()).collect())
    }
}

impl<T: Into<Self>> FromIterator<T> for Val {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let (values, from): (_, Vec<_>) =
            items.into_iter().map(Into::into).map(|it: Self| (it.value, it.from)).unzip();
        Self { value: Value::Array(values), from: from.into_iter().flatten().collect() }
    }
}

impl From<Props> for Val {
    fn from(props: Props) -> Self {
        let (values, sources) = props.split();
        Self { value: Value::Object(values), from: sources.into_values().flatten().collect() }
    }
}

impl From<Value> for Val {
    fn from(value: Value) -> Self {
        Self { value, from: BTreeSet::new() }
    }
}

impl From<&Self> for Val {
    fn from(val: &Self) -> Self {
        val.clone()
    }
}

impl<T: Into<Self>> From<Option<T>> for Val {
    fn from(option: Option<T>) -> Self {
        option.map(Into::into).unwrap_or_default()
    }
}

macro_rules! from_json {
    ($($plain:ty),+) => {$(
        impl From<$plain> for Val {
            fn from(plain: $plain) -> Self {
                Value::from(Json::from(plain)).into()
            }
        }
    )+};
}

from_json!(&str, String, bool, i32);
