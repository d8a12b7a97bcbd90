//! Creates, updates and deletes, and says what a failure has left behind.

use std::{sync::Arc, time::Duration};

use plumb_core::{
    Map, Problem,
    provider::{Failure, Object},
};

use super::{
    Resource,
    plan::{Draft, cannot_change},
};
use crate::{
    asset,
    datum::Datum,
    record::{Standing, State},
    timeouts, traces,
};

impl Resource<'_> {
    pub(super) async fn create(&self, inputs: &Arc<Map>) -> Result<Object, Failure> {
        let prepare = async {
            let (session, config) = (self.session().await?, self.config(inputs).await?);
            self.account().await?;
            let limited = self.limited(&config, "create", self.cx.timeouts.create);
            self.write_assets(inputs).await?;
            let planned = session.plan(&State::default(), &limited).await?.state;
            Ok((session, config, limited, planned))
        };
        let (session, config, limited, planned) = prepare.await.map_err(unwritten)?;
        let (mut state, outcome) =
            session.apply(&Datum::Null, planned, &limited, "cannot create it").await?;
        state.value.set(timeouts::BLOCK, config.get(timeouts::BLOCK).clone());
        match (outcome, state.value.is_null()) {
            (Ok(()), false) => Ok(self.object(inputs, &state, self.settled())),
            (Ok(()), true) => {
                Err(Failure::Unsure(Problem::new("it was gone as soon as it had been created")))
            }
            (Err(problem), false) => {
                let object = self.object(inputs, &state, Standing::Halfway);
                let problem =
                    problem.detail("It exists and is recorded. The next `up` replaces it.");
                Err(Failure::Partial(object.into(), problem))
            }
            (Err(problem), true) if traces::is_unanswered(&problem) => {
                Err(Failure::Unsure(problem))
            }
            (Err(problem), true) => Err(Failure::Refused(problem)),
        }
    }

    pub(super) async fn update(&self, inputs: &Arc<Map>, old: &Object) -> Result<Object, Failure> {
        let prepare = async {
            let (session, state) = (self.session().await?, self.current(old).await?);
            let mut draft = self.draft(inputs, old, state).await?;
            if !draft.fixed.is_empty() {
                return Err(Problem::new(cannot_change(&draft.fixed))
                    .hint("run `plumb up --refresh`, and review the new plan")
                    .into());
            }
            let limited = self.limited(&draft.config, "update", self.cx.timeouts.update);
            if limited != draft.config {
                draft.planned = session.plan(&draft.prior, &limited).await?.state;
            }
            self.write_assets(inputs).await?;
            Ok((session, draft, limited))
        };
        let (session, draft, limited) = prepare.await.map_err(unwritten)?;
        let Draft { prior, config, planned, .. } = draft;
        if self.schema.root.same(&prior.value, &planned.value) {
            return Ok(self.successor(old, inputs, &prior, self.settled()));
        }
        let (mut state, outcome) =
            session.apply(&prior.value, planned, &limited, "cannot update it").await?;
        state.value.set(timeouts::BLOCK, config.get(timeouts::BLOCK).clone());
        match outcome {
            Ok(()) if state.value.is_null() => {
                Err(halfway(old, Problem::new("it was gone as soon as it had been updated")))
            }
            Ok(()) => Ok(self.successor(old, inputs, &state, self.settled())),
            // The state of a failed update often holds values that were only planned.
            Err(problem) => Err(halfway(old, problem)),
        }
    }

    pub(super) async fn delete(&self, object: &Object) -> Result<(), Failure> {
        let (mut state, _) = self.recall(object).await.map_err(unwritten)?;
        if let Some(limit) = self.cx.timeouts.delete
            && !timeouts::set_for_deletion(&self.schema, &mut state, limit)
        {
            self.warn_of_limit("delete");
        }
        let (session, nothing) = (self.session().await?, State { value: Datum::Null, ..state });
        let (_, outcome) =
            session.apply(&state.value, nothing, &Datum::Null, "cannot delete it").await?;
        outcome.map_err(|problem| halfway(object, problem))
    }

    /// `config` with a limit from `customTimeouts`. No state keeps that, as it is no change.
    fn limited(&self, config: &Datum, step: &str, limit: Option<Duration>) -> Datum {
        let mut config = config.clone();
        if limit.is_some_and(|limit| !timeouts::set(&self.schema, &mut config, step, limit)) {
            self.warn_of_limit(step);
        }
        config
    }

    fn warn_of_limit(&self, step: &str) {
        self.cx.warn(format!("`customTimeouts.{step}` has no effect: this type has no such limit"));
    }

    async fn write_assets(&self, inputs: &Map) -> Result<(), Problem> {
        let pool = &self.bridge.pool;
        for (_, asset) in asset::among(inputs) {
            asset::write(asset, &pool.setup.root, pool.assets().await?).await?;
        }
        Ok(())
    }
}

/// Before the write, even a crash has changed nothing.
fn unwritten(failure: Failure) -> Failure {
    Failure::Refused(failure.into_problem())
}

/// A write may be many requests, so after a failure the next plan reads the object first.
fn halfway(object: &Object, problem: Problem) -> Failure {
    Failure::Partial(object.clone().into(), problem)
}
