//! What every goal goes through, whatever it stands for.

use std::sync::Arc;

use futures::future::BoxFuture;
use plumb_core::{
    Map, Problem, Urn, Value,
    components::Components,
    event::{Op, Role},
    monitor::{Goal, Registration, ResourceState, Sort, Transforms},
    provider::{Construction, Desired},
};
use plumb_state::{Entry, Record, RecordId};

use crate::{
    Activity, Purpose, blueprint, component, expansion, external,
    ledger::{Declared, Found, Inheritance},
    managed,
    place::Placement,
    providers,
    shared::Shared,
    task::{Details, Limit, Stop, Task},
    workshop,
};

/// How many resources a stack may have.
pub(crate) const MAX_RESOURCES: usize = 100_000;

/// A goal that has been dealt with.
#[derive(Default)]
pub(crate) struct Reached {
    /// `None` if the resource does not exist, and this run is not to create it.
    pub(crate) id: Option<RecordId>,
    /// The URN of the record that its step started from.
    pub(crate) prior_urn: Option<Urn>,
    pub(crate) state: ResourceState,
    pub(crate) desired: Option<Desired>,
}

impl Reached {
    pub(crate) fn new(id: RecordId, prior: Option<&Found>, state: ResourceState) -> Self {
        let prior_urn = prior.map(|prior| prior.record.urn.clone());
        Self { id: Some(id), prior_urn, state, desired: None }
    }
}

/// Brings one resource to its goal.
pub(crate) async fn register(run: &Shared, mut goal: Goal) -> Registration {
    let is_remote = matches!(goal.sort, Sort::Remote { .. });
    let library = run.providers.components(&goal.token).filter(|_| is_remote);
    goal.parent = library.and_then(|library| library.parent(&goal)).or(goal.parent);
    let role = match (&goal.sort, goal.token.provided_package()) {
        (Sort::Component | Sort::Remote { .. }, _) => Role::Component,
        (Sort::Read { .. }, _) => Role::External,
        (Sort::Custom, Some(_)) => Role::Provider,
        (Sort::Custom, None) => Role::Managed,
    };
    let urn = run.urn_of(&goal);
    if !goal.position.is_empty() && !urn.is_root() {
        let position = std::mem::take(&mut goal.position);
        run.summary().positions.entry(position).or_default().push(urn.clone());
    }
    let mut task = Task::new(run, urn.clone(), goal.parent.clone(), role);
    task.cx.ignored.clone_from(&goal.options.ignore_changes);
    task.cx.timeouts = goal.options.timeouts;
    task.quiet = !run.follows_goals();
    task.needs = Some(goal.dependencies.iter().chain(&goal.provider).cloned().collect());

    if !is_remote {
        let result = converge(&mut task, &goal).await;
        return Registration { urn, state: task.end(result) };
    }
    Box::pin(register_remote(task, goal, library)).await
}

/// Brings a remote component's child to its goal, after the program's `transforms`.
///
/// The future is boxed, as the child may be such a component itself.
pub(crate) fn register_child<'a>(
    run: &'a Shared,
    mut child: Goal,
    transforms: Option<&'a Arc<dyn Transforms>>,
) -> BoxFuture<'a, Registration> {
    Box::pin(async move {
        run.events.conceal_all(&child.inputs);
        if let Some(transforms) = transforms {
            child = transforms.apply(child).await;
            run.events.conceal_all(&child.inputs);
        }
        register(run, child).await
    })
}

/// A component whose children are not the program's to declare.
async fn register_remote(
    mut task: Task<'_>,
    goal: Goal,
    library: Option<&dyn Components>,
) -> Registration {
    let (run, urn) = (task.run, task.urn().clone());
    if let Some(library) = library {
        let result = converge(&mut task, &goal).await;
        let state = match task.end(result) {
            Some(_) => workshop::build(run, (&urn, &goal), library).await,
            None => None,
        };
        return Registration { urn, state };
    }
    let construction = match construct(&task, &goal).await {
        Ok(Construction::Registered(built)) => return built,
        Ok(construction) => construction,
        Err(stop) => {
            // So that its dependents are skipped. Its provider may have got as far already.
            let _ = run.ledger().declare(&urn);
            return Registration { urn, state: task.end(Err(stop)) };
        }
    };
    let result = converge(&mut task, &goal).await;
    let state = match (task.end(result), construction) {
        (Some(_), Construction::Expanded { output, children }) => {
            expansion::expand(run, (&urn, &goal), output, children).await
        }
        (state, _) => {
            run.ledger().veil(&urn);
            state
        }
    };
    Registration { urn, state }
}

async fn converge(task: &mut Task<'_>, goal: &Goal) -> Result<ResourceState, Stop> {
    let run = task.run;
    run.ledger().declare(task.urn()).map_err(|duplicate| match run.settings.purpose {
        Purpose::Import => Problem::new("the stack already has a resource of this type and name")
            .hint("import it under another name"),
        _ => duplicate,
    })?;
    if run.ledger().declared_count() > MAX_RESOURCES && !run.halt.is_cancelled() {
        // A preview would go on, and say so of every further one.
        run.halt.cancel();
        let problem = Problem::new(format!("the program declares over {MAX_RESOURCES} resources"));
        return Err(problem.hint("look for a loop that does not end, or split the stack").into());
    }
    let mut place = place(task, goal)?;
    task.cx.needs = std::mem::take(&mut place.needs);
    let selected = run.settings.selection.admits(place.standing);
    if selected {
        blueprint::declare(task, goal)?;
    }
    let reached = match task.cx.subject().role {
        Role::Provider | Role::DefaultProvider => {
            providers::step::declare(task, goal, &place, selected).await?
        }
        role if !run.follows_goals() => {
            let held = hold(task, &place);
            if role != Role::Component && held.id.is_some() {
                // A default provider gets its present settings only by being asked for.
                run.providers.for_goal(run, goal, &place).await?;
            }
            held
        }
        Role::Component => component::declare(task, &place).await?,
        Role::External => task.admitted(|| external::read(task, goal, &place)).await?,
        Role::Managed if selected => {
            task.admitted(|| managed::converge(task, goal, &place)).await?
        }
        Role::Managed => hold(task, &place),
    };
    Ok(complete(task, place, reached))
}

fn place(task: &Task<'_>, goal: &Goal) -> Result<Placement, Stop> {
    if let Some(refusal) = &goal.refusal {
        return Err(refusal.clone().into());
    }
    if task.run.halt.is_cancelled() {
        return Err(Stop::Skipped);
    }
    Placement::new(&task.run.settings, &task.run.ledger(), task.urn(), goal)
}

/// Asks its provider what a remote component holds.
async fn construct(task: &Task<'_>, goal: &Goal) -> Result<Construction, Stop> {
    let (run, place) = (task.run, place(task, goal)?);
    let provider = run.providers.get(run, run.providers.for_goal(run, goal, &place).await?)?;
    let own = goal.provider.iter().map(|urn| (goal.token.package().to_owned(), urn.clone()));
    let providers = place.providers.into_iter().chain(own);
    let references = providers
        .filter_map(|(package, urn)| Some((package, providers::reference(run, &urn)?)))
        .collect();
    let limit = Limit::new(goal.options.timeouts.create, provider.timeout(&goal.inputs));
    let build = || async {
        let _planning = task.stopwatch.time(Activity::Plan);
        provider.construct(&task.cx, goal, &references).await
    };
    let build = task.insist(limit, build, |reason| task.cx.waiting(reason));
    task.unless_halted(build, Stop::Skipped).await?
}

/// Answers from the record, and leaves the object alone.
fn hold(task: &Task<'_>, place: &Placement) -> Reached {
    let found = task.run.ledger().named(&place.urns, task.cx.subject().role);
    let Some(found) = found else { return Reached::default() };
    task.start(Op::Same, Details::of(&found.record));
    let mut ledger = task.run.ledger();
    if task.run.follows_goals() && ledger.hold(found.id, task.urn()) {
        // Where this run replaces one of its dependencies, it passes to the successor.
        let mut record = Record::clone(&found.record);
        let urn = |id: &RecordId| ledger.get(*id).map(|it| it.record.urn.clone());
        for old in &mut record.dependencies {
            *old =
                place.dependencies.iter().copied().find(|new| urn(new) == urn(old)).unwrap_or(*old);
        }
        task.run.commit_in(&mut ledger, Entry::Put(found.id, Arc::new(record)));
    }
    let state = found.record.state();
    state.map(|state| Reached::new(found.id, Some(&found), state)).unwrap_or_default()
}

pub(crate) fn complete(task: &Task<'_>, place: Placement, reached: Reached) -> ResourceState {
    task.run.events.conceal_all(&reached.state.outputs);
    let declared = Declared {
        id: reached.id,
        state: reached.state.clone(),
        desired: reached.desired,
        former_urn: reached.prior_urn.filter(|prior| prior != task.urn()),
        handed_down: Inheritance::of(&place.terms),
        providers: place.providers,
        standing: place.standing,
        replaced: task.op() == Some(Op::Replace),
        ..Declared::default()
    };
    task.run.ledger().complete(task.urn(), declared);
    reached.state
}

/// In an update, an unknown comes from a resource that failed or is left out, and says nothing new.
pub(crate) fn known(values: &Map, old: Option<&Arc<Map>>) -> Map {
    let known = |(key, value): (&String, &Value)| {
        let value = if value.contains_unknown() { old?.get(key)? } else { value };
        Some((key.clone(), value.clone()))
    };
    values.iter().filter_map(known).collect()
}

/// The record that a resource with no object continues, and the id that it has from now on.
pub(crate) fn claim(
    task: &Task<'_>,
    place: &Placement,
) -> Result<(RecordId, Option<Found>), Problem> {
    let mut ledger = task.run.ledger();
    let named = ledger.named(&place.urns, task.cx.subject().role);
    let prior = ledger.claim(task.urn(), None, named.map(|named| named.id))?;
    Ok((prior.as_ref().map_or_else(|| ledger.allocate(task.urn()), |prior| prior.id), prior))
}
