//! Finds what a creation that was cut short has made.
//!
//! An object with the intended name counts as that only on proof that the name was free: it was
//! drawn, or a look just before the creation found nothing. A memo keeps the result of that look.

use std::sync::Arc;

use plumb_core::{
    Map, Secret, Value,
    provider::{Failure, Object},
};

use super::Resource;
use crate::{
    datum::Datum,
    naming::Naming,
    record::{Standing, State},
    settings, traces,
};

/// Where the object of some inputs would be.
struct Address {
    id: String,
    /// The state that its creation plans.
    planned: Datum,
}

impl Resource<'_> {
    /// Notes whether the name that `inputs` choose is free, or will be once `leaving` is deleted.
    ///
    /// If it is taken, returns the id and the state of what has it.
    pub(super) async fn look_ahead(
        &self,
        inputs: &Map,
        leaving: Option<&State>,
    ) -> Option<(String, State)> {
        if self.cx.is_preview() || !traces::can_find(&self.schema) || self.is_drawn(inputs) {
            return None;
        }
        let look = async {
            let address = self.address(inputs).await.ok()??;
            let is_leaving = |it: &State| {
                leaving.is_some_and(|old| {
                    ["id", "arn"].iter().all(|key| old.value.get(key) == it.value.get(key))
                })
            };
            let found = self.find(&address).await.ok()?.filter(|it| !is_leaving(it));
            Some((address.id, found))
        };
        // A look that fails proves nothing, and the creation will say what is wrong.
        let (id, found) = look.await.unwrap_or_default();
        let free = if found.is_none() { &*id } else { "" };
        self.cx.memos().keep(&self.memo_key(), Secret::new(free.into()));
        Some((id, found?))
    }

    pub(super) async fn recover(&self, inputs: &Arc<Map>) -> Result<Option<Object>, Failure> {
        // Without credentials nothing can be said, and the intent stays.
        self.quiet_session().await?;
        let search = async {
            let Some(address) = self.address(inputs).await? else { return Ok(None) };
            Ok(Some((self.find(&address).await?, address)))
        };
        let (state, address) = match search.await {
            Ok(Some((Some(state), address))) => (state, address),
            Ok(Some((None, _))) => return Ok(None),
            Ok(None) => {
                self.advise(inputs, "plumb cannot look this type up by its inputs");
                return Ok(None);
            }
            // A refusal may last, as for a bucket of another account, and must not block the stack.
            Err(Failure::Refused(problem)) if !traces::is_unanswered(&problem) => {
                self.advise(
                    inputs,
                    &format!("looking for it fails ({})", problem.details.join(" ")),
                );
                return Ok(None);
            }
            Err(failure) => return Err(failure),
        };
        let memo = self.cx.memos().get(&self.memo_key());
        if self.is_drawn(inputs) || memo.is_some_and(|it| **it.text.expose() == address.id) {
            return Ok(Some(self.object(inputs, &state, Standing::Unread)));
        }
        self.advise(inputs, &format!("`{}` exists, but may have been there before", address.id));
        Ok(None)
    }

    fn is_drawn(&self, inputs: &Map) -> bool {
        Naming::of(&self.schema).is_some_and(|it| {
            it.is_unique(inputs)
                && traces::includes(&self.schema, it.attribute())
                && !self.ignores(&it)
        })
    }

    fn memo_key(&self) -> String {
        format!("terraform/free/{}", self.cx.urn().as_str())
    }

    async fn address(&self, inputs: &Map) -> Result<Option<Address>, Failure> {
        if !traces::can_find(&self.schema) {
            return Ok(None);
        }
        let (session, config) = (self.quiet_session().await?, self.config(inputs).await?);
        let planned = session.plan(&State::default(), &config).await?.state.value;
        let caller = match traces::needs_caller(&self.schema) {
            true => Some(self.bridge.caller(self.cx).await?),
            false => None,
        };
        Ok(traces::import_id(&self.schema, &planned, caller).map(|id| Address { id, planned }))
    }

    async fn find(&self, Address { id, planned }: &Address) -> Result<Option<State>, Failure> {
        let session = self.quiet_session().await?;
        // The resource may name another region than its provider does.
        let id = planned.get("region").text().map_or(id.clone(), |region| format!("{id}@{region}"));
        match session.import(&id).await? {
            // Some inputs are never read back, and only the plan has them.
            Some(stub) => session.read(&self.completed(stub, planned)).await,
            None => Ok(None),
        }
    }

    /// Tells the user what to look for in AWS.
    fn advise(&self, inputs: &Map, why: &str) {
        let own = inputs.get("region").and_then(Value::as_str);
        let region = own.or(settings::region(&self.bridge.settings));
        let place = region.map_or("the provider's region".into(), |it| format!("`{it}`"));
        self.cx.warn(format!(
            "an earlier run was cut short while it was creating this, and {why}. It now counts as \
             not created. Look in {place} for an `{}`{}. If that run has made one, delete it by \
             hand or take it over with the `import` option.",
            self.schema.name,
            traces::description(inputs),
        ));
    }
}
