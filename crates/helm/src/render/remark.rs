//! Tells the user what became of generated values.

use std::collections::{BTreeMap, BTreeSet};

use crate::chance::Draw;

/// How many objects are named, and how many fields of each.
const OBJECTS: usize = 8;
const FIELDS: usize = 4;

/// Such as `kept 2 generated values`, and a line for each object that holds them, Secrets first.
pub(super) fn remark<'a>(verb: &str, draws: impl Iterator<Item = &'a Draw>) -> Option<String> {
    let draws: Vec<_> = draws.collect();
    let mut objects = BTreeMap::<_, BTreeSet<_>>::new();
    for field in draws.iter().flat_map(|draw| &draw.landings).map(|landing| &landing.field) {
        objects.entry((!field.object.is_secret(), &field.object)).or_default().insert(&*field.path);
    }
    let mut text = match draws.len() {
        0 => return None,
        1 => format!("{verb} 1 generated value"),
        count => format!("{verb} {count} generated values"),
    };
    for ((_, object), paths) in objects.iter().take(OBJECTS) {
        let fields = match paths.len() {
            ..=FIELDS => Vec::from_iter(paths.iter().copied()).join(", "),
            count => format!("{count} fields"),
        };
        text += &format!("\nin {object}: {fields}");
    }
    if objects.len() > OBJECTS {
        text += &format!("\nand in {} more", objects.len() - OBJECTS);
    }
    Some(text)
}
