//! Which records go, as a function of the records and the run's flags.

use std::{
    collections::{BTreeMap, BTreeSet},
    slice,
    sync::Arc,
};

use plumb_core::Problem;
use plumb_state::{Record, RecordId};

use crate::{Selection, ledger::Fate, selection::Standing};

type Records = BTreeMap<RecordId, Arc<Record>>;

/// What the flags say of each record, by its name or through what it depends on.
pub(crate) fn standings(records: &Records, selection: &Selection) -> BTreeMap<RecordId, Standing> {
    let of = |record: &Record, needs: &[Standing]| {
        selection.standing(slice::from_ref(&record.urn), needs)
    };
    let mut standings: BTreeMap<_, _> = records.iter().map(|(id, it)| (*id, of(it, &[]))).collect();
    let mut dependents = BTreeMap::<_, Vec<_>>::new();
    for (id, record) in records {
        record.needs().for_each(|need| dependents.entry(need).or_default().push(*id));
    }
    let mut changed: Vec<_> = records.keys().copied().collect();
    while let Some(need) = changed.pop() {
        for id in dependents.get(&need).into_iter().flatten() {
            let standing = of(&records[id], &[standings[id], standings[&need]]);
            if standings.insert(*id, standing) != Some(standing) {
                changed.push(*id);
            }
        }
    }
    standings
}

/// The records to remove: those that are selected and not kept, unless one that stays needs them.
pub(super) fn doomed<'a>(
    records: &Records,
    fate: impl Fn(RecordId) -> Option<&'a Fate>,
    selection: &Selection,
) -> Result<BTreeSet<RecordId>, Problem> {
    let standings = standings(records, selection);
    let is_spared = |id: &RecordId| {
        standings[id].excluded || (selection.exclude_protected && records[id].terms.protect)
    };
    let (mut doomed, mut staying): (BTreeSet<_>, BTreeSet<_>) =
        records.keys().partition(|id| match fate(**id) {
            Some(Fate::Kept(_)) => false,
            Some(Fate::Replaced) => true,
            None => selection.admits(standings[id]) && !is_spared(id),
        });

    // Those that the user has spared come first, since their needs are no cause for an error.
    let mut queue: Vec<_> = staying.extract_if(.., is_spared).collect();
    let mut spared_only = true;
    while let Some(id) =
        queue.pop().or_else(|| staying.pop_first().inspect(|_| spared_only = false))
    {
        let record = &records[&id];
        for need in record.needs() {
            let has_successor =
                fate(need) == Some(&Fate::Replaced) && record.provider() != Some(need);
            if has_successor || !doomed.remove(&need) {
                continue;
            }
            if !spared_only && standings[&need].targeted && fate(need).is_none() {
                return Err(untargeted(&records[&need], record));
            }
            queue.push(need);
        }
    }

    let protected = doomed.iter().filter(|id| records[id].terms.protect);
    let protected: Vec<_> = protected.map(|id| records[id].urn.as_str()).collect();
    if protected.is_empty() {
        return Ok(doomed);
    }
    Err(Problem::new("protected resources cannot be deleted")
        .detail(protected.join("\n"))
        .hint("set `protect` to false and run `plumb up`, or use `plumb state unprotect`")
        .hint("to destroy the rest, add `--exclude-protected`"))
}

fn untargeted(target: &Record, dependent: &Record) -> Problem {
    Problem::new(format!(
        "cannot delete `{}`: a resource that is no target depends on it",
        target.urn
    ))
    .detail(dependent.urn.as_str())
    .hint("target that one too, or add `--target-dependents`")
}
