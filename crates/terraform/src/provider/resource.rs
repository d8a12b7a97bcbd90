//! What all the steps of a resource share: its configuration, its state and its record.

use std::{borrow::Cow, sync::Arc};

use plumb_core::{
    Map, Problem, Value, carry_secrecy,
    diff::Change,
    provider::{Context, Failure, Object},
};

use super::Bridge;
use crate::{
    asset, changes, convert,
    datum::Datum,
    legacy,
    plugin::Session,
    proposal,
    record::{self, Standing, State, Stored},
    schema::Schema,
    settings,
};

pub(super) struct Resource<'a> {
    pub bridge: &'a Bridge,
    pub cx: &'a Context,
    pub schema: Arc<Schema>,
    pub fingerprint: &'a str,
}

impl<'a> Resource<'a> {
    /// A line to the provider whose warnings reach the user.
    pub(super) async fn session(&self) -> Result<Session<'a>, Problem> {
        self.bridge.session(&self.schema, Some(self.cx)).await
    }

    /// One for a call whose warnings the user has heard already, or that is plumb's own idea.
    pub(super) async fn quiet_session(&self) -> Result<Session<'a>, Problem> {
        self.bridge.session(&self.schema, None).await
    }

    /// The standing of a state that is as this run wants it. Ignoring less would end that.
    pub(super) fn settled(&self) -> Standing {
        let ignored = self.cx.ignored.iter().map(|it| format!(" {it}"));
        Standing::Settled(self.fingerprint.to_owned() + &ignored.collect::<String>())
    }

    pub(super) async fn config(&self, inputs: &Map) -> Result<Datum, Problem> {
        if asset::among(inputs).next().is_none() {
            return convert::config(&self.schema, inputs);
        }
        convert::config(&self.schema, &asset::as_paths(inputs, self.bridge.pool.assets().await?))
    }

    /// The recorded state of `object`, as the present schema has it.
    pub(super) async fn recall(&self, object: &Object) -> Result<(State, Standing), Failure> {
        let (stored, session) = (Stored::of(&self.schema, object)?, self.quiet_session().await?);
        self.check_account(&stored).await?;
        let value = match session.upgrade(stored.version, &stored.state).await {
            // Pulumi's records don't always say their version, and were rebuilt by this one.
            Err(Failure::Refused(_)) if record::is_pulumis(object) => {
                session.upgrade(self.schema.version, &stored.state).await?
            }
            upgraded => upgraded?,
        };
        Ok((State { value, private: stored.private() }, stored.standing))
    }

    /// `object`, whose state is `recalled`, as it is now. `None` if it is gone.
    pub(super) async fn reread(
        &self,
        object: &Object,
        recalled: &State,
    ) -> Result<Option<State>, Failure> {
        let mut found = self.session().await?.read(recalled).await?;
        if let Some(found) = found.as_mut().filter(|_| record::is_pulumis(object)) {
            proposal::forget_zeros(&self.schema.root, &recalled.value, &mut found.value);
        }
        Ok(found)
    }

    /// What the program sees of `state`. What is secret in one of `sources` is secret here too.
    pub(super) fn outputs(&self, state: &Datum, sources: &[&Map]) -> Map {
        let mut outputs = convert::outputs(&self.schema, state);
        legacy::add_outputs(self.schema.name, settings::sdk(&self.bridge.settings), &mut outputs);
        for source in sources {
            carry_secrecy(source, &mut outputs);
            if let Ok(Cow::Owned(modern)) = legacy::modernise(self.schema.name, source, true) {
                carry_secrecy(&modern, &mut outputs);
            }
        }
        let has_secret_tags = outputs.get("tags").is_some_and(Value::contains_secret)
            || settings::has_secret_tags(&self.bridge.settings);
        if let Some(all) = outputs.get_mut("tagsAll").filter(|_| has_secret_tags) {
            *all = std::mem::take(all).into_secret();
        }
        outputs
    }

    /// The changes from `old` to `new`, with all hidden that is secret in one of `sources`.
    pub(super) fn changes(&self, old: &Datum, new: &Datum, sources: &[&Map]) -> Vec<Change> {
        changes::between(&self.schema, old, new, |state| self.outputs(state, sources))
    }

    pub(super) fn object(&self, inputs: &Arc<Map>, state: &State, standing: Standing) -> Object {
        let home = settings::region(&self.bridge.settings).map(str::to_owned);
        self.object_from(home, inputs, state, standing)
    }

    fn object_from(
        &self,
        home: Option<String>,
        inputs: &Arc<Map>,
        state: &State,
        standing: Standing,
    ) -> Object {
        let mut stored = Stored::new(&self.schema, state, standing);
        stored.home = home;
        stored.account = self.known_account().filter(|_| stored.standing != Standing::Foreign);
        let mut outputs = self.outputs(&state.value, &[inputs]);
        outputs.extend(asset::only(inputs));
        stored.annotate(&mut outputs);
        Object {
            id: record::id(&self.schema, &state.value),
            identity: None,
            inputs: inputs.clone(),
            outputs: outputs.into(),
            private: stored.to_private(),
        }
    }

    /// As [`Self::object`], for one that has a record. A type with no id of its own keeps that's.
    pub(super) fn successor(
        &self,
        prior: &Object,
        inputs: &Arc<Map>,
        state: &State,
        standing: Standing,
    ) -> Object {
        let object = match Stored::of(&self.schema, prior) {
            Ok(old) if standing != self.settled() => {
                self.object_from(old.home, inputs, state, standing)
            }
            _ => self.object(inputs, state, standing),
        };
        if self.schema.field("id").is_some() {
            object
        } else {
            Object { id: prior.id.clone(), ..object }
        }
    }
}
