//! What every goal goes through, and the steps of those that have no object.

use std::{collections::BTreeMap, sync::Arc};

use plumb_core::{
    Problem, Urn, diff,
    event::{Op, Role},
    monitor::{Goal, ResourceState},
};
use plumb_state::{Body, Entry, Record, RecordId};

use crate::{
    alias,
    ledger::{Declared, Found, Ledger},
    managed,
    run::Shared,
    task::{Details, Stop, Task},
};

/// A goal's place in the stack, with its references resolved.
pub(crate) struct Placement {
    /// Its URN, and then those that it may have had before.
    pub(crate) urns: Vec<Urn>,
    /// The providers that it was given or has inherited, by package.
    pub(crate) providers: BTreeMap<String, Urn>,
    pub(crate) parent: Option<RecordId>,
    pub(crate) dependencies: Vec<RecordId>,
}

impl Placement {
    pub(crate) fn record(&self, urn: &Urn, body: Body) -> Record {
        let dependencies = self.dependencies.clone();
        Record { urn: urn.clone(), parent: self.parent, dependencies, body }
    }
}

/// A goal that has been reached.
pub(crate) struct Reached {
    pub(crate) id: RecordId,
    /// The URN of the record that its step started from.
    pub(crate) prior_urn: Option<Urn>,
    pub(crate) state: ResourceState,
}

/// Brings one resource to its goal. `None` if it failed or was skipped.
pub(crate) async fn register(run: &Shared, urn: Urn, goal: Goal) -> Option<ResourceState> {
    let role = match goal.token.provided_package() {
        _ if !goal.custom => Role::Component,
        Some(_) => Role::Provider,
        None => Role::Managed,
    };
    let task = Task::new(run, urn, goal.parent.clone(), role);
    let result = async {
        let place = place(&task, &goal)?;
        let reached = match role {
            Role::Component => component(&task, &place)?,
            Role::Provider | Role::DefaultProvider => provider(&task, &goal, &place)?,
            Role::Managed => managed::converge(&task, &goal, &place).await?,
        };
        Ok(complete(&task, place, reached))
    }
    .await;
    task.end(result)
}

/// Registers a default provider. A failure belongs to the resource that asked for it.
pub(crate) fn default_provider(run: &Shared, goal: &Goal) -> Result<RecordId, Problem> {
    let task = Task::new(run, run.urn_of(goal), None, Role::DefaultProvider);
    run.ledger().declare(task.urn())?;
    let place = Placement {
        urns: vec![task.urn().clone()],
        providers: BTreeMap::new(),
        parent: None,
        dependencies: Vec::new(),
    };
    let reached = provider(&task, goal, &place)?;
    let id = reached.id;
    complete(&task, place, reached);
    task.end(Ok(()));
    Ok(id)
}

fn place(task: &Task<'_>, goal: &Goal) -> Result<Placement, Stop> {
    let mut ledger = task.run.ledger();
    ledger.declare(task.urn())?;
    if let Some(refusal) = &goal.refusal {
        return Err(refusal.clone().into());
    }
    if task.run.halt.is_cancelled() {
        return Err(Stop::Skipped);
    }

    let parent = goal.parent.as_ref().map(|urn| succeeded(&ledger, urn)).transpose()?;
    if let Some(provider) = &goal.provider {
        succeeded(&ledger, provider)?;
    }
    let dependencies = goal.dependencies.iter().map(|urn| Ok(succeeded(&ledger, urn)?.0));
    let mut dependencies = dependencies.collect::<Result<Vec<_>, Stop>>()?;
    dependencies.sort();
    dependencies.dedup();

    let mut providers = parent.map(|(_, parent)| parent.providers.clone()).unwrap_or_default();
    providers.extend(goal.providers.clone());

    let (stack, project) = (task.run.settings.stack.as_str(), task.run.settings.project.as_str());
    let former_parent = parent.and_then(|(_, parent)| parent.former_urn.as_ref());
    let mut urns = vec![task.urn().clone()];
    urns.extend(alias::former_urns(stack, project, goal, former_parent));
    Ok(Placement { urns, providers, parent: parent.map(|(id, _)| id), dependencies })
}

/// A resource that another refers to. SDKs go on to register the dependents of one that failed.
fn succeeded<'a>(ledger: &'a Ledger, urn: &Urn) -> Result<(RecordId, &'a Declared), Stop> {
    let declared = ledger.declared(urn).ok_or_else(|| {
        Problem::new(format!("it refers to `{urn}`, which the program has not declared"))
    })?;
    Ok((declared.id.ok_or(Stop::Skipped)?, declared))
}

fn complete(task: &Task<'_>, place: Placement, reached: Reached) -> ResourceState {
    let former_urn = reached.prior_urn.filter(|prior| prior != task.urn());
    let declared = Declared { id: Some(reached.id), former_urn, providers: place.providers };
    task.run.ledger().complete(task.urn(), declared);
    reached.state
}

/// The record that a resource with no object continues, and the id that it has from now on.
fn claim(task: &Task<'_>, place: &Placement) -> Result<(RecordId, Option<Found>), Problem> {
    let mut ledger = task.run.ledger();
    let named = ledger.named(&place.urns, task.cx.subject().role);
    let prior = ledger.claim(task.urn(), None, named)?;
    Ok((prior.as_ref().map_or_else(|| ledger.allocate(task.urn()), |prior| prior.id), prior))
}

fn component(task: &Task<'_>, place: &Placement) -> Result<Reached, Problem> {
    let (id, prior) = claim(task, place)?;
    let (op, body) = match &prior {
        Some(prior) => (Op::Same, prior.record.body.clone()),
        None => (Op::Create, Body::Component { outputs: Arc::default() }),
    };
    task.start(op, Details::default());
    task.run.commit(Entry::Put(id, Arc::new(place.record(task.urn(), body))));
    let prior_urn = prior.map(|prior| prior.record.urn.clone());
    Ok(Reached { id, prior_urn, state: ResourceState::default() })
}

/// New settings never replace a provider: its objects' identities tell whether they have moved.
fn provider(task: &Task<'_>, goal: &Goal, place: &Placement) -> Result<Reached, Problem> {
    let provider = task.run.providers.configure(&goal.token, &goal.inputs)?;
    let (id, prior) = claim(task, place)?;
    task.run.providers.insert(id, provider);

    let inputs = Arc::new(goal.inputs.clone());
    let mut details = Details { new_inputs: Some(inputs.clone()), ..Details::default() };
    let (op, public_id) = match prior.as_ref().map(|prior| &prior.record.body) {
        Some(Body::Provider { id, inputs: old, .. }) => {
            details.changes = diff::between(old, &inputs);
            details.old_inputs = Some(old.clone());
            (if details.changes.is_empty() { Op::Same } else { Op::Update }, id.clone())
        }
        _ => (Op::Create, format!("{:016x}", task.cx.seed())),
    };
    task.start(op, details);

    let default = task.cx.subject().role == Role::DefaultProvider;
    let body = Body::Provider { id: public_id.clone(), inputs, default };
    task.run.commit(Entry::Put(id, Arc::new(place.record(task.urn(), body))));
    let state = ResourceState { id: Some(public_id), outputs: goal.inputs.clone() };
    Ok(Reached { id, prior_urn: prior.map(|prior| prior.record.urn.clone()), state })
}
