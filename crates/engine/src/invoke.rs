//! Functions and methods.

use plumb_core::{
    Map, Problem, Urn, Value,
    monitor::{Invocation, Returned},
};

use crate::shared::Shared;

/// SDKs call this for each resource reference that they receive.
const GET_RESOURCE: &str = "pulumi:pulumi:getResource";

pub(crate) async fn invoke(run: &Shared, call: &Invocation) -> Result<Returned, Problem> {
    if call.token.as_str() == GET_RESOURCE {
        let urn = call.args.get("urn").and_then(Value::as_str).unwrap_or_default().parse()?;
        return Ok(resource(run, &urn));
    }
    let id = run.providers.select(run, call.provider.as_ref(), call.token.package(), &call.package);
    run.providers.get(run, id.await?)?.invoke(call).await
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
