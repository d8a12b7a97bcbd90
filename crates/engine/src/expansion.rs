//! Registers the children that a provider has named for a remote component.

use std::sync::Arc;

use futures::{FutureExt as _, StreamExt as _, future::BoxFuture, stream::FuturesUnordered};
use plumb_core::{
    Map, Urn, Value,
    event::Severity,
    monitor::{Goal, Registration, ResourceState, Sort},
    provider::Child,
    special::{Reference, ReferenceId},
};

use crate::{component, declare, shared::Shared};

/// Brings the children of the component `urn` to their goals, and returns its state if all got there.
pub(crate) async fn expand(
    run: &Shared,
    (urn, goal): (&Urn, &Goal),
    output: &str,
    children: Vec<Child>,
) -> Option<ResourceState> {
    let public: Vec<_> = children.iter().map(|child| child.public).collect();
    let registered = register_all(run, (urn, goal), children).await;
    let is_stuck = registered.len() < public.len();
    if is_stuck {
        run.events.say(Severity::Error, format!("the children of `{urn}` wait for each other"));
        run.fail();
    }
    if is_stuck || registered.iter().any(|it| it.state.is_none()) {
        run.ledger().withdraw(urn);
        return None;
    }
    run.ledger().add_members(urn, registered.iter().map(|it| &it.urn));
    let listed: Vec<_> = registered.into_iter().zip(public).filter(|it| it.1).collect();
    let references = listed.iter().map(|(it, _)| reference(it, goal)).collect();
    let outputs = Map::from([(output.to_owned(), Value::Array(references))]);
    component::take_outputs(run, urn.clone(), outputs.clone()).await;
    let sources = [(output.to_owned(), listed.into_iter().map(|(it, _)| it.urn).collect())];
    Some(ResourceState { id: None, outputs: Arc::new(outputs), sources: sources.into() })
}

/// Begins each child once those that it depends on have ended. The answers are in the given order.
async fn register_all(
    run: &Shared,
    component: (&Urn, &Goal),
    children: Vec<Child>,
) -> Vec<Registration> {
    let mut dependents = vec![Vec::new(); children.len()];
    let mut waiting = Vec::new();
    let mut steps = FuturesUnordered::new();
    let begin =
        |at: usize, child, needs| register(run, component, child, needs).map(move |it| (at, it));
    for (at, child) in children.into_iter().enumerate() {
        child.after.iter().for_each(|before| dependents[*before].push(at));
        if child.after.is_empty() {
            steps.push(begin(at, child, Vec::new()));
            waiting.push(None);
        } else {
            waiting.push(Some((child, Vec::new())));
        }
    }
    let mut ended = Vec::new();
    while let Some((at, registration)) = steps.next().await {
        for &next in &dependents[at] {
            let is_free = |(child, needs): &mut (Child, Vec<Urn>)| {
                needs.push(registration.urn.clone());
                needs.len() == child.after.len()
            };
            if let Some((child, mut needs)) = waiting[next].take_if(is_free) {
                needs.sort();
                steps.push(begin(next, child, needs));
            }
        }
        ended.push((at, registration));
    }
    ended.sort_by_key(|(at, _)| *at);
    ended.into_iter().map(|(_, registration)| registration).collect()
}

fn register<'a>(
    run: &'a Shared,
    (urn, component): (&'a Urn, &'a Goal),
    child: Child,
    dependencies: Vec<Urn>,
) -> BoxFuture<'a, Registration> {
    let Child { token, name, inputs, retain, public, .. } = child;
    let serves = |it: &Urn| it.type_token().provided_package() == Some(token.package());
    let mut goal = Goal {
        parent: Some(urn.clone()),
        inputs,
        dependencies,
        provider: component.provider.clone().filter(serves),
        package: component.package.clone(),
        ..Goal::new(token, name, Sort::Custom)
    };
    goal.options.retain_on_delete = retain.then_some(true);
    goal.options.timeouts = component.options.timeouts;
    declare::register_child(run, goal, component.transforms.as_ref().filter(|_| public))
}

fn reference(child: &Registration, component: &Goal) -> Value {
    let id = child.state.as_ref().and_then(|state| state.id.clone());
    Value::Reference(Box::new(Reference {
        urn: child.urn.clone(),
        id: id.map_or(ReferenceId::Unknown, ReferenceId::Known),
        version: component.package.version.clone(),
    }))
}
