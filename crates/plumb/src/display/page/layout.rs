//! Where each resource stands in the graph: in a column by its depth, and near what it needs.

use std::collections::{BTreeMap, BTreeSet};

use plumb_core::Urn;

use crate::display::Outline;

/// A graph of more resources than this has one box for those that are alike.
const SMALL: usize = 40;
/// Fewer than this are not worth a common box.
const BUNDLE: usize = 3;

pub(super) struct Layout {
    pub(super) boxes: Vec<Cell>,
    /// By each resource's place in the outline.
    pub(super) box_of: Vec<usize>,
    /// From box to box, with whether it leads to a child.
    pub(super) edges: BTreeSet<(usize, usize, bool)>,
}

/// Resources of one type, at one depth, with one kind of step.
pub(super) struct Cell {
    pub(super) members: Vec<usize>,
    pub(super) class: &'static str,
    pub(super) column: usize,
    pub(super) row: usize,
}

impl Layout {
    pub(super) fn of(outline: &Outline, class: impl Fn(&Urn) -> &'static str) -> Self {
        let (nodes, depths) = (&outline.0, outline.depths());
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for (at, node) in nodes.iter().enumerate() {
            let key = (depths[at], node.urn.qualified_type(), class(&node.urn));
            alike.entry(key).or_default().push(at);
        }
        let (mut boxes, mut box_of) = (Vec::new(), vec![0; nodes.len()]);
        for ((column, _, class), all) in alike {
            let size = if nodes.len() > SMALL && all.len() >= BUNDLE { all.len() } else { 1 };
            for members in all.chunks(size) {
                members.iter().for_each(|member| box_of[*member] = boxes.len());
                boxes.push(Cell { members: members.into(), class, column, row: 0 });
            }
        }
        let edges =
            outline.edges().map(|(from, to, is_child)| (box_of[from], box_of[to], is_child));
        let mut layout = Self { edges: edges.collect(), boxes, box_of };
        layout.arrange();
        layout
    }

    /// Sorts each column by the mean row of what its boxes come after, so that few edges cross.
    fn arrange(&mut self) {
        let mut before = vec![Vec::new(); self.boxes.len()];
        self.edges.iter().for_each(|(from, to, _)| before[*to].push(*from));
        let all: Vec<_> = (0..self.boxes.len()).collect();
        let columns =
            all.chunk_by(|one, other| self.boxes[*one].column == self.boxes[*other].column);
        for mut column in columns.map(<[usize]>::to_vec).collect::<Vec<_>>() {
            let pull = |at: &usize| {
                let rows: usize = before[*at].iter().map(|from| self.boxes[*from].row).sum();
                (rows * 100).checked_div(before[*at].len())
            };
            column.sort_by_cached_key(pull);
            column.into_iter().enumerate().for_each(|(row, at)| self.boxes[at].row = row);
        }
    }
}
