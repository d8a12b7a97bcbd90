//! Components, and the stack itself: records with outputs and no object.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use plumb_core::{
    Map, Urn,
    event::{Op, Role},
    lock,
    monitor::ResourceState,
};
use plumb_state::{Body, Entry, Record};

use crate::{
    declare::{self, Reached},
    hooks,
    place::Placement,
    shared::Shared,
    task::{Details, Stop, Task},
};

#[derive(Default)]
pub(crate) struct Components {
    /// Held back until the run has succeeded, so that readers never get half of them.
    stack_outputs: Mutex<Option<(Urn, Map)>>,
    /// The new ones, whose creation ends with their outputs.
    unfinished: Mutex<HashSet<Urn>>,
}

pub(crate) async fn declare(task: &Task<'_>, place: &Placement) -> Result<Reached, Stop> {
    let (id, prior) = declare::claim(task, place)?;
    let body = if let Some(prior) = &prior {
        task.start(Op::Same, Details::of(&prior.record));
        prior.record.body.clone()
    } else {
        task.start(Op::Create, Details::default());
        hooks::run(task, &place.terms.hooks.before_create, &hooks::call(task, Op::Create, None))
            .await?;
        lock(&task.run.components.unfinished).insert(task.urn().clone());
        Body::Component { outputs: Arc::default() }
    };
    task.run.put(id, place.record(task.urn(), body));
    Ok(Reached::new(id, prior.as_ref(), ResourceState::default()))
}

pub(crate) async fn take_outputs(run: &Shared, urn: Urn, outputs: Map) {
    if !run.follows_goals() {
        return;
    }
    if urn.is_root() {
        *lock(&run.components.stack_outputs) = Some((urn, outputs));
        return;
    }
    let Some(record) = record_outputs(run, &urn, outputs) else { return };
    if lock(&run.components.unfinished).remove(&urn) {
        let mut task = Task::new(run, urn, None, Role::Component);
        task.quiet = true;
        let mut call = hooks::call(&task, Op::Create, None);
        call.new_outputs = record.state().map(|state| state.outputs);
        let result = hooks::run(&task, &record.terms.hooks.after_create, &call).await;
        task.close(result);
    }
}

pub(crate) fn publish_stack_outputs(run: &Shared) {
    let outputs = lock(&run.components.stack_outputs).take();
    if let Some((root, outputs)) = outputs {
        record_outputs(run, &root, outputs);
    }
}

fn record_outputs(run: &Shared, urn: &Urn, mut outputs: Map) -> Option<Arc<Record>> {
    let mut ledger = run.ledger();
    let found = ledger.get(ledger.declared(urn)?.id?)?;
    let Body::Component { outputs: old } = &found.record.body else { return None };
    if !run.is_preview() {
        outputs = declare::known(&outputs, Some(old));
    }
    let body = Body::Component { outputs: Arc::new(outputs) };
    let record = Arc::new(Record { body, ..Record::clone(&found.record) });
    run.commit_in(&mut ledger, Entry::Put(found.id, record.clone()));
    Some(record)
}
