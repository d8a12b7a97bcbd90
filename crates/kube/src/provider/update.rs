//! Writes to an object that exists, for real or as a dry run.

use plumb_core::{
    Problem,
    provider::{Failure, Object},
};
use serde_json::{Value as Json, json};

use super::{
    Session,
    basis::{Goal, Write},
    failure,
};
use crate::{
    cluster::{Answer, ApiError, Apply, Class},
    object::body::Precondition,
    ownership::{
        draft::Release,
        managers::Managers,
        tenure::{Origin, Tenure},
    },
};

/// How often a request is made anew from a fresh read, before the engine is asked to back off.
const TRIES: usize = 6;

/// What a plan leaves for the write or the preview that follows it.
pub(super) struct Rehearsal {
    pub(super) write: Write,
    pub(super) dry_run: Option<Answer>,
}

impl Session<'_> {
    /// The server's dry run of `write`, which is drafted anew if the object has moved on meanwhile.
    pub(super) async fn dry_run(
        &self,
        object: &Object,
        goal: Goal<'_>,
        write: &mut Write,
    ) -> Result<Result<Answer, ApiError>, Failure> {
        let version = |object: &Json| object["metadata"]["resourceVersion"].clone();
        for tries_left in (0..TRIES).rev() {
            let options = Apply { manager: &write.manager, force: true, dry_run: true };
            let precondition = Precondition::Same(&write.live);
            match self.send(&write.address, write.draft.body.clone(), precondition, options).await?
            {
                Ok(answer) if tries_left > 0 && version(&answer.body) != version(&write.live) => {}
                Err(error) if error.class() == Class::Stale => {}
                answer => return Ok(answer),
            }
            *write = self.draft(object, goal, self.reread(object, write).await?)?;
        }
        Err(busy(write))
    }

    /// Makes the write that was planned, or an equal one if the object has moved on since.
    pub(super) async fn update(
        &self,
        object: &Object,
        goal: Goal<'_>,
        mut write: Write,
    ) -> Result<Object, Failure> {
        let mut before_handover = None;
        for attempt in 0..TRIES {
            let Write { address, live, draft, manager, .. } = &write;
            let result = if let Some(managers) = &draft.handover {
                before_handover.get_or_insert_with(|| Managers::of(live));
                self.set_managers(&write, live, managers).await?.map(|_| None)
            } else {
                let force = draft.is_exact || attempt > 0;
                let precondition =
                    if force { Precondition::Unchanged(live) } else { Precondition::Same(live) };
                let options = Apply { manager, force, dry_run: false };
                self.send(address, draft.body.clone(), precondition, options).await?.map(Some)
            };
            match result {
                Ok(Some(answer)) => {
                    let mut live = self.heed(answer);
                    if let Some(release) = &draft.release {
                        // The apply has happened, whatever becomes of this.
                        let released = self.release(object, &write, release, live).await;
                        live =
                            released.map_err(|failure| Failure::Unsure(failure.into_problem()))?;
                    }
                    return Ok(self.written(&write, live));
                }
                Ok(None) => {}
                Err(error) if matches!(error.class(), Class::Stale | Class::Contested) => {}
                Err(error) => return Err(self.refused(&write, before_handover, &error).await),
            }
            write = self.redraft(object, goal, self.reread(object, &write).await?)?;
        }
        Err(busy(&write))
    }

    /// A draft that no plan has seen. It may displace only what the record has a copy of.
    pub(super) fn redraft(
        &self,
        object: &Object,
        goal: Goal<'_>,
        live: Json,
    ) -> Result<Write, Failure> {
        let (write, recorded) = (self.draft(object, goal, live)?, Tenure::of(object)?);
        let Tenure { originals, shares, .. } = &write.draft.intent;
        match self.refusal(&write) {
            Some(problem) => Err(Failure::Outdated(problem)),
            None if (originals, shares) != (&recorded.originals, &recorded.shares) => {
                Err(changed(&write))
            }
            None => Ok(write),
        }
    }

    async fn refused(
        &self,
        write: &Write,
        before_handover: Option<Managers>,
        error: &ApiError,
    ) -> Failure {
        let failure = self.failure("update", &write.address, error);
        match before_handover {
            Some(managers) if write.draft.intent.origin == Origin::Adopted => {
                // The refusal is the news. If this fails too, the next update removes those fields.
                let _ = self.set_managers(write, &write.live, &managers).await;
                failure
            }
            // Only now can a dry run tell that removing those fields takes a new object.
            Some(_) if error.class() == Class::Immutable => {
                Failure::Outdated(failure.into_problem())
            }
            _ => failure,
        }
    }

    /// Passes on the fields that are not to stay ours. No value changes.
    pub(super) async fn release(
        &self,
        object: &Object,
        write: &Write,
        release: &Release,
        mut live: Json,
    ) -> Result<Json, Failure> {
        for _ in 0..TRIES {
            let Some(managers) = release.managers(&live, &write.manager) else { return Ok(live) };
            live = match self.set_managers(write, &live, &managers).await? {
                Ok(live) => return Ok(live),
                Err(error) if error.class() == Class::Stale => self.reread(object, write).await?,
                Err(error) => return Err(self.failure("update", &write.address, &error)),
            };
        }
        Err(busy(write))
    }

    async fn set_managers(
        &self,
        write: &Write,
        live: &Json,
        managers: &Managers,
    ) -> Result<Result<Json, ApiError>, Failure> {
        let mut patch = json!({"metadata": {"managedFields": managers.to_json()}});
        Precondition::Unchanged(live).add_to(&mut patch);
        let collection = self.collection(&write.address).await?;
        Ok(self.cluster.api.merge(&collection, &write.address.name, &patch).await)
    }

    async fn reread(&self, object: &Object, write: &Write) -> Result<Json, Failure> {
        self.read_as(object, &write.address).await?.ok_or_else(|| changed(write))
    }
}

fn changed(Write { address, .. }: &Write) -> Failure {
    let problem = Problem::new(format!("somebody changed or deleted {address} during the run"));
    Failure::Outdated(problem.detail("It was left as it is.").hint("run the command again"))
}

fn busy(write: &Write) -> Failure {
    failure::keeps_changing(changed(write).into_problem())
}
