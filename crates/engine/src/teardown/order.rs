//! The order of deletion: dependents first, and otherwise all at once.

use std::collections::{BTreeMap, BTreeSet};

use plumb_state::RecordId;

pub(crate) struct DeletionOrder(BTreeMap<RecordId, Node>);

#[derive(Default)]
struct Node {
    needs: BTreeSet<RecordId>,
    /// How many records that need this one are still there.
    dependents: usize,
}

impl DeletionOrder {
    /// Orders records, each given with what it needs. Needs outside the set don't matter.
    pub(crate) fn new(records: impl Iterator<Item = (RecordId, BTreeSet<RecordId>)>) -> Self {
        let mut nodes: BTreeMap<_, _> =
            records.map(|(id, needs)| (id, Node { needs, dependents: 0 })).collect();
        let needed: Vec<_> = nodes.values().flat_map(|node| &node.needs).copied().collect();
        for id in needed {
            nodes.entry(id).and_modify(|node| node.dependents += 1);
        }
        Self(nodes)
    }

    /// The records that can go at once, newest first.
    pub(crate) fn first(&self) -> Vec<RecordId> {
        self.0.iter().rev().filter(|(_, node)| node.dependents == 0).map(|(id, _)| *id).collect()
    }

    /// Notes that `id` is gone, and returns the records that this frees.
    pub(crate) fn gone(&mut self, id: RecordId) -> Vec<RecordId> {
        let mut needs = self.0.remove(&id).unwrap_or_default().needs;
        needs.retain(|need| {
            self.0.get_mut(need).is_some_and(|node| {
                node.dependents -= 1;
                node.dependents == 0
            })
        });
        needs.into_iter().rev().collect()
    }

    /// Frees the newest record that is left. Targeted runs can leave records that need each other.
    pub(crate) fn break_circle(&mut self) -> Option<RecordId> {
        let id = *self.0.keys().next_back()?;
        self.0.values_mut().for_each(|node| node.needs.retain(|need| *need != id));
        self.0.entry(id).and_modify(|node| node.dependents = 0);
        Some(id)
    }

    /// For each record, the lowest `rank` among itself and all that it needs, however indirectly.
    pub(super) fn lowest_ranks(
        &self,
        ranked: impl Iterator<Item = (u8, RecordId)>,
    ) -> BTreeMap<RecordId, u8> {
        let mut dependents = BTreeMap::<_, Vec<_>>::new();
        for (id, node) in &self.0 {
            node.needs.iter().for_each(|need| dependents.entry(*need).or_default().push(*id));
        }
        let (mut queue, mut lowest) = (ranked.collect::<BTreeSet<_>>(), BTreeMap::new());
        while let Some((rank, id)) = queue.pop_first() {
            lowest.entry(id).or_insert(rank);
            queue.extend(dependents.remove(&id).into_iter().flatten().map(|it| (rank, it)));
        }
        lowest
    }

    /// What a record that is still there needs.
    pub(super) fn needs(&self, id: RecordId) -> impl Iterator<Item = RecordId> {
        self.0.get(&id).into_iter().flat_map(|node| &node.needs).copied()
    }

    /// How many records have not been freed.
    pub(crate) fn blocked(&self) -> usize {
        self.0.values().filter(|node| node.dependents > 0).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_freed_by_its_last_dependent() {
        let ids = |ids: &[u64]| ids.iter().copied().map(RecordId).collect::<Vec<_>>();
        let records = [(1, vec![99]), (2, vec![1]), (3, vec![1, 1]), (4, vec![])];
        let mut order = DeletionOrder::new(
            records.iter().map(|(id, needs)| (RecordId(*id), ids(needs).into_iter().collect())),
        );
        assert_eq!(order.first(), ids(&[4, 3, 2]));
        assert_eq!((order.gone(RecordId(3)), order.blocked()), (ids(&[]), 1));
        assert_eq!((order.gone(RecordId(2)), order.blocked()), (ids(&[1]), 0));
    }
}
