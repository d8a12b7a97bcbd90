//! Registers the children that a provider has named for a remote component.

use std::sync::Arc;

use futures::{
    FutureExt as _,
    future::{BoxFuture, Shared as SharedFuture, join_all},
};
use plumb_core::{
    Map, Urn, Value,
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
    let mut steps: Vec<SharedFuture<BoxFuture<'_, Registration>>> = Vec::new();
    for child in children {
        let before: Vec<_> = child.after.iter().filter_map(|at| steps.get(*at).cloned()).collect();
        let step = async move {
            let before = join_all(before).await.into_iter().map(|it| it.urn);
            register(run, (urn, goal), child, before.collect()).await
        };
        steps.push(step.boxed().shared());
    }
    let registered = join_all(steps).await;

    if registered.iter().any(|it| it.state.is_none()) {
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
    Box::pin(async move {
        goal.inputs.values().for_each(|input| run.events.conceal(input));
        if let Some(transforms) = component.transforms.as_ref().filter(|_| public) {
            goal = transforms.apply(goal).await;
            goal.inputs.values().for_each(|input| run.events.conceal(input));
        }
        declare::register(run, goal).await
    })
}

fn reference(child: &Registration, component: &Goal) -> Value {
    let id = child.state.as_ref().and_then(|state| state.id.clone());
    Value::Reference(Box::new(Reference {
        urn: child.urn.clone(),
        id: id.map_or(ReferenceId::Unknown, ReferenceId::Known),
        version: component.package.version.clone(),
    }))
}
