//! The step of a provider resource, which has settings and no object.

use std::sync::Arc;

use plumb_core::{
    Map, Problem, Provider, diff,
    event::{Op, Role},
    lock,
    monitor::{Goal, ResourceState},
    provider::{ProviderRef, Succession},
};
use plumb_state::Body;

use super::recorded;
use crate::{
    declare::{self, Reached},
    managed::replacement,
    place::Placement,
    task::{Details, Limit, Stop, Task},
};

/// Takes the step of a provider resource. One that is not `selected` keeps its recorded settings.
pub(crate) async fn declare(
    task: &Task<'_>,
    goal: &Goal,
    place: &Placement,
    selected: bool,
) -> Result<Reached, Problem> {
    let (run, providers) = (task.run, &task.run.providers);
    let (mut id, prior) = declare::claim(task, place)?;
    let old = prior.as_ref().map(|prior| recorded(run, prior.id)).transpose()?;
    let settings = settings_of(task, goal, old.as_ref().map(|(_, old)| &**old));
    let settings =
        old.as_ref().filter(|_| !selected).map_or(Arc::new(settings), |(_, old)| old.clone());

    let default = task.cx.subject().role == Role::DefaultProvider;
    let fresh =
        ProviderRef { urn: task.urn().clone(), id: format!("{:016x}", task.cx.seed()), default };
    let mut resource = fresh.clone();
    resource.id = old.as_ref().map_or(resource.id, |(old, _)| old.id.clone());
    let is_idle = providers.components(&goal.token).is_some();
    let configure =
        |it: &_| (!is_idle).then(|| providers.configure(run, it, &settings)).transpose();
    let mut provider = configure(&resource)?;

    let mut details = prior.as_ref().map(|prior| Details::of(&prior.record)).unwrap_or_default();
    details.new_inputs = Some(settings.clone());
    let mut op = Op::Create;
    if let Some((prior, (_, old))) = prior.as_ref().zip(old) {
        details.changes = diff::between(&old, &settings);
        let patterns = &goal.options.replace_on_changes;
        let demanded =
            replacement::demanded(task, patterns, place, &prior.record, &details.changes);
        details.reasons.extend(demanded.filter(|_| selected));
        let succession = succession_of(task, goal, provider.as_ref(), &old, &details).await?;
        op = Op::Update;
        if succession == Succession::Same {
            (op, details.changes) = (Op::Same, Vec::new());
        } else if succession == Succession::Replace {
            // The old record stays until the objects that only it can reach are gone.
            replacement::check_allowed(goal, place, &prior.record)?;
            if goal.options.delete_before_replace == Some(true) {
                return Err(Problem::unsupported("`deleteBeforeReplace` on a provider"));
            }
            (op, resource) = (Op::Replace, fresh);
            provider = configure(&resource)?;
            replacement::retire(task, prior.id);
            id = run.ledger().allocate(task.urn());
        }
    }
    task.start(op, details);
    task.keeps_to_plan()?;

    lock(&providers.configured).extend(provider.map(|provider| (id, provider)));
    let inputs = match &prior {
        _ if run.is_preview() => settings.clone(),
        prior => {
            Arc::new(declare::known(&settings, prior.as_ref().and_then(|it| it.record.inputs())))
        }
    };
    let body = Body::Provider { id: resource.id.clone(), inputs, default };
    run.put(id, place.record(task.urn(), body));
    Ok(Reached::new(id, prior.as_ref(), ResourceState::new(Some(resource.id), settings)))
}

/// The settings that the program asks for, as they are recorded.
fn settings_of(task: &Task<'_>, goal: &Goal, old: Option<&Map>) -> Map {
    let mut settings = replacement::inputs_of(task, goal, old).into_owned();
    let default = task.cx.subject().role == Role::DefaultProvider;
    if let Some(package) = goal.token.provided_package().filter(|_| !default) {
        task.run.providers.source.make_portable(package, &mut settings);
    }
    goal.package.record_in(&mut settings);
    settings
}

/// What the change from the `old` settings means. The provider is asked if `details` don't tell.
async fn succession_of(
    task: &Task<'_>,
    goal: &Goal,
    provider: Option<&Arc<dyn Provider>>,
    old: &Map,
    details: &Details,
) -> Result<Succession, Problem> {
    if !details.reasons.is_empty() {
        return Ok(Succession::Replace);
    }
    if details.changes.is_empty() {
        return Ok(Succession::Same);
    }
    let Some(provider) = provider else { return Ok(Succession::Update) };
    let limit = Limit::new(goal.options.timeouts.update, provider.timeout(&Map::new()));
    let ask = task.insist(limit, || provider.succeed(&task.cx, old), |why| task.cx.waiting(why));
    ask.await.map_err(Stop::into_problem)
}
