//! A field as the server names it: list elements go by their keys, and not by position.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

type Key = BTreeMap<String, Json>;

/// One step of a [`FieldPath`]. It is stored as in `managedFields`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(crate) enum Step {
    Field(String),
    /// The element of a list that has this key, as a JSON object.
    Element(String),
    /// This value in a set, as JSON.
    Item(String),
}

impl Step {
    /// The step to `element` in a list that is keyed by `names`.
    pub(crate) fn to_element<'a>(element: &Json, names: impl Iterator<Item = &'a str>) -> Self {
        let part = |name| Some((name, element.get(name).cloned().or_else(|| default_key(name))?));
        Self::Element(json!(names.filter_map(part).collect::<BTreeMap<_, _>>()).to_string())
    }

    pub(super) fn key(&self) -> Option<Key> {
        match self {
            Self::Element(key) => serde_json::from_str(key).ok(),
            Self::Field(_) | Self::Item(_) => None,
        }
    }

    pub(crate) fn is_field(&self, name: &str) -> bool {
        matches!(self, Self::Field(own) if own == name)
    }

    fn position(&self, items: &[Json]) -> Option<usize> {
        if let Self::Item(text) = self {
            let wanted: Json = serde_json::from_str(text).ok()?;
            return items.iter().position(|item| *item == wanted);
        }
        let key = self.key()?;
        let has_key = |item: &Json| key.iter().all(|(name, value)| item.get(name) == Some(value));
        // A program may leave out a part of the key that has a default.
        let gets_key = |item: &Json| {
            key.iter().all(|(name, value)| match item.get(name) {
                Some(own) => own == value,
                None => key.len() > 1 && default_key(name).is_none_or(|it| it == *value),
            })
        };
        items.iter().position(has_key).or_else(|| items.iter().position(gets_key))
    }

    pub(super) fn find<'a>(&self, parent: &'a Json) -> Option<&'a Json> {
        match self {
            Self::Field(name) => parent.get(name),
            _ => parent.get(self.position(parent.as_array()?)?),
        }
    }

    fn find_mut<'a>(&self, parent: &'a mut Json) -> Option<&'a mut Json> {
        match self {
            Self::Field(name) => parent.get_mut(name),
            _ => parent.get_mut(self.position(parent.as_array()?)?),
        }
    }

    /// As [`Self::find`], making what is missing. `None` if something else is in the way.
    fn make<'a>(&self, parent: &'a mut Json) -> Option<&'a mut Json> {
        if parent.is_null() {
            *parent = if matches!(self, Self::Field(_)) { json!({}) } else { json!([]) };
        }
        match self {
            Self::Field(name) => Some(parent.as_object_mut()?.entry(name).or_insert(Json::Null)),
            Self::Element(text) | Self::Item(text) => {
                let items = parent.as_array_mut()?;
                match self.position(items) {
                    Some(at) => items.get_mut(at),
                    None => Some(items.push_mut(serde_json::from_str(text).ok()?)),
                }
            }
        }
    }
}

/// The one part of a built-in list's key that has a default.
fn default_key(name: &str) -> Option<Json> {
    (name == "protocol").then(|| json!("TCP"))
}

impl From<String> for Step {
    fn from(text: String) -> Self {
        // Go escapes more than it must, so one key can be spelt in two ways.
        let plain = |json: &str| {
            serde_json::from_str::<Json>(json).map_or_else(|_| json.into(), |it| it.to_string())
        };
        match text.split_once(':') {
            Some(("k", key)) => Self::Element(plain(key)),
            Some(("v", value)) => Self::Item(plain(value)),
            Some(("f", name)) => Self::Field(name.into()),
            _ => Self::Field(text),
        }
    }
}

impl From<Step> for String {
    fn from(step: Step) -> Self {
        match step {
            Step::Field(name) => format!("f:{name}"),
            Step::Element(key) => format!("k:{key}"),
            Step::Item(value) => format!("v:{value}"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FieldPath(pub(crate) Vec<Step>);

impl FieldPath {
    pub(crate) fn of(names: &[&str]) -> Self {
        Self(names.iter().map(|name| Step::Field((*name).into())).collect())
    }

    pub(crate) fn join(&self, step: Step) -> Self {
        Self([&self.0[..], &[step]].concat())
    }

    pub(crate) fn field(&self, name: &str) -> Self {
        self.join(Step::Field(name.into()))
    }

    /// Its first `length` steps.
    pub(crate) fn prefix(&self, length: usize) -> Self {
        Self(self.0.iter().take(length).cloned().collect())
    }

    pub(crate) fn parent(&self) -> Self {
        self.prefix(self.0.len().saturating_sub(1))
    }

    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    pub(crate) fn find<'a>(&self, object: &'a Json) -> Option<&'a Json> {
        self.0.iter().try_fold(object, |parent, step| step.find(parent))
    }

    /// Sets the value, and makes the maps and elements that lead to it.
    pub(crate) fn set(&self, object: &mut Json, value: Json) {
        if let Some(slot) = self.0.iter().try_fold(object, |parent, step| step.make(parent)) {
            *slot = value;
        }
    }

    pub(crate) fn remove(&self, object: &mut Json) {
        let Some((last, above)) = self.0.split_last() else { return };
        match (above.iter().try_fold(object, |parent, step| step.find_mut(parent)), last) {
            (Some(Json::Object(map)), Step::Field(name)) => drop(map.remove(name)),
            (Some(Json::Array(items)), _) => drop(last.position(items).map(|at| items.remove(at))),
            _ => {}
        }
    }
}

/// As the server words it in a conflict, without the first dot: `spec.ports[port=80].name`.
impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Field(name) if position == 0 => f.write_str(name)?,
                Step::Field(name) => write!(f, ".{name}")?,
                Step::Item(value) => write!(f, "[={value}]")?,
                Step::Element(_) => {
                    let parts = step.key().into_iter().flatten().map(|(k, v)| format!("{k}={v}"));
                    write!(f, "[{}]", parts.collect::<Vec<_>>().join(","))?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn port(protocol: &str) -> FieldPath {
        let key = format!(r#"k:{{"protocol":"{protocol}","port":53}}"#);
        FieldPath::of(&["ports"]).join(key.into()).field("name")
    }

    #[test]
    fn an_element_is_found_by_its_key_with_the_default_protocol() {
        let both = json!({"ports": [{"port": 53, "name": "t"}, {"port": 53, "protocol": "UDP", "name": "u"}]});
        assert_eq!(port("TCP").find(&both), Some(&json!("t")));
        assert_eq!(port("UDP").find(&both), Some(&json!("u")));
        assert_eq!(port("UDP").find(&json!({"ports": [{"port": 53, "name": "t"}]})), None);
    }

    #[test]
    fn setting_makes_the_way_and_removing_takes_only_the_end() {
        let mut object = json!({});
        port("UDP").set(&mut object, json!("dns"));
        assert_eq!(object, json!({"ports": [{"port": 53, "protocol": "UDP", "name": "dns"}]}));
        port("UDP").parent().remove(&mut object);
        assert_eq!(object, json!({"ports": []}));
    }

    #[test]
    fn a_key_is_the_same_however_it_is_escaped() {
        let [go, ours] = [r#"k:{"name":"a\u003cb"}"#, r#"k:{"name":"a<b"}"#].map(String::from);
        assert_eq!(Step::from(go), Step::from(ours));
    }
}
