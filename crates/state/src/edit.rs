//! Changes that a user makes to the records by hand.
//!
//! Each gives journal entries in an order in which a crash may cut them short anywhere: no record is
//! ever without one that it needs. A URN means all the records that have it, so a replaced object
//! that awaits deletion goes with its successor.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use plumb_core::{Map, Problem, ProjectName, StackName, Urn, Value, provider::Object};

use crate::{Body, Entry, Life, Record, RecordId, Snapshot};

/// How many URNs a message lists.
const LISTED: usize = 10;

/// Which resources an edit is about.
#[derive(Clone, Debug)]
pub enum Scope {
    /// Every one.
    All,
    /// These, each of which must exist.
    Named(Vec<Urn>),
}

/// What a deletion may take besides the unprotected resources that it names.
#[derive(Clone, Copy, Debug, Default)]
pub struct Deletion {
    /// Protected resources.
    pub protected: bool,
    /// Whatever needs the named resources.
    pub dependents: bool,
}

/// Forgets resources, dependents first.
pub fn delete(snapshot: &Snapshot, scope: &Scope, may: Deletion) -> Result<Vec<Entry>, Problem> {
    let named = select(snapshot, scope)?;
    let doomed = with_dependents(snapshot, &named);
    let urns = |test: &dyn Fn(&RecordId, &Record) -> bool| -> Vec<_> {
        let records = doomed.iter().map(|id| (id, &snapshot.records[id]));
        records.filter(|(id, record)| test(id, record)).map(|(_, record)| &record.urn).collect()
    };
    let others = urns(&|id, _| !named.contains(id));
    if !may.dependents && !others.is_empty() {
        return Err(listing(
            "cannot delete from the state what these resources depend on",
            &others,
        )
        .hint("name them too, or add `--target-dependents`"));
    }
    let protected = urns(&|_, record| record.terms.protect);
    if !may.protected && !protected.is_empty() {
        return Err(listing("cannot delete protected resources from the state", &protected)
            .hint("add `--force`, or first run `plumb state unprotect`"));
    }
    Ok(doomed.into_iter().map(Entry::Remove).collect())
}

/// Forgets the records of objects that are known to be gone, and no others.
///
/// A child that stays passes to its nearest ancestor that does.
pub fn forget(snapshot: &Snapshot, gone: &BTreeSet<RecordId>) -> Vec<Entry> {
    let stays = |id: &RecordId| !gone.contains(id);
    let detach = |(id, old): (&RecordId, &Arc<Record>)| {
        let mut record = Record::clone(old);
        let ancestors = std::iter::successors(old.parent, |id| snapshot.records.get(id)?.parent);
        record.parent = ancestors.take(snapshot.records.len()).find(stays);
        record.dependencies.retain(stays);
        record.terms.deleted_with = record.terms.deleted_with.filter(stays);
        (record != **old).then(|| Entry::Put(*id, Arc::new(record)))
    };
    let detached = snapshot.records.iter().filter(|(id, _)| stays(id)).filter_map(detach);
    let removed = with_dependents(snapshot, gone).into_iter().filter(|id| !stays(id));
    detached.chain(removed.map(Entry::Remove)).collect()
}

/// Sets or lifts protection. An object that has been replaced is not protected: it is meant to go.
pub fn protect(snapshot: &Snapshot, scope: &Scope, protect: bool) -> Result<Vec<Entry>, Problem> {
    let (mut superseded, mut entries) = (BTreeSet::new(), Vec::new());
    for id in select(snapshot, scope)?.into_iter().rev() {
        let record = &snapshot.records[&id];
        if record.terms.protect != protect && !(protect && superseded.contains(&record.urn)) {
            let mut record = Record::clone(record);
            record.terms.protect = protect;
            entries.push(Entry::Put(id, Arc::new(record)));
        }
        if !matches!(record.life(), Some(Life::Creating(_))) {
            superseded.insert(&record.urn);
        }
    }
    Ok(entries)
}

/// Gives a resource another name. Its children's URNs hold only its type, and so stay.
pub fn rename(snapshot: &Snapshot, urn: &Urn, name: &str) -> Result<Vec<Entry>, Problem> {
    select(snapshot, &Scope::Named(vec![urn.clone()]))?;
    if urn.is_root() {
        return Err(Problem::new("the stack's own resource is named after the stack")
            .hint("`plumb stack rename` renames both"));
    }
    if name.is_empty() {
        return Err(Problem::new("a resource's name cannot be empty"));
    }
    let new: Urn = format!("{}{name}", without_name(urn)).parse()?;
    if new != *urn && snapshot.records.values().any(|record| record.urn == new) {
        return Err(Problem::new(format!("the stack already has `{new}`"))
            .hint("choose another name, or first rename that resource"));
    }
    Ok(with_urns(snapshot, &|it| (it == urn).then(|| new.clone())))
}

/// Moves every URN of the stack `old` to the stack `new`.
pub fn rename_stack(
    snapshot: &Snapshot,
    project: &ProjectName,
    old: &StackName,
    new: &StackName,
) -> Vec<Entry> {
    let [from, to] = [old, new].map(|stack| format!("urn:pulumi:{stack}::{project}::"));
    let root = format!("{project}-{new}");
    with_urns(snapshot, &|urn| {
        let kind = without_name(urn).strip_prefix(&from)?;
        format!("{to}{kind}{}", if urn.is_root() { &root } else { urn.name() }).parse().ok()
    })
}

fn without_name(urn: &Urn) -> &str {
    urn.as_str().strip_suffix(urn.name()).unwrap_or_default()
}

fn select(snapshot: &Snapshot, scope: &Scope) -> Result<BTreeSet<RecordId>, Problem> {
    let Scope::Named(urns) = scope else { return Ok(snapshot.records.keys().copied().collect()) };
    let known: BTreeSet<_> = snapshot.records.values().map(|record| &record.urn).collect();
    if let Some(urn) = urns.iter().find(|urn| !known.contains(urn)) {
        let alike: Vec<_> = known.into_iter().filter(|it| it.name() == urn.name()).collect();
        let message = format!("no such resource `{urn}` exists in the current state");
        return Err(match alike[..] {
            [] => Problem::new(message)
                .hint("`plumb stack --show-urns` lists the URNs")
                .hint("put a URN in single quotes, since it may hold `$`"),
            _ => listing(&format!("{message}; these have its name"), &alike),
        });
    }
    let wanted: BTreeSet<_> = urns.iter().collect();
    let records = snapshot.records.iter().filter(|(_, record)| wanted.contains(&record.urn));
    Ok(records.map(|(id, _)| *id).collect())
}

fn listing(message: &str, urns: &[&Urn]) -> Problem {
    let shown = urns.iter().take(LISTED).map(ToString::to_string);
    let more = (urns.len() > LISTED).then(|| format!("and {} more", urns.len() - LISTED));
    shown.chain(more).fold(Problem::new(message), Problem::detail)
}

/// `named` and all that needs them, each before what it needs.
fn with_dependents(snapshot: &Snapshot, named: &BTreeSet<RecordId>) -> Vec<RecordId> {
    let mut dependents: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (id, record) in &snapshot.records {
        record.needs().for_each(|needed| dependents.entry(needed).or_default().push(*id));
    }
    // No recursion, since a chain can be as long as the stack.
    let mut work: Vec<_> = named.iter().rev().map(|id| (*id, false)).collect();
    let (mut seen, mut order) = (BTreeSet::new(), Vec::new());
    while let Some((id, is_free)) = work.pop() {
        if is_free {
            order.push(id);
        } else if seen.insert(id) {
            work.push((id, true));
            work.extend(dependents.get(&id).into_iter().flatten().map(|id| (*id, false)));
        }
    }
    order
}

/// The records that change if each URN, also in a value, becomes what `change` makes of it.
fn with_urns(snapshot: &Snapshot, change: &dyn Fn(&Urn) -> Option<Urn>) -> Vec<Entry> {
    let update = |urn: &mut Urn| *urn = change(urn).unwrap_or_else(|| urn.clone());
    let put = |(id, old): (&RecordId, &Arc<Record>)| {
        let mut record = Record::clone(old);
        update(&mut record.urn);
        for value in values_mut(&mut record) {
            value.walk_mut(&mut |part| {
                if let Value::Reference(reference) = part {
                    update(&mut reference.urn);
                }
            });
        }
        (record != **old).then(|| Entry::Put(*id, Arc::new(record)))
    };
    // A record's own name changes last, so that an interrupted rename can be run again.
    let mut entries: Vec<_> = snapshot.records.iter().filter_map(put).collect();
    entries.sort_by_key(
        |entry| matches!(entry, Entry::Put(id, record) if record.urn != snapshot.records[id].urn),
    );
    entries
}

fn values_mut(record: &mut Record) -> impl Iterator<Item = &mut Value> {
    let maps: Vec<&mut Map> = match &mut record.body {
        Body::Component { outputs: map } | Body::Provider { inputs: map, .. } => {
            vec![Arc::make_mut(map)]
        }
        Body::Managed { life: Life::Creating(desired), .. } => {
            vec![Arc::make_mut(&mut desired.inputs)]
        }
        Body::Managed { life: Life::Created(object, _), .. } | Body::External { object, .. } => {
            let Object { inputs, outputs, private, .. } = object;
            vec![Arc::make_mut(inputs), Arc::make_mut(outputs), private]
        }
    };
    maps.into_iter().flat_map(Map::values_mut).chain([&mut record.terms.trigger])
}

#[cfg(test)]
mod tests;
