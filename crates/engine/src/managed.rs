//! Brings a real object to its goal: find its record, plan, and take the step.

use std::{sync::Arc, time::Duration};

use plumb_core::{
    Map, Problem, Provider, Value,
    event::{Op, Role},
    monitor::{Goal, ResourceState},
    provider::{Desired, Known, Object, Plan, Prior, Target},
};
use plumb_state::{Body, Condition, Entry, Life, Record, RecordId};

use crate::{
    declare::{Placement, Reached},
    task::{Details, Limit, Stop, Task},
    write::{self, Existing},
};

pub(crate) async fn converge(
    task: &Task<'_>,
    goal: &Goal,
    place: &Placement,
) -> Result<Reached, Stop> {
    let (run, package) = (task.run, goal.token.package());
    let chosen = goal.provider.as_ref().or(place.providers.get(package));
    let provider_id = run.providers.select(run, chosen, package, goal.version.as_deref())?;
    let provider = run.providers.get(run, provider_id)?;
    let resource = Resource { task, goal, place, provider_id, provider: &*provider };

    let named = resource.named().await?;
    let desired = resource.check(named.as_ref()).await?;
    let prior = resource.claim(&desired, named).await?;
    let (id, mut state) = match &prior {
        None => {
            task.start(Op::Create, details(None, &desired));
            resource.create(&desired, Target::New).await?
        }
        Some(prior) => resource.change(prior, desired).await?,
    };
    resource.hide(&mut state.outputs);
    Ok(Reached { id, prior_urn: prior.map(|prior| prior.found.record.urn.clone()), state })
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

    async fn check(&self, prior: Option<&Existing>) -> Result<Desired, Stop> {
        let timeouts = self.goal.timeouts;
        let limit = self.limit(if prior.is_some() { timeouts.update } else { timeouts.create });
        let prior = prior.map(|prior| &prior.object);
        self.task.read(limit, || self.provider.check(&self.task.cx, &self.goal.inputs, prior)).await
    }

    /// Reserves the desired object, and returns the record that the step starts from.
    async fn claim(
        &self,
        desired: &Desired,
        named: Option<Existing>,
    ) -> Result<Option<Existing>, Stop> {
        let (run, identity) = (self.task.run, desired.identity.as_ref());
        let holder = identity.and_then(|identity| run.ledger().holder(identity));
        if let Some(holder) = holder {
            write::settle(self.task, holder).await?;
        }
        let prior =
            run.ledger().claim(self.task.urn(), identity, named.map(|named| named.found))?;
        Ok(prior.and_then(Existing::of))
    }

    async fn change(&self, prior: &Existing, desired: Desired) -> Done {
        let (task, limit) = (self.task, self.limit(self.goal.timeouts.update));
        let interrupted = prior.condition == Condition::Interrupted;
        let from = Prior { object: &prior.object, interrupted };
        let details = details(Some(prior), &desired);
        match task.read(limit, || self.provider.plan(&task.cx, &desired, from)).await? {
            Plan::Same => self.keep(prior, prior.object.clone(), details).await,
            Plan::Equivalent(object) => self.keep(prior, object, details).await,
            Plan::Update(changes) => {
                task.start(Op::Update, Details { changes, ..details });
                self.update(prior, &desired).await
            }
            Plan::Recreate => {
                let reason = Some("it was deleted outside this stack".to_owned());
                task.start(Op::Create, Details { reason, ..details });
                self.write(prior.found.id, None, &desired, Target::New).await
            }
            Plan::Replace { changes, reason } => {
                let is_renamed =
                    desired.identity.is_some() && desired.identity != prior.object.identity;
                self.replace(
                    prior,
                    is_renamed,
                    Details { changes, reason: Some(reason), ..details },
                )
                .await
            }
        }
    }

    /// Writes nothing, but waits again for an object that was never seen ready.
    async fn keep(&self, prior: &Existing, object: Object, details: Details) -> Done {
        self.task.start(Op::Same, details);
        let ready = prior.condition == Condition::Ready || self.task.run.is_preview();
        self.conclude(prior.found.id, object, ready, self.limit(self.goal.timeouts.update)).await
    }

    async fn create(&self, desired: &Desired, target: Target<'_>) -> Done {
        let id = self.task.run.ledger().allocate(self.task.urn());
        self.write(id, None, desired, target).await
    }

    async fn update(&self, prior: &Existing, desired: &Desired) -> Done {
        if Known::new(desired).is_none() {
            // Once its inputs are known, it may turn out to need replacing.
            self.task.run.may_destroy(prior.found.id);
        }
        self.write(prior.found.id, Some(prior), desired, Target::Existing(&prior.object)).await
    }

    /// Creates the successor first, unless it needs the old object's name.
    async fn replace(&self, prior: &Existing, is_renamed: bool, details: Details) -> Done {
        let (task, run) = (self.task, self.task.run);
        let successor = self.check(None).await?;
        task.start(Op::Replace, Details { new_inputs: Some(successor.inputs.clone()), ..details });
        // The old object of a renamed one may yet go to another resource, so only the end of the
        // run can tell whether it is destroyed.
        if !is_renamed && !run.may_destroy(prior.found.id) {
            return Err(Problem::new("it would be replaced, which the preview did not show")
                .detail("It was left as it is.")
                .hint("run `plumb up` again, and review the new plan")
                .into());
        }
        if successor.identity.is_some() && successor.identity == prior.object.identity {
            write::remove(task, prior, self.provider, self.goal.timeouts.delete).await?;
            return self.create(&successor, Target::Successor).await;
        }
        run.ledger().replace(prior.found.id, task.urn());
        match self.claim(&successor, None).await? {
            // An earlier try of this replacement has made it already.
            Some(made) => self.update(&made, &successor).await,
            None => self.create(&successor, Target::New).await,
        }
    }

    /// Creates or updates the object of record `id`. A preview only foresees the result.
    async fn write(
        &self,
        id: RecordId,
        prior: Option<&Existing>,
        desired: &Desired,
        target: Target<'_>,
    ) -> Done {
        let (task, timeouts) = (self.task, self.goal.timeouts);
        let limit = self.limit(if prior.is_some() { timeouts.update } else { timeouts.create });
        task.run.ledger().keep(id, task.urn());
        if task.run.is_preview() {
            let foresee = || self.provider.preview(&task.cx, desired, target);
            return Ok((id, task.read(limit, foresee).await?));
        }

        let known = Known::new(desired).ok_or_else(|| {
            Problem::new("an input is still unknown").hint("set every input to a real value")
        })?;
        let intent = match prior {
            None => self.record(Life::Creating(desired.clone())),
            Some(prior) => {
                let mut record =
                    self.record(Life::Created(prior.object.clone(), Condition::Interrupted));
                // Until the write is known to have happened, it may use what it used before.
                record.dependencies.extend(&prior.found.record.dependencies);
                record
            }
        };
        let apply = || self.provider.apply(&task.cx, known, target);
        let applied = write::intended(task, id, intent, limit, apply).await?;
        self.conclude(id, applied.object, applied.ready, limit).await
    }

    /// Records the object, and waits for it unless it is `ready`.
    async fn conclude(&self, id: RecordId, mut object: Object, ready: bool, limit: Limit) -> Done {
        self.task.run.ledger().keep(id, self.task.urn());
        if !ready {
            self.commit(id, &mut object, Condition::Unready);
            let expired = |limit| {
                Problem::new(format!("{} was not ready within {limit:?}", write::describe(&object)))
                    .detail("It exists and is recorded. The next `up` waits for it again.")
            };
            let ready = self.provider.wait(&self.task.cx, &object);
            object = self.task.wait(limit, ready, expired).await?;
        }
        self.commit(id, &mut object, Condition::Ready);
        Ok((id, ResourceState { id: Some(object.id), outputs: Map::clone(&object.outputs) }))
    }

    fn commit(&self, id: RecordId, object: &mut Object, condition: Condition) {
        if !self.goal.secret_outputs.is_empty() {
            self.hide(Arc::make_mut(&mut object.outputs));
        }
        let record = self.record(Life::Created(object.clone(), condition));
        self.task.run.commit(Entry::Put(id, Arc::new(record)));
    }

    /// Applies `additionalSecretOutputs`.
    fn hide(&self, outputs: &mut Map) {
        for name in &self.goal.secret_outputs {
            if let Some(output) = outputs.get_mut(name) {
                *output = Value::into_secret(std::mem::take(output));
            }
        }
    }

    fn record(&self, life: Life) -> Record {
        let body = Body::Managed { provider: self.provider_id, timeouts: self.goal.timeouts, life };
        self.place.record(self.task.urn(), body)
    }

    fn limit(&self, custom: Option<Duration>) -> Limit {
        Limit::new(custom, self.provider.timeout(&self.goal.inputs))
    }
}

fn details(prior: Option<&Existing>, desired: &Desired) -> Details {
    Details {
        old_inputs: prior.map(|prior| prior.object.inputs.clone()),
        new_inputs: Some(desired.inputs.clone()),
        ..Details::default()
    }
}
