//! What a rollback leaves as it is.

use std::{collections::BTreeSet, sync::Arc};

use plumb_core::{Urn, event::Op, lock};
use plumb_state::{Record, RecordId};

use crate::{
    ledger::Declared,
    shared::Shared,
    task::{Details, Task},
};

/// The part of a stack that a run's goals are not to touch.
#[derive(Debug, Default)]
pub struct Standstill {
    /// The records that stay with no goal, each as it is to be recorded. Goals may refer to them.
    pub held: Vec<(RecordId, Arc<Record>)>,
    /// The resources that will be declared. A held record that shares the name only stays.
    pub declared: BTreeSet<Urn>,
    /// The records that have goals, and stay as they are if only a replacement would do.
    pub irreplaceable: BTreeSet<RecordId>,
    /// What the user is told is left, and why.
    pub remarks: Vec<(Arc<Record>, String)>,
}

impl Standstill {
    pub(crate) fn impose(&self, run: &Shared) {
        lock(&run.irreplaceable).clone_from(&self.irreplaceable);
        for (id, record) in &self.held {
            run.put(*id, Record::clone(record));
            run.ledger().keep(*id, &record.urn);
            if self.declared.contains(&record.urn) {
                continue;
            }
            let state = record.state().unwrap_or_default();
            let desired = record.life().map(|life| life.as_desired());
            let declared =
                Declared { id: Some(*id), state: state.clone(), desired, ..Declared::default() };
            run.ledger().complete(&record.urn, declared);
            let task = Task::of_record(run, record);
            task.start(Op::Same, Details::of(record));
            task.end(Ok(state));
        }
        for (record, remark) in &self.remarks {
            Task::of_record(run, record).cx.warn(remark.clone());
        }
    }
}

/// Says why a resource does not reach its goal.
pub(crate) fn tell(task: &Task<'_>, reason: &str) {
    task.cx.warn(format!("left as it is: {reason}"));
}
