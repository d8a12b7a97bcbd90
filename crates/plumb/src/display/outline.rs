//! A stack's resources as a graph.

use std::collections::{BTreeMap, BTreeSet};

use plumb_core::{Urn, event::Role};
use plumb_state::{Record, Snapshot};

/// Sorted by URN. The stack itself and default providers are left out, since all hang on them.
#[derive(Debug, Default)]
pub(crate) struct Outline(pub(super) Vec<Node>);

/// It refers to others by their places in the outline.
#[derive(Debug)]
pub(super) struct Node {
    pub(super) urn: Urn,
    pub(super) parent: Option<usize>,
    /// Its dependencies and its provider.
    pub(super) needs: BTreeSet<usize>,
}

impl Outline {
    /// The resources of all the snapshots, each as its newest record in the last one has it.
    pub(crate) fn of(snapshots: &[&Snapshot]) -> Self {
        let is_shown = |it: &Record| !it.urn.is_root() && it.role() != Role::DefaultProvider;
        let mut newest = BTreeMap::new();
        for snapshot in snapshots {
            let records = snapshot.records.values().filter(|record| is_shown(record));
            newest.extend(records.map(|record| (&record.urn, (record, *snapshot))));
        }
        let urns: Vec<_> = newest.keys().copied().collect();
        let node = |(at, (record, snapshot)): (usize, (&std::sync::Arc<Record>, &Snapshot))| {
            let place = |id| {
                let place = urns.binary_search(&&snapshot.records.get(&id)?.urn).ok();
                place.filter(|place| *place != at)
            };
            let needs = record.dependencies.iter().copied().chain(record.provider());
            Node {
                urn: record.urn.clone(),
                parent: record.parent.and_then(place),
                needs: needs.filter_map(place).collect(),
            }
        };
        Self(newest.into_values().enumerate().map(node).collect())
    }

    pub(crate) fn drop_parents(&mut self) {
        self.0.iter_mut().for_each(|node| node.parent = None);
    }

    pub(crate) fn drop_needs(&mut self) {
        self.0.iter_mut().for_each(|node| node.needs.clear());
    }

    pub(super) fn place(&self, urn: &Urn) -> Option<usize> {
        self.0.binary_search_by(|node| node.urn.cmp(urn)).ok()
    }

    /// Each from what comes first to what comes after it, with whether that is its child.
    pub(super) fn edges(&self) -> impl Iterator<Item = (usize, usize, bool)> {
        self.0.iter().enumerate().flat_map(|(to, node)| {
            let needs = node.needs.iter().map(move |from| (*from, to, false));
            node.parent.map(|from| (from, to, true)).into_iter().chain(needs)
        })
    }

    /// The length of the longest way to each node. A circle, as an imported state may have, ends it.
    pub(super) fn depths(&self) -> Vec<usize> {
        let count = self.0.len();
        let (mut waits_for, mut followers) = (vec![0_usize; count], vec![Vec::new(); count]);
        for (from, to, _) in self.edges() {
            waits_for[to] += 1;
            followers[from].push(to);
        }
        let mut free: Vec<_> = (0..count).filter(|at| waits_for[*at] == 0).collect();
        let mut depths = vec![0; count];
        while let Some(from) = free.pop() {
            for &to in &followers[from] {
                depths[to] = depths[to].max(depths[from] + 1);
                waits_for[to] -= 1;
                free.extend((waits_for[to] == 0).then_some(to));
            }
        }
        depths
    }
}
