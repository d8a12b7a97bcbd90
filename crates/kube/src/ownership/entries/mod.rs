//! Lists inside the strings of a ConfigMap or Secret, which are owned entry by entry.
//!
//! To the server such a list is one field, so whoever applies it wipes everybody else's entries.

pub(crate) mod access;
pub(crate) mod claims;
mod list;
mod merge;

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine as _, engine::general_purpose::STANDARD};
use plumb_core::{Map, Problem, Value};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

pub(crate) use self::{
    list::{Entry, List},
    merge::Merge,
};
use crate::object::{address::Kind, annotations::MERGE_ENTRIES, at, text_at};

/// The lists of `kube-system/aws-auth`, and what tells their entries apart.
const AWS_AUTH: [(&str, &str); 3] =
    [("mapRoles", "rolearn"), ("mapUsers", "userarn"), ("mapAccounts", "")];

/// The stack's part in one list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Share {
    /// The field that tells entries apart. With none, they are plain values.
    pub(crate) field: String,
    /// The identities of our entries, each with the foreign entries that it stands in for.
    pub(crate) entries: BTreeMap<String, Vec<Entry>>,
    /// The identities at which those foreign entries were another stack's, and go when it does.
    pub(crate) joined: BTreeSet<String>,
    /// The entries of a write that may have happened, and that the recorded inputs lack.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) pending: Vec<Entry>,
    /// Whether the key was there before the stack, and so stays even with no entry in it.
    pub(crate) was_there: bool,
}

pub(crate) fn is_aws_auth(kind: &Kind, inputs: &Map) -> bool {
    let metadata = |key| text_at(inputs, &["metadata", key]);
    kind.is("", "ConfigMap")
        && (metadata("namespace"), metadata("name")) == (Some("kube-system"), Some("aws-auth"))
}

/// The keys of `data` that hold lists of entries, each with its identity field.
pub(crate) fn keys(kind: &Kind, inputs: &Map) -> Result<BTreeMap<String, String>, Problem> {
    let is_aws_auth = is_aws_auth(kind, inputs);
    let mut keys: BTreeMap<_, _> = AWS_AUTH.into_iter().filter(|_| is_aws_auth).collect();

    if let Some(asked) = text_at(inputs, &["metadata", "annotations", MERGE_ENTRIES]) {
        if !(kind.is("", "ConfigMap") || kind.is("", "Secret")) {
            return Err(Problem::new(format!("the annotation `{MERGE_ENTRIES}` is on a {kind}"))
                .hint("it works on a ConfigMap or a Secret; remove it here"));
        }
        for pair in asked.split(',') {
            let pair = pair.split_once('=').map(|(key, field)| (key.trim(), field.trim()));
            let (key, field) = pair.filter(|(key, _)| !key.is_empty()).ok_or_else(|| {
                Problem::new(format!("the annotation `{MERGE_ENTRIES}` is malformed"))
                    .hint("set it to `<data key>=<identity field>`, with commas between several")
            })?;
            keys.insert(key, field);
        }
    }
    Ok(keys.into_iter().map(|(key, field)| (key.into(), field.into())).collect())
}

/// Refuses inputs whose lists, as far as they are known, are no lists of entries.
pub(crate) fn check(kind: &Kind, inputs: &Map) -> Result<(), Problem> {
    keys(kind, inputs)?.iter().try_for_each(|(key, field)| {
        let Some(text) = at(inputs, &["data", key]).and_then(Value::to_exposed_json) else {
            return Ok(());
        };
        declared(&json!({"kind": kind.name, "data": {key: text}}), key, field).map(drop)
    })
}

/// The list at `key` in an object's `data`. It is empty if there is no such key.
pub(crate) fn read(object: &Json, key: &str) -> Result<List, String> {
    let Some(text) = object["data"].get(key) else { return Ok(List::default()) };
    let text = text.as_str().ok_or("it is not a text")?;
    if object["kind"] != "Secret" {
        return List::parse(text);
    }
    let bytes = STANDARD.decode(text).map_err(|_| "it is not base64")?;
    List::parse(str::from_utf8(&bytes).map_err(|_| "it is not UTF-8")?)
}

/// What stands for `text` in the `data` of an object like this one.
pub(crate) fn encode(object: &Json, text: &str) -> Json {
    if object["kind"] == "Secret" { STANDARD.encode(text).into() } else { text.into() }
}

/// As [`read`], for the program's list. Each of its entries must have an identity.
pub(crate) fn declared(object: &Json, key: &str, field: &str) -> Result<List, Problem> {
    let malformed = |why: String| {
        Problem::new(format!("`data.{key}` in the program is not a list of entries"))
            .detail(why)
            .detail("Nothing was written.")
            .hint("write it as a YAML or JSON list")
    };
    let list = read(object, key).map_err(malformed)?;
    match list.entries.iter().position(|entry| entry.id(field).is_none()) {
        Some(at) if field.is_empty() => {
            Err(malformed(format!("Entry {} is no plain value.", at + 1)))
        }
        Some(at) => Err(malformed(format!("Entry {} has no `{field}`.", at + 1))),
        None => Ok(list),
    }
}

impl Share {
    /// The share of one who has written the whole list.
    pub(crate) fn whole(list: &List, field: &str) -> Self {
        let entries = list.entries.iter().filter_map(|entry| Some((entry.id(field)?, Vec::new())));
        Self { field: field.into(), entries: entries.collect(), ..Self::default() }
    }

    /// Whether our entry stands in for one that no stack has made.
    fn borrows(&self, id: &str) -> bool {
        self.entries.get(id).is_some_and(|displaced| !displaced.is_empty())
            && !self.joined.contains(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::tests::map;

    #[test]
    fn aws_auth_and_annotated_keys_hold_entries() {
        let keys =
            |kind, metadata| keys(&Kind::new("v1", kind), &map(json!({"metadata": metadata})));
        let annotated = |text| json!({"annotations": {MERGE_ENTRIES: text}});
        let aws_auth = |namespace| json!({"name": "aws-auth", "namespace": namespace});
        assert_eq!(keys("ConfigMap", aws_auth("kube-system")).unwrap()["mapUsers"], "userarn");
        assert!(keys("ConfigMap", aws_auth("default")).unwrap().is_empty());
        assert_eq!(
            json!(keys("Secret", annotated("a=name, b=")).unwrap()),
            json!({"a": "name", "b": ""})
        );
        assert!(keys("Secret", annotated("a")).is_err() && keys("Pod", annotated("a=b")).is_err());
    }

    #[test]
    fn a_program_s_list_must_parse_and_name_its_entries() {
        let refusal =
            |text| declared(&json!({"data": {"k": text}}), "k", "id").unwrap_err().details;
        assert_eq!(refusal("- id: a\n- name: b")[0], "Entry 2 has no `id`.");
        assert_eq!(refusal("id: a")[0], "it is not a list");
        assert!(refusal("- id: a\n - [")[0].contains("line 2"));
    }
}
