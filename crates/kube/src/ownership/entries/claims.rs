//! An annotation in which each stack and Patch notes the entries that it declares.
//!
//! Two may declare one entry, such as an administrator's role. It must stay until both have left.

use std::collections::BTreeMap;

use plumb_core::digest;
use serde_json::Value as Json;

use super::Share;
use crate::{object::annotations::ENTRIES, ownership::path::FieldPath};

/// After an entry that was there before any stack.
const BORROWED: &str = "*";

/// Why an entry is in a list, as far as others who declare it tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Claim {
    /// They have added it.
    Added,
    /// They have found it there.
    Borrowed,
}

fn name(manager: &str) -> String {
    format!("{ENTRIES}{}", &digest(manager)[..12])
}

/// The identities in a Secret's list are secret.
fn token(key: &str, id: &str) -> String {
    digest(format!("{key}={id}"))[..12].to_owned()
}

pub(crate) fn is_annotation(path: &FieldPath, manager: &str) -> bool {
    *path == FieldPath::of(&["metadata", "annotations", &name(manager)])
}

/// Notes the entries of `manager` in an object that it applies.
pub(crate) fn note(object: &mut Json, manager: &str, shares: &BTreeMap<String, Share>) {
    let tokens = shares.iter().flat_map(|(key, share)| {
        share
            .entries
            .keys()
            .map(|id| token(key, id) + if share.borrows(id) { BORROWED } else { "" })
    });
    let tokens: Vec<_> = tokens.collect();
    if !tokens.is_empty() {
        FieldPath::of(&["metadata", "annotations", &name(manager)])
            .set(object, tokens.join(",").into());
    }
}

/// What those who are none of `ours` have noted of an entry.
pub(crate) fn of_others(live: &Json, ours: [&str; 2], key: &str, id: &str) -> Option<Claim> {
    let (ours, token) = (ours.map(name), token(key, id));
    let annotations = live["metadata"]["annotations"].as_object()?.iter();
    let notes = annotations.filter(|(name, _)| name.starts_with(ENTRIES) && !ours.contains(name));
    let tokens = notes.filter_map(|(_, note)| note.as_str()).flat_map(|note| note.split(','));
    let rests = tokens.filter_map(|it| it.strip_prefix(&token));
    rests.map(|rest| if rest == BORROWED { Claim::Borrowed } else { Claim::Added }).max()
}
