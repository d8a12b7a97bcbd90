//! An object's `managedFields`: who holds which field.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{
    path::{FieldPath, Step},
    set::FieldSet,
};

/// The server's own name for whoever wrote a field that nobody is known to hold.
///
/// What plumb lets go of passes to it. The server deletes a map once no field in it has a holder.
const NOBODY: &str = "before-first-apply";
const APPLY: &str = "Apply";

/// The field manager of the stack `owner`. It must never change: objects in clusters bear it.
pub(crate) fn of_stack(owner: &str) -> String {
    format!("plumb-{owner}")
}

/// A field manager, in one of its roles.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Holder {
    pub(crate) manager: String,
    operation: String,
    api_version: String,
    /// When it last changed the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) subresource: Option<String>,
}

impl Holder {
    pub(crate) fn applier(manager: &str, api_version: &str) -> Self {
        let (manager, api_version) = (manager.into(), api_version.into());
        Self { manager, operation: APPLY.into(), api_version, ..Self::default() }
    }

    pub(crate) fn nobody(api_version: &str) -> Self {
        Self { operation: "Update".into(), ..Self::applier(NOBODY, api_version) }
    }

    pub(crate) fn applies(&self) -> bool {
        self.operation == APPLY && self.subresource.is_none()
    }

    /// Whether this is where `manager` applies. Its other writes count as somebody else's.
    pub(crate) fn is(&self, manager: &str) -> bool {
        self.manager == manager && self.applies()
    }

    pub(crate) fn is_person(&self) -> bool {
        self.manager.starts_with("kubectl")
    }

    pub(crate) fn is_pulumi(&self) -> bool {
        self.manager.starts_with("pulumi")
    }

    /// Whether it is a tool that plumb has succeeded, or nobody at all.
    pub(crate) fn is_predecessor(&self) -> bool {
        self.is_pulumi() || self.is_nobody()
    }

    pub(crate) fn is_nobody(&self) -> bool {
        self.manager == NOBODY
    }

    /// Whether a newcomer may take a field from it. Two stacks' Patches would each keep the other's
    /// value to restore, and the first one would be lost.
    pub(crate) fn gives_way_to_newcomers(&self) -> bool {
        let tag = self.manager.strip_prefix("plumb-").and_then(|it| it.rsplit_once("-patch-"));
        !self.is_on_duty() && tag.is_none_or(|(_, tag)| tag.len() != 8)
    }

    /// Whether it is a controller at its standing work, such as an autoscaler.
    pub(crate) fn is_on_duty(&self) -> bool {
        self.subresource.is_some() && !self.is_person()
    }

    /// Whether the server would keep the two as one entry.
    fn shares_entry(&self, other: &Self) -> bool {
        (&self.manager, &self.operation, &self.subresource)
            == (&other.manager, &other.operation, &other.subresource)
            && (self.operation == APPLY || self.api_version == other.api_version)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(flatten)]
    holder: Holder,
    #[serde(default)]
    fields_type: String,
    #[serde(default)]
    fields_v1: FieldSet,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Managers(Vec<Entry>);

impl Managers {
    pub(crate) fn of(live: &Json) -> Self {
        let entries = live["metadata"]["managedFields"].as_array().into_iter().flatten();
        Self(entries.filter_map(|entry| Entry::deserialize(entry).ok()).collect())
    }

    /// The value of `managedFields` that makes these the object's.
    pub(crate) fn to_json(&self) -> Json {
        // The server takes an empty list to mean "unchanged".
        if self.0.is_empty() { json!([{}]) } else { json!(self.0) }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Holder> {
        self.0.iter().map(|entry| &entry.holder)
    }

    /// Those that hold the field, or a part of it.
    pub(crate) fn holders(&self, path: &FieldPath) -> Vec<&Holder> {
        // An apply of a Secret's `stringData` is noted there, and lands in `data`.
        let twin = path
            .0
            .first()
            .filter(|step| step.is_field("data"))
            .map(|_| FieldPath([&[Step::Field("stringData".into())], &path.0[1..]].concat()));
        let holds = |set: &FieldSet| twin.iter().chain([path]).any(|path| set.at(path).is_some());
        self.0.iter().filter(|entry| holds(&entry.fields_v1)).map(|entry| &entry.holder).collect()
    }

    pub(super) fn sets(&self) -> Vec<&FieldSet> {
        self.0.iter().map(|entry| &entry.fields_v1).collect()
    }

    /// Each holder, with those of its fields of which it holds no parts.
    pub(super) fn leaves(&self) -> impl Iterator<Item = (&Holder, Vec<FieldPath>)> {
        self.0.iter().map(|entry| (&entry.holder, without_wholes(entry.fields_v1.members())))
    }

    /// The fields that `manager` has applied, each after its parts.
    pub(crate) fn fields_of(&self, manager: &str) -> Vec<FieldPath> {
        let own = self.0.iter().filter(|entry| entry.holder.is(manager));
        own.flat_map(|entry| entry.fields_v1.members()).collect()
    }

    /// As [`Self::fields_of`], without those of which it holds parts.
    pub(crate) fn leaves_of(&self, manager: &str) -> Vec<FieldPath> {
        without_wholes(self.fields_of(manager))
    }

    pub(crate) fn grant(&mut self, holder: &Holder, path: &FieldPath) {
        let entry = match self.0.iter().position(|entry| entry.holder.shares_entry(holder)) {
            Some(at) => &mut self.0[at],
            None => self.0.push_mut(Entry {
                holder: holder.clone(),
                fields_type: "FieldsV1".into(),
                fields_v1: FieldSet::default(),
            }),
        };
        entry.fields_v1.insert(path);
    }

    /// Takes the fields for which `goes` holds from the holders that are `chosen`.
    pub(crate) fn revoke(
        &mut self,
        chosen: impl Fn(&Holder) -> bool,
        goes: impl Fn(&FieldPath) -> bool,
    ) {
        self.0.retain_mut(|entry| {
            if !chosen(&entry.holder) {
                return true;
            }
            entry.fields_v1.remove(&goes);
            !entry.fields_v1.children.is_empty()
        });
    }
}

/// Each of the `fields` must come after its parts.
fn without_wholes(mut fields: Vec<FieldPath>) -> Vec<FieldPath> {
    fields.dedup_by(|whole, part| part.is_within(whole));
    fields
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// An entry of `managedFields`, from `<manager> <operation> [<subresource>]` and paths such as
    /// `spec/ports/k:{"port":80}/name`.
    pub(crate) fn entry(holder: &str, paths: &[&str]) -> Json {
        let mut words = holder.split(' ').map(String::from);
        let (manager, operation) = (words.next().unwrap(), words.next().unwrap());
        let holder =
            Holder { manager, operation, subresource: words.next(), ..Holder::nobody("v1") };
        let mut managers = Managers::default();
        paths.iter().for_each(|text| managers.grant(&holder, &path(text)));
        managers.to_json()[0].clone()
    }

    pub(crate) fn path(text: &str) -> FieldPath {
        FieldPath(text.split('/').map(|step| step.replace('~', "/").into()).collect())
    }

    #[test]
    fn fields_change_hands_and_an_entry_goes_with_its_last() {
        let entries = [entry("a Update", &["data/x"]), entry("b Apply", &["stringData/x", "type"])];
        let mut managers = Managers::of(&json!({"metadata": {"managedFields": entries}}));
        assert_eq!(managers.holders(&path("data/x")).len(), 2);

        managers.revoke(|_| true, |it| *it != path("type"));
        managers.grant(&Holder::applier("b", "v2"), &path("data/y"));
        assert_eq!(managers.to_json(), json!([entry("b Apply", &["type", "data/y"])]));

        managers.revoke(|_| true, |_| true);
        assert_eq!(managers.to_json(), json!([{}]));
    }
}
