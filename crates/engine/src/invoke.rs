//! Functions and methods.

use std::collections::{BTreeMap, BTreeSet};

use plumb_core::{
    Map, Problem, Urn, Value,
    components::Components,
    event::Role,
    monitor::{GET_RESOURCE, Invocation, Returned},
};

use crate::{
    providers,
    shared::Shared,
    task::{Limit, Stop, Task},
};

pub(crate) async fn invoke(run: &Shared, call: &Invocation) -> Result<Returned, Problem> {
    if call.token.as_str() == GET_RESOURCE {
        let urn = call.args.get("urn").and_then(Value::as_str).unwrap_or_default().parse()?;
        return Ok(resource(run, &urn));
    }
    if let Some(library) = run.providers.components(&call.token) {
        return method(run, library, call);
    }
    let id = run.providers.select(run, call.provider.as_ref(), call.token.package(), &call.package);
    let id = id.await?;
    let (provider, (resource, _)) = (run.providers.get(run, id)?, providers::recorded(run, id)?);
    let task = Task::new(run, resource.urn, None, Role::Provider);
    // A function has no row to show a wait in.
    let mut waits = BTreeMap::new();
    let tell = |reason: String| {
        waits.entry(reason).or_insert_with_key(|reason| run.events.activity(reason));
    };
    let limit = Limit::Default(provider.timeout(&Map::new()));
    task.insist(limit, || provider.invoke(&task.cx, call), tell).await.map_err(Stop::into_problem)
}

/// Every part of the result counts as coming from the receiver and from all the arguments.
fn method(run: &Shared, library: &dyn Components, call: &Invocation) -> Result<Returned, Problem> {
    let Some(Value::Reference(receiver)) = call.args.get("__self__").map(Value::exposed) else {
        return Err(Problem::new(format!("`{}` is called on no resource", call.token)));
    };
    let state = run.ledger().state_of(&receiver.urn).unwrap_or_default();
    let result = library.call(call, &state.outputs)?;
    let given = call.method.iter().flat_map(|method| method.sources.values().flatten());
    let from: BTreeSet<_> = given.chain([&receiver.urn]).collect();
    let sources = result.keys().map(|key| (key.clone(), from.iter().copied().cloned().collect()));
    let sources = sources.collect();
    Ok(Returned::Values(result, sources))
}

fn resource(run: &Shared, urn: &Urn) -> Returned {
    let Some(state) = run.ledger().state_of(urn) else {
        return Returned::Error(format!("unknown resource {urn}"));
    };
    Returned::from(Map::from([
        ("urn".into(), urn.as_str().into()),
        ("id".into(), state.id.unwrap_or_default().into()),
        ("state".into(), Value::Object(Map::clone(&state.outputs))),
    ]))
}
