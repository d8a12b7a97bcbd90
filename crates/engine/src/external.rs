//! Resources that the program only reads: `get` and `StackReference`.

use std::sync::Arc;

use plumb_core::{
    Map, Problem, Value,
    event::{Op, Role},
    monitor::{Goal, ResourceState, Sort},
    provider::{Failure, Lookup},
};
use plumb_state::Body;

use crate::{
    declare::{self, Reached},
    place::Placement,
    secret_outputs,
    task::{Details, Limit, Stop, Task},
};

pub(crate) async fn read(task: &Task<'_>, goal: &Goal, place: &Placement) -> Result<Reached, Stop> {
    let run = task.run;
    let provider_id = run.providers.for_goal(run, goal, place).await?;
    let provider = run.providers.get(run, provider_id)?;
    task.start(
        Op::Read,
        Details { new_inputs: Some(Arc::new(goal.inputs.clone())), ..Details::default() },
    );

    let unknown = || {
        let (record, prior) = declare::claim(task, place)?;
        Ok(Reached::new(record, prior.as_ref(), ResourceState::new(None, Map::new())))
    };
    let id = match &goal.sort {
        Sort::Read { id: Some(id) } if !goal.inputs.values().any(Value::contains_unknown) => id,
        _ => return unknown(),
    };
    let lookup = Lookup::Get { id, properties: &goal.inputs };
    let is_expected = provider.has_controllers() && !place.dependencies.is_empty();
    let look = || async {
        let problem = Problem::new(format!("resource '{id}' does not exist"))
            .hint("check the id, and the provider's settings");
        match provider.read(&task.cx, lookup).await? {
            None if !is_expected && provider.has_controllers() => {
                Err(problem.hint("to wait for it, name what makes it in `dependsOn`").into())
            }
            None if !is_expected => Err(problem.into()),
            None if !run.is_preview() => {
                let reason = format!("`{id}` does not exist yet");
                Err(Failure::NotYet { reason, patience: None, problem })
            }
            observed => Ok(observed),
        }
    };
    let limit = Limit::new(task.cx.timeouts.create, provider.timeout(&goal.inputs));
    let Some(observed) = task.read(limit, look).await? else { return unknown() };
    let mut object = observed.object;
    secret_outputs::hide_outputs(&mut object.outputs, &place.terms);
    run.events.conceal_all(&object.outputs);

    // A program that now reads what it used to manage lets go of it, and deletes nothing.
    let managed = run.ledger().named(&place.urns, Role::Managed);
    let relinquished =
        managed.filter(|it| it.record.state().and_then(|it| it.id).as_ref() == Some(&object.id));
    let (record, prior) = match relinquished.filter(|it| run.ledger().hold(it.id, task.urn())) {
        Some(prior) => (prior.id, Some(prior)),
        None => declare::claim(task, place)?,
    };
    let state = ResourceState::new(Some(object.id.clone()), object.outputs.clone());
    run.put(record, place.record(task.urn(), Body::External { provider: provider_id, object }));
    Ok(Reached::new(record, prior.as_ref(), state))
}
