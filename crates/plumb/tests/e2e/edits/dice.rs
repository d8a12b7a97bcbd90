//! Seeded choices, of which each round makes about a third anew. So a round edits the last one.

use std::hash::{DefaultHasher, Hash, Hasher as _};

use serde_json::Value as Json;

#[derive(Clone, Copy)]
pub(super) struct Dice {
    /// The seed, and which part of which object is being chosen.
    subject: u64,
    round: u64,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Dice {
    pub(super) fn new(seed: u64, round: u64) -> Self {
        Self { subject: seed, round }
    }

    /// The dice for a part, which are independent of all others.
    pub(super) fn of(&self, part: &str) -> Self {
        Self { subject: hash((self.subject, part)), ..*self }
    }

    fn below(&self, what: &str, limit: usize) -> usize {
        let is_thrown = |round: &u64| hash((self.subject, what, round, "thrown")).is_multiple_of(3);
        let last = (1..=self.round).rev().find(is_thrown);
        (hash((self.subject, what, last)) % limit as u64) as usize
    }

    /// One of the items of a JSON array. Null stands for leaving the field out.
    pub(super) fn pick(&self, what: &str, choices: Json) -> Json {
        choices[self.below(what, choices.as_array().unwrap().len())].clone()
    }

    pub(super) fn maybe(&self, what: &str, value: Json) -> Json {
        if self.below(what, 2) == 0 { value } else { Json::Null }
    }

    /// At least `least` of the named items, in an order that changes too.
    pub(super) fn list(
        &self,
        what: &str,
        least: usize,
        names: &[&str],
        item: impl Fn(Self, &str) -> Json,
    ) -> Json {
        let dice = self.of(what);
        let mut names = names.to_vec();
        names.sort_by_key(|name| dice.below(name, 100));
        names.truncate(least + dice.below("length", names.len() - least + 1));
        let items: Vec<_> = names.into_iter().map(|name| item(dice.of(name), name)).collect();
        if items.is_empty() { Json::Null } else { items.into() }
    }

    /// A map with some of the keys, or none at all.
    pub(super) fn map(&self, what: &str, keys: &[&str], values: Json) -> Json {
        let dice = self.of(what);
        let entry = |key: &&str| {
            (key.to_string(), dice.of(key).maybe("present", dice.pick(key, values.clone())))
        };
        dice.maybe("present", keys.iter().map(entry).collect())
    }
}

/// Takes out the fields that are null.
pub(super) fn prune(value: &mut Json) {
    match value {
        Json::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(prune);
        }
        Json::Array(items) => items.iter_mut().for_each(prune),
        _ => {}
    }
}
