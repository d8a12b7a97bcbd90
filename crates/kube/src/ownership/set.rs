//! A set of fields, as `fieldsV1` holds one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::path::{FieldPath, Step};

/// The key that makes a node a member although it has children.
const ITSELF: &str = ".";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Json", into = "Json")]
pub(super) struct FieldSet {
    is_member: bool,
    pub(super) children: BTreeMap<Step, FieldSet>,
}

impl FieldSet {
    /// The part at and below `path`, unless that is empty.
    pub(super) fn at(&self, path: &FieldPath) -> Option<&Self> {
        path.0.iter().try_fold(self, |set, step| set.children.get(step))
    }

    pub(super) fn insert(&mut self, path: &FieldPath) {
        let node =
            path.0.iter().fold(self, |set, step| set.children.entry(step.clone()).or_default());
        node.is_member = true;
    }

    /// Removes the members for which `goes` holds.
    pub(super) fn remove(&mut self, goes: &impl Fn(&FieldPath) -> bool) {
        fn walk(set: &mut FieldSet, path: &mut FieldPath, goes: &impl Fn(&FieldPath) -> bool) {
            set.children.retain(|step, child| {
                path.0.push(step.clone());
                child.is_member &= !goes(path);
                walk(child, path, goes);
                path.0.pop();
                child.is_member || !child.children.is_empty()
            });
        }
        walk(self, &mut FieldPath::default(), goes);
    }

    /// Every member, each after those below it.
    pub(super) fn members(&self) -> Vec<FieldPath> {
        fn walk(set: &FieldSet, path: &FieldPath, members: &mut Vec<FieldPath>) {
            for (step, child) in &set.children {
                let path = path.join(step.clone());
                walk(child, &path, members);
                members.extend(child.is_member.then_some(path));
            }
        }
        let mut members = Vec::new();
        walk(self, &FieldPath::default(), &mut members);
        members
    }
}

impl From<Json> for FieldSet {
    fn from(json: Json) -> Self {
        let Json::Object(mut map) = json else { return Self::default() };
        let is_member = map.is_empty() || map.remove(ITSELF).is_some();
        Self { is_member, children: map.into_iter().map(|(k, v)| (k.into(), v.into())).collect() }
    }
}

impl From<FieldSet> for Json {
    fn from(FieldSet { is_member, children }: FieldSet) -> Self {
        let itself = (is_member && !children.is_empty()).then(|| (ITSELF.to_owned(), json!({})));
        let children = children.into_iter().map(|(step, set)| (step.into(), set.into()));
        Self::Object(itself.into_iter().chain(children).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_is_written_as_it_was_read_and_sheds_empty_branches() {
        let json = json!({"f:data": {".": {}, "f:a": {}}, "f:spec": {"f:b": {"f:c": {}}}});
        let mut set = FieldSet::from(json.clone());
        assert_eq!(Json::from(set.clone()), json);
        let names: Vec<_> = set.members().iter().map(ToString::to_string).collect();
        assert_eq!(names, ["data.a", "data", "spec.b.c"]);

        set.remove(&|path| path.0.len() > 1);
        assert_eq!(Json::from(set), json!({"f:data": {}}));
    }
}
