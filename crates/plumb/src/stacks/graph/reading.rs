//! What a stack's records say that it has read of others.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use plumb_core::{Map, ProjectName, Value, monitor::STACK_REFERENCE};
use plumb_state::{Body, Snapshot};

use super::{Reader, StackId};

/// The stacks that one of `project` refers to, each with the outputs that it last read there.
pub(crate) fn references(records: &Snapshot, project: &ProjectName) -> BTreeMap<StackId, Arc<Map>> {
    let references = records.records.values().filter_map(|record| {
        let Body::External { object, .. } = &record.body else { return None };
        if record.urn.type_token().as_str() != STACK_REFERENCE {
            return None;
        }
        let name = object.inputs.get("name").and_then(Value::as_str).unwrap_or(&object.id);
        let read = object.outputs.get("outputs").and_then(Value::as_object);
        Some((StackId::named(name, project)?, Arc::new(read.cloned().unwrap_or_default())))
    });
    references.collect()
}

/// The outputs that differ. A new one counts too, as a reader may have it from before a destroy.
pub(crate) fn changed_outputs<'a>(old: &'a Map, new: &'a Map) -> Vec<&'a str> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).map(String::as_str).collect();
    names.into_iter().filter(|name| old.get(*name) != new.get(*name)).collect()
}

impl Reader {
    /// Those of the `changed` outputs that it has read with another value than they have `now`.
    ///
    /// Its secrets are under its own key, so one that has changed is taken to differ.
    pub(crate) fn stale<'a>(&self, changed: &[&'a str], now: &Map) -> Vec<&'a str> {
        let differs = |name: &&str| {
            self.read
                .get(*name)
                .is_some_and(|it| it.contains_secret() || now.get(*name) != Some(it))
        };
        changed.iter().copied().filter(differs).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `name=value`, with `!` before a secret value.
    fn outputs(text: &str) -> Map {
        let value = |it: &str| match it.strip_prefix('!') {
            Some(secret) => Value::from(secret).into_secret(),
            None => it.into(),
        };
        let pairs = text.split_whitespace().filter_map(|it| it.split_once('='));
        pairs.map(|(name, text)| (name.to_owned(), value(text))).collect()
    }

    #[test]
    fn a_reader_is_stale_only_where_it_has_another_value() {
        for (old, new, read, expected) in [
            ("a=1 b=1", "a=2 b=1 c=1", "a=1 b=1", "a"),
            ("a=1", "", "a=1", "a"),
            ("", "a=2 b=1", "a=1 b=1", "a"),
            ("a=2", "a=1", "a=1", ""),
            ("a=1", "a=2", "", ""),
            ("a=!1 b=!1", "a=!2 b=!1", "a=! b=!", "a"),
        ] {
            let id = StackId::named("dev", &"shop".parse().unwrap()).unwrap();
            let reader = Reader { id, has_resources: true, read: outputs(read).into() };
            let (old, new) = (outputs(old), outputs(new));
            assert_eq!(reader.stale(&changed_outputs(&old, &new), &new).concat(), expected);
        }
    }
}
