//! What belongs to a cluster, kept as the JSON that EKS gives for it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::Outcome;
use crate::aws::answer::Refusal;

/// A cluster's parts of one kind, by name.
#[derive(Clone)]
pub(super) struct Parts {
    /// As a message calls one.
    noun: &'static str,
    pub(super) all: BTreeMap<String, Json>,
}

impl Parts {
    pub(super) fn new(noun: &'static str) -> Self {
        Self { noun, all: BTreeMap::new() }
    }

    pub(super) fn names(&self) -> Vec<&String> {
        self.all.keys().collect()
    }

    pub(super) fn get(&mut self, name: &str) -> Outcome<&mut Json> {
        let missing = || Refusal::missing(format!("No {} found for name: {name}.", self.noun));
        self.all.get_mut(name).ok_or_else(missing)
    }

    pub(super) fn check_free(&self, name: &str) -> Outcome<()> {
        match self.all.contains_key(name) {
            true => Err(Refusal::in_use(format!("The {} {name} already exists.", self.noun))),
            false => Ok(()),
        }
    }

    /// Keeps what was asked for, over `defaults` and those that every part has.
    pub(super) fn add(&mut self, name: &str, defaults: Json, request: Json) -> Outcome {
        self.check_free(name)?;
        let mut part = json!({"createdAt": now(), "modifiedAt": now(), "tags": {}});
        merge(&mut part, defaults);
        merge(&mut part, request);
        self.all.insert(name.into(), part.clone());
        Ok(part)
    }

    pub(super) fn remove(&mut self, name: &str) -> Outcome {
        let part = self.get(name)?.take();
        self.all.remove(name);
        Ok(part)
    }
}

/// Objects are merged, nulls passed over and everything else replaced.
///
/// An object is never replaced by something else, so what has a default can be indexed.
pub(super) fn merge(into: &mut Json, changes: Json) {
    match (into, changes) {
        (Json::Object(into), Json::Object(changes)) => {
            for (key, change) in changes.into_iter().filter(|(_, it)| !it.is_null()) {
                merge(into.entry(key).or_insert(Json::Null), change);
            }
        }
        (Json::Object(_), _) | (_, Json::Null) => {}
        (into, change) => *into = change,
    }
}

/// Takes a member out of an object. It is null if there is none.
pub(super) fn take(object: &mut Json, key: &str) -> Json {
    object.as_object_mut().and_then(|it| it.remove(key)).unwrap_or_default()
}

pub(super) fn required(request: &Json, key: &str) -> Outcome<String> {
    let value = request[key].as_str().filter(|it| !it.is_empty());
    value.map(Into::into).ok_or_else(|| Refusal::invalid(format!("{key} is required")))
}

pub(super) fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn deleting(mut part: Json) -> Json {
    part["status"] = "DELETING".into();
    part
}

pub(super) fn now() -> i64 {
    Timestamp::now().as_second()
}

/// 32 hexadecimal digits.
pub(super) fn random_id() -> String {
    let mut bytes = [0; 16];
    // The library ends the process when it has no randomness, and never returns this error.
    let _ = aws_lc_rs::rand::fill(&mut bytes);
    hex::encode(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_keeps_what_is_not_named_and_every_object() {
        let mut part = json!({"a": {"b": 1, "c": [1]}, "tags": {}, "d": 1});
        merge(&mut part, json!({"a": {"c": [2]}, "tags": "text", "d": null, "e": {"f": 1}}));
        assert_eq!(part, json!({"a": {"b": 1, "c": [2]}, "tags": {}, "d": 1, "e": {"f": 1}}));
    }
}
