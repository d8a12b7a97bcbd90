//! The children that an unknown value keeps from being declared. In an update, such a value comes
//! from a resource that is left out.

use std::collections::BTreeSet;

use plumb_core::event::{Op, Role};
use plumb_state::RecordId;

use crate::{
    ledger::Found,
    shared::Shared,
    task::{Details, Task},
};

/// Keeps their records. A preview leaves the update free to decide.
pub(crate) fn spare(run: &Shared) {
    if !run.follows_goals() {
        return;
    }
    let undecided = run.ledger().undecided();
    let mut veiled =
        veiled_components(run, undecided.iter().filter_map(|it| it.record.parent).collect());
    // A rename can give a record a parent that is younger than itself.
    let mut left = undecided;
    loop {
        let is_hidden = |it: &mut Found| it.record.parent.is_some_and(|id| veiled.contains(&id));
        let hidden: Vec<_> = left.extract_if(.., is_hidden).collect();
        if hidden.is_empty() {
            return;
        }
        for Found { id, record } in hidden {
            veiled.insert(id);
            run.ledger().keep(id, &record.urn);
            if !run.is_preview() {
                continue;
            }
            run.may_destroy(id);
            let task = Task::of_record(run, &record);
            task.start(Op::Pending, Details::of(&record));
            task.close(Ok(()));
        }
    }
}

/// Those of `parents` that are components whose children may not all be known.
pub(crate) fn veiled_components(run: &Shared, parents: BTreeSet<RecordId>) -> BTreeSet<RecordId> {
    // Only a change gives rise to an unknown.
    let has_unknowns = run.is_preview() && run.summary().has_changes();
    let ledger = run.ledger();
    let records = &ledger.snapshot().records;
    let declared = records.iter().filter(|(id, _)| ledger.fate(**id).is_some());
    let with_children: BTreeSet<_> = declared.filter_map(|(_, record)| record.parent).collect();
    let is_veiled = |id: &RecordId| {
        let component = records.get(id).filter(|it| it.role() == Role::Component);
        let Some((urn, declared)) =
            component.and_then(|it| Some((&it.urn, ledger.declared(&it.urn)?)))
        else {
            return false;
        };
        let is_empty = !with_children.contains(id);
        declared.veiled || (has_unknowns && is_empty && run.providers.may_hide_children(urn))
    };
    parents.into_iter().filter(is_veiled).collect()
}
