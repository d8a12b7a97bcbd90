use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use plumb_core::{
    Map, Problem, Urn, Value,
    diff::{self, Change},
    event::{Op, Outcome, Role},
    monitor::Position,
};
use plumb_state::{RecordId, Snapshot};

use crate::{Blueprint, Timeline, memos::Texts};

/// What a run did or, for a preview, would do.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Whether everything was done. If not, the events or [`Self::problem`] say why.
    pub succeeded: bool,
    /// A failure that belongs to no one resource, and was not sent as an event.
    pub problem: Option<Problem>,
    /// The finished steps by kind, as far as they are counted, and without default providers.
    pub steps: BTreeMap<Op, usize>,
    /// How many resources failed.
    pub failed: usize,
    /// How many were left untouched because the run stopped.
    pub skipped: usize,
    /// How many were written, with the run stopping before the effect was seen.
    pub unfinished: usize,
    /// The stack's outputs. A run that fails leaves those of the last one that succeeded.
    pub outputs: Arc<Map>,
    /// The records as the run has left them.
    pub snapshot: Snapshot,
    /// For a preview: what an update may do, once the user has accepted this plan.
    pub approval: Approval,
    /// For a preview that has to do with a saved plan: all that it foresees.
    pub blueprint: Blueprint,
    /// Where its time went.
    pub timeline: Timeline,
    /// The resources that each place in the program has declared.
    pub positions: BTreeMap<Position, Vec<Urn>>,
}

impl Summary {
    /// Whether any step is other than [`Op::Same`].
    pub fn has_changes(&self) -> bool {
        self.steps.keys().any(|op| *op != Op::Same)
    }

    /// How the outputs are known to differ from the `prior` ones, unless the stack begins or ends.
    pub fn output_changes(&self, prior: &Snapshot) -> Vec<Change> {
        if prior.records.is_empty() || self.snapshot.records.is_empty() {
            return Vec::new();
        }
        let mut changes = diff::between(&prior.outputs(), &self.outputs);
        changes.retain(|it| {
            it.old.is_none() || it.new.as_ref().map(Value::exposed) != Some(&Value::Unknown)
        });
        changes
    }

    pub(crate) fn count(&mut self, role: Role, op: Option<Op>, outcome: &Outcome) {
        match (outcome, op) {
            (Outcome::Failed(_), _) => self.failed += 1,
            _ if role == Role::DefaultProvider => {}
            (Outcome::Skipped, _) => self.skipped += 1,
            (Outcome::Unfinished, _) => self.unfinished += 1,
            (Outcome::Done, Some(op)) if op.is_counted() => *self.steps.entry(op).or_default() += 1,
            (Outcome::Done, _) => {}
        }
    }
}

/// What an update takes over from its preview.
#[derive(Clone, Debug, Default)]
pub struct Approval {
    /// The objects that were shown as deleted or replaced, or whose fate could not be known.
    pub(crate) doomed: BTreeSet<RecordId>,
    /// What its providers resolved and drew.
    pub(crate) memos: Texts,
}
