//! Brings a real object to its goal: find its record, plan, and take the step.

mod arrival;
mod dependents;
mod import;
pub(crate) mod provisional;
pub(crate) mod replacement;
mod step;

use std::time::Duration;

use plumb_core::{
    PathPattern, Problem, Provider,
    diff::{self, Change},
    event::{Op, Role},
    monitor::{Goal, ResourceState},
    provider::{Assessment, Desired, Known, Lookup, Object, Plan, Prior, Target},
};
use plumb_state::{Condition, Life, RecordId};

use crate::{
    declare::Reached,
    place::Placement,
    refresh, secret_outputs,
    task::{Details, Limit, Stop, Task},
    write::{self, Existing},
};

pub(crate) async fn converge(
    task: &Task<'_>,
    goal: &Goal,
    place: &Placement,
) -> Result<Reached, Stop> {
    if let Some(lacking) = &place.lacks {
        return Err(Problem::new(format!(
            "it needs `{lacking}`, which does not exist and is left out"
        ))
        .hint("target that resource too, or leave this one out as well")
        .into());
    }
    let run = task.run;
    let provider_id = run.providers.for_goal(run, goal, place).await?;
    let provider = run.providers.get(run, provider_id)?;
    let resource = Resource { task, goal, place, provider_id, provider: &*provider };

    let named = resource.named().await?;
    let (prior, desired, done) = if let Some(id) = resource.id_to_import(named.as_ref()) {
        let done = resource.import(id, named.as_ref()).await?;
        (named, None, done)
    } else {
        let desired = resource.check(named.as_ref().map(|named| &named.object)).await?;
        let prior = resource.claim(&desired, named.as_ref()).await?;
        let done = resource.reach(prior.as_ref(), &desired).await?;
        (prior, Some(desired), done)
    };
    let (id, mut state) = done;
    secret_outputs::hide_outputs(&mut state.outputs, &place.terms);
    // A replaced or imported object's inputs are not those that were checked here.
    let recorded = run.ledger().get(id).and_then(|found| found.record.life().map(Life::as_desired));
    let desired = desired.filter(|_| task.op() != Some(Op::Replace)).or(recorded);
    Ok(Reached { desired, ..Reached::new(id, prior.as_ref().map(|prior| &prior.found), state) })
}

/// How often one step is planned, while others keep changing its object.
const MAX_PLANS: usize = 5;

/// Takes a step, and again with a new plan for as long as the last one proves outdated.
async fn replanning<F: Future<Output = Done>>(step: impl Fn() -> F) -> Done {
    for _ in 1..MAX_PLANS {
        match step().await {
            Err(Stop::Outdated(_)) => {}
            done => return done,
        }
    }
    step().await.map_err(|stop| match stop {
        Stop::Outdated(problem) => Stop::Failed(problem),
        other => other,
    })
}

struct Resource<'a> {
    task: &'a Task<'a>,
    goal: &'a Goal,
    place: &'a Placement,
    provider_id: RecordId,
    provider: &'a dyn Provider,
}

type Done = Result<(RecordId, ResourceState), Stop>;

impl Resource<'_> {
    /// The record that has this resource's name, or one of its aliases.
    async fn named(&self) -> Result<Option<Existing>, Stop> {
        loop {
            let found = self.task.run.ledger().named(&self.place.urns, Role::Managed);
            let Some(found) = found else { return Ok(None) };
            // An intent that came to nothing is dropped, and may have hidden an older record.
            if let Some(existing) = write::settle(self.task, found).await? {
                return Ok(Some(existing));
            }
        }
    }

    async fn check(&self, prior: Option<&Object>) -> Result<Desired, Stop> {
        self.check_as(prior, prior).await
    }

    /// Ignored inputs come from `remembered`, and drawn names from `prior`.
    async fn check_as(
        &self,
        remembered: Option<&Object>,
        prior: Option<&Object>,
    ) -> Result<Desired, Stop> {
        let inputs = replacement::inputs_of(self.task, self.goal, remembered.map(|it| &*it.inputs));
        let limit = self.limit(remembered.is_some());
        let check = || self.provider.check(&self.task.cx, &inputs, prior);
        let mut desired = self.task.read(limit, check).await?;
        // Most inputs are as recorded, and need not be in memory twice.
        if let Some(same) = prior.filter(|prior| prior.inputs == desired.inputs) {
            desired.inputs = same.inputs.clone();
        }
        Ok(desired)
    }

    /// Reserves the desired object, and returns the record that the step starts from.
    async fn claim(
        &self,
        desired: &Desired,
        named: Option<&Existing>,
    ) -> Result<Option<Existing>, Stop> {
        let (run, identity) = (self.task.run, desired.identity.as_ref());
        let holder = identity.and_then(|identity| run.ledger().holder(identity));
        let is_own = holder.as_ref().is_none_or(|holder| holder.record.urn == *self.task.urn());
        if let Some(holder) = holder {
            write::settle(self.task, holder).await?;
        }
        let _turn =
            if identity.is_some() && is_own { None } else { Some(run.clearing.lock().await) };
        let prior =
            run.ledger().claim(self.task.urn(), identity, named.map(|named| named.found.id))?;
        Ok(prior.and_then(Existing::of))
    }

    async fn reach(&self, prior: Option<&Existing>, desired: &Desired) -> Done {
        let Some(prior) = prior else {
            let details = self.details(None, desired, Vec::new());
            return self.arrive(None, desired, Target::New, Op::Create, details).await;
        };
        self.task.run.events.conceal_all(&prior.object.inputs);
        let refreshed = self.refreshed(prior).await?;
        replanning(|| self.go_on(refreshed.as_ref().unwrap_or(prior), desired)).await
    }

    /// The record as a refresh leaves it, if one was put off until now and finds the object.
    async fn refreshed(&self, prior: &Existing) -> Result<Option<Existing>, Stop> {
        if !refresh::is_put_off(self.task.run, &prior.found.record) {
            return Ok(None);
        }
        let read = || self.provider.read(&self.task.cx, Lookup::Recorded(&prior.object));
        let observed = self.task.read(self.limit(true), read).await?;
        Ok(observed.map(|it| Existing { object: it.object, found: prior.found.clone(), ..*prior }))
    }

    /// Plans and takes the step of a recorded object.
    async fn go_on(&self, prior: &Existing, desired: &Desired) -> Done {
        let task = self.task;
        let Assessment { plan, reasons, mut drift, intent } = self.plan(prior, desired).await?;
        drift.retain(|it| !self.hides(&it.change));
        let drift = secret_outputs::hide_drift(drift, &self.place.terms);
        let details =
            |changes| Details { reasons, drift, ..self.details(Some(prior), desired, changes) };
        let unwritten = if prior.condition == Condition::Unready { Op::Await } else { Op::Same };
        match plan {
            Plan::Same => {
                task.start(unwritten, details(Vec::new()));
                self.keep(prior, prior.object.clone()).await
            }
            Plan::Equivalent(object) => {
                task.start(unwritten, details(Vec::new()));
                self.keep(prior, object).await
            }
            Plan::Update(changes) => {
                let mut details = details(changes);
                if Known::new(desired).is_none() {
                    details = details.because("once its inputs are known, it may need replacing");
                }
                task.start(Op::Update, details);
                self.update(prior, intent, desired).await
            }
            Plan::Recreate => {
                write::found_gone(task, &prior.found.record).await?;
                let mut details = details(Vec::new());
                if details.reasons.is_empty() {
                    details = details.because(match prior.condition {
                        Condition::Interrupted => "it no longer exists",
                        _ => "it was deleted outside this stack",
                    });
                }
                self.arrive(Some(prior.found.id), desired, Target::New, Op::Create, details).await
            }
            Plan::Replace { changes, reason, delete_first } => {
                self.replace(prior, desired, delete_first, details(changes).because(reason)).await
            }
        }
    }

    /// The provider's plan, unless the program or the user asks for a replacement.
    async fn plan(&self, prior: &Existing, desired: &Desired) -> Result<Assessment, Stop> {
        let (task, run) = (self.task, self.task.run);
        let edits = || diff::between(&prior.object.inputs, &desired.inputs);
        let patterns = self.checked_paths(&self.goal.options.replace_on_changes);
        let demanded = |changes: &[Change]| {
            replacement::demanded(task, &patterns, self.place, &prior.found.record, changes)
        };
        // A provider with identities may refuse to replace unasked, so it is not even asked.
        let watched = desired.identity.is_some() && !patterns.is_empty();
        let reason = if prior.condition == Condition::Deleted {
            Some("it was deleted to make way".to_owned())
        } else if run.providers.supersedes(run, prior.provider, self.provider_id).await? {
            Some("its provider is replaced".to_owned())
        } else {
            demanded(&if watched { edits() } else { Vec::new() })
        };
        if let Some(reason) = reason {
            return Ok(Plan::Replace { changes: edits(), reason, delete_first: false }.into());
        }

        let from =
            Prior { object: &prior.object, interrupted: prior.condition == Condition::Interrupted };
        let plan = || self.provider.plan(&task.cx, desired, from);
        let assessment = task.read(self.limit(true), plan).await?;
        if let Plan::Update(changes) = &assessment.plan
            && let Some(reason) = demanded(changes)
        {
            let changes = changes.clone();
            return Ok(Plan::Replace { changes, reason, delete_first: false }.into());
        }
        Ok(assessment)
    }

    fn details(
        &self,
        prior: Option<&Existing>,
        desired: &Desired,
        mut changes: Vec<Change>,
    ) -> Details {
        changes.retain(|change| !self.hides(change));
        Details {
            changes: secret_outputs::hide_changes(changes, &self.place.terms),
            new_inputs: Some(desired.inputs.clone()),
            ..prior.map(|prior| Details::of(&prior.found.record)).unwrap_or_default()
        }
    }

    fn hides(&self, change: &Change) -> bool {
        let hidden = self.checked_paths(&self.goal.options.hide_diffs);
        hidden.iter().any(|pattern| pattern.covers(&change.path))
    }

    /// An option's paths, also where the provider's check moves them.
    fn checked_paths(&self, paths: &[PathPattern]) -> Vec<PathPattern> {
        let moved = paths.iter().filter_map(|path| self.provider.checked_path(path));
        moved.chain(paths.iter().cloned()).collect()
    }

    /// The time limit of an update, or of a creation.
    fn limit(&self, update: bool) -> Limit {
        let timeouts = self.goal.options.timeouts;
        let custom: Option<Duration> = if update { timeouts.update } else { timeouts.create };
        Limit::new(custom, self.provider.timeout(&self.goal.inputs))
    }
}
