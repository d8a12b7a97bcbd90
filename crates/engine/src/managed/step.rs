//! The steps that write one object, or keep it.

use plumb_core::{
    Problem,
    event::Op,
    hook::HookCall,
    monitor::ResourceState,
    provider::{Applied, Desired, Known, Object, Target},
};
use plumb_state::{Body, Condition, Life, Record, RecordId};

use super::{Done, Resource};
use crate::{
    hooks,
    task::Stop,
    write::{self, Existing},
};

impl Resource<'_> {
    /// Writes nothing, but waits again for an object that was never seen ready.
    pub(super) async fn keep(&self, prior: &Existing, object: Object) -> Done {
        let ready = prior.condition == Condition::Ready || self.task.run.is_preview();
        self.conclude(prior.found.id, Applied { object, ready }, true).await
    }

    pub(super) async fn create(&self, desired: &Desired, target: Target<'_>) -> Done {
        let id = self.task.run.ledger().allocate(self.task.urn());
        self.write(id, None, desired, target).await
    }

    pub(super) async fn update(&self, prior: &Existing, desired: &Desired) -> Done {
        if Known::new(desired).is_none() {
            // Once its inputs are known, it may turn out to need replacing.
            self.task.run.may_destroy(prior.found.id);
        }
        self.write(prior.found.id, Some(prior), desired, Target::Existing(&prior.object)).await
    }

    /// Creates or updates the object of record `id`, between its hooks. A preview only foresees it.
    pub(super) async fn write(
        &self,
        id: RecordId,
        prior: Option<&Existing>,
        desired: &Desired,
        target: Target<'_>,
    ) -> Done {
        let (task, bound) = (self.task, &self.place.terms.hooks);
        let (op, before, after) = match prior {
            None => (Op::Create, &bound.before_create, &bound.after_create),
            Some(_) => (Op::Update, &bound.before_update, &bound.after_update),
        };
        task.run.ledger().keep(id, task.urn());
        let mut call = hooks::call(task, op, prior.map(|prior| &*prior.found.record));
        call.new_inputs = Some(desired.inputs.clone());
        hooks::run(task, before, &call).await?;

        let (id, state) = if task.run.is_preview() {
            // What is deleted in the end depends on what the records then need.
            let life = match prior {
                Some(prior) => Life::Created(prior.object.clone(), prior.condition),
                None => Life::Creating(desired.clone()),
            };
            task.run.put(id, self.record(life));
            let foresee = || self.provider.preview(&task.cx, desired, target);
            (id, task.read(self.limit(prior.is_some()), foresee).await?)
        } else {
            let applied = hooks::retrying(task, &bound.on_error, call.clone(), |is_retry| {
                self.apply(id, prior, desired, is_retry)
            });
            self.conclude(id, applied.await?, prior.is_some()).await?
        };

        let call =
            HookCall { id: state.id.clone(), new_outputs: Some(state.outputs.clone()), ..call };
        hooks::run(task, after, &call).await?;
        Ok((id, state))
    }

    async fn apply(
        &self,
        id: RecordId,
        prior: Option<&Existing>,
        desired: &Desired,
        is_retry: bool,
    ) -> Result<Applied, Stop> {
        let task = self.task;
        let known = Known::new(desired).ok_or_else(|| {
            Problem::new("an input is still unknown").hint("set every input to a real value")
        })?;
        // An earlier try may have failed halfway, and left an object to go on from.
        let now = task.run.ledger().get(id).and_then(Existing::of);
        let prior = now
            .as_ref()
            .filter(|_| is_retry)
            .filter(|now| now.condition == Condition::Interrupted)
            .or(prior);
        let (intent, target) = match prior {
            None => (self.record(Life::Creating(desired.clone())), Target::New),
            Some(prior) => {
                let mut record =
                    self.record(Life::Created(prior.object.clone(), Condition::Interrupted));
                // Until the write is known to have happened, it may use what it used before.
                record.dependencies.extend(&prior.found.record.dependencies);
                (record, Target::Existing(&prior.object))
            }
        };
        let apply = || self.provider.apply(&task.cx, known, target);
        write::intended(task, id, intent, self.limit(prior.is_some()), apply).await
    }

    /// Records the object, and waits for it unless it is ready.
    pub(super) async fn conclude(&self, id: RecordId, applied: Applied, update: bool) -> Done {
        let Applied { mut object, ready } = applied;
        self.task.run.ledger().keep(id, self.task.urn());
        if !ready {
            self.commit(id, &mut object, Condition::Unready);
            let expired = |limit| {
                Problem::new(format!("{} was not ready within {limit:?}", write::describe(&object)))
                    .detail("It exists and is recorded. The next `up` waits for it again.")
            };
            let ready = self.provider.wait(&self.task.cx, &object);
            object = self.task.wait(self.limit(update), ready, expired).await?;
        }
        self.commit(id, &mut object, Condition::Ready);
        Ok((id, ResourceState::new(Some(object.id), object.outputs)))
    }

    fn commit(&self, id: RecordId, object: &mut Object, condition: Condition) {
        write::hide_outputs(&mut object.outputs, &self.place.terms);
        self.task.run.put(id, self.record(Life::Created(object.clone(), condition)));
    }

    fn record(&self, life: Life) -> Record {
        self.place.record(self.task.urn(), Body::Managed { provider: self.provider_id, life })
    }
}
