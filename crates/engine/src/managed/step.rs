//! The steps that write one object, or keep it.

use plumb_core::{
    Map, Problem, Value,
    event::Op,
    hook::HookCall,
    lock,
    monitor::ResourceState,
    provider::{Applied, Desired, Known, Object, Target},
};
use plumb_state::{Body, Condition, Life, Record, RecordId};

use super::{Done, Resource};
use crate::{
    hooks, providers, secret_outputs,
    task::Stop,
    write::{self, Existing},
};

/// What a write starts from.
#[derive(Clone, Copy)]
pub(super) enum Start<'a> {
    /// No object.
    Nothing(Target<'a>),
    /// An object that is adopted. To hooks and timeouts, that is a creation.
    Found(&'a Object),
    /// A record, and its object as the intent is to hold it.
    Recorded(&'a Existing, &'a Object),
}

impl<'a> Start<'a> {
    fn prior(self) -> Option<&'a Existing> {
        match self {
            Self::Recorded(prior, _) => Some(prior),
            Self::Nothing(_) | Self::Found(_) => None,
        }
    }

    fn target(self) -> Target<'a> {
        match self {
            Self::Nothing(target) => target,
            Self::Found(object) | Self::Recorded(_, object) => Target::Existing(object),
        }
    }
}

impl Resource<'_> {
    /// Writes nothing, but waits again for an object that was never seen ready.
    pub(super) async fn keep(&self, prior: &Existing, object: Object) -> Done {
        let ready = prior.condition == Condition::Ready || self.task.run.is_preview();
        self.conclude(prior.found.id, Applied { object, ready }, true).await
    }

    /// `intent` is the private part that the provider wants to be durable before the write.
    pub(super) async fn update(
        &self,
        prior: &Existing,
        intent: Option<Map>,
        desired: &Desired,
    ) -> Done {
        let (_, settings) = providers::recorded(self.task.run, self.provider_id)?;
        if Known::new(desired).is_none() || settings.values().any(Value::contains_unknown) {
            // Once its inputs and its provider's are known, it may turn out to need replacing.
            self.task.run.may_destroy(prior.found.id);
        }
        let object = intent.map(|private| Object { private, ..prior.object.clone() });
        let start = Start::Recorded(prior, object.as_ref().unwrap_or(&prior.object));
        self.write(prior.found.id, start, desired).await
    }

    /// Creates or updates the object of record `id`, between its hooks. A preview only foresees it.
    pub(super) async fn write(&self, id: RecordId, start: Start<'_>, desired: &Desired) -> Done {
        let (task, bound, prior) = (self.task, &self.place.terms.hooks, start.prior());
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
            let life = match start {
                Start::Recorded(prior, object) => Life::Created(object.clone(), prior.condition),
                Start::Found(object) => {
                    let object = Object { inputs: desired.inputs.clone(), ..object.clone() };
                    Life::Created(object, Condition::Ready)
                }
                Start::Nothing(_) => Life::Creating(desired.clone()),
            };
            task.run.put(id, self.record(life));
            let foresee = || self.provider.preview(&task.cx, desired, start.target());
            (id, task.read(self.limit(prior.is_some()), foresee).await?)
        } else {
            let applied = hooks::retrying(task, &bound.on_error, call.clone(), |is_retry| {
                self.apply(id, start, desired, is_retry)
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
        start: Start<'_>,
        desired: &Desired,
        is_retry: bool,
    ) -> Result<Applied, Stop> {
        let task = self.task;
        let known = Known::new(desired).ok_or_else(|| {
            Problem::new("an input is still unknown").hint("set every input to a real value")
        })?;
        // An earlier try may have failed halfway, and left an object to go on from.
        let now = task.run.ledger().get(id).and_then(Existing::of);
        let halfway =
            now.as_ref().filter(|now| is_retry && now.condition == Condition::Interrupted);
        let start = halfway.map_or(start, |now| Start::Recorded(now, &now.object));
        let (prior, mut target) = (start.prior(), start.target());
        let mut intent = self.record(match target {
            Target::Existing(object) => Life::Created(object.clone(), Condition::Interrupted),
            Target::New | Target::Successor => {
                target = Target::New;
                Life::Creating(desired.clone())
            }
        });
        // Until the write is known to have happened, it may use what it used before.
        intent.dependencies.extend(prior.iter().flat_map(|it| &it.found.record.dependencies));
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
            let waited = self.task.wait(self.limit(update), ready, expired).await;
            if waited.is_err() {
                self.provider.give_up(&self.task.cx, &object).await;
            }
            object = waited?;
        }
        self.commit(id, &mut object, Condition::Ready);
        if self.provider.is_provisional(&object) && !self.task.run.is_preview() {
            lock(&self.task.run.provisional).push(id);
        }
        if self.provider.needs_review(&object) && !self.task.run.is_preview() {
            lock(&self.task.run.to_review).push(id);
        }
        Ok((id, ResourceState::new(Some(object.id), object.outputs)))
    }

    fn commit(&self, id: RecordId, object: &mut Object, condition: Condition) {
        secret_outputs::hide_outputs(&mut object.outputs, &self.place.terms);
        self.task.run.put(id, self.record(Life::Created(object.clone(), condition)));
    }

    fn record(&self, life: Life) -> Record {
        self.place.record(self.task.urn(), Body::Managed { provider: self.provider_id, life })
    }
}
