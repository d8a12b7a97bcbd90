//! Refreshes, imports and looks up objects.

use std::sync::Arc;

use plumb_core::{
    Map,
    diff::{Change, Drift},
    provider::{Failure, Object, Observed},
};

use super::Resource;
use crate::{
    changes, convert,
    datum::Datum,
    record::{self, Standing, State},
};

impl Resource<'_> {
    pub(super) async fn refresh(&self, object: &Object) -> Result<Option<Observed>, Failure> {
        let (old, standing) = self.recall(object).await?;
        let Some(new) = self.reread(object, &old).await? else { return Ok(None) };
        let sources = [&*object.inputs, &object.outputs];
        let mut news = self.changes(&old.value, &new.value, &sources);
        if record::is_pulumis(object) {
            // Pulumi's plugin has recorded nothing for what its version did not have.
            news.retain(|it| it.old.is_some());
        }
        let (drift, standing) = match standing {
            Standing::Settled(_) if news.is_empty() => (Vec::new(), standing),
            Standing::Settled(_) | Standing::Unplanned => {
                (self.drift(object, &new).await?, Standing::Unplanned)
            }
            Standing::Unread if record::is_pulumis(object) => (news.clone(), Standing::Unplanned),
            Standing::Unread | Standing::Halfway | Standing::Foreign => (news.clone(), standing),
        };
        let object = self.successor(object, &object.inputs, &new, standing);
        Ok(Some(Observed { object, news, drift: drift.into_iter().map(Drift::from).collect() }))
    }

    /// How `state` departs from the recorded inputs: the reverse of what an update would change.
    async fn drift(&self, object: &Object, state: &State) -> Result<Vec<Change>, Failure> {
        let draft = match self.draft(&object.inputs, object, state.clone()).await {
            // The inputs of an imported object were never validated, and need not be valid.
            Err(Failure::Refused(_)) => return Ok(Vec::new()),
            draft => draft?,
        };
        let sources = [&*object.inputs, &object.outputs];
        let changes = self.changes(&draft.prior.value, &draft.planned.value, &sources);
        let reversed = |Change { path, old, new }| Change { path, old: new, new: old };
        Ok(changes::asked(changes, &object.inputs).into_iter().map(reversed).collect())
    }

    pub(super) async fn import(&self, id: &str) -> Result<Option<Object>, Failure> {
        let session = self.session().await?;
        self.account().await?;
        let Some(stub) = session.import(id).await? else { return Ok(None) };
        let Some(state) = session.read(&stub).await? else { return Ok(None) };
        let inputs = Arc::new(convert::declaration(&self.schema, &state.value));
        Ok(Some(self.object(&inputs, &state, Standing::Unplanned)))
    }

    pub(super) async fn get(&self, id: &str, properties: &Map) -> Result<Option<Object>, Failure> {
        let inputs = Arc::new(properties.clone());
        let mut given = self.config(properties).await?;
        if !self.bridge.is_known() || !given.is_known() {
            let outputs = self.outputs(&Datum::Unknown, &[]).into();
            let (id, private) = (id.to_owned(), Map::new());
            return Ok(Some(Object { id, identity: None, inputs, outputs, private }));
        }
        let session = self.session().await?;
        let stub = match session.import(id).await {
            Ok(Some(stub)) => self.completed(stub, &given),
            Ok(None) => return Ok(None),
            // Some types can't be imported, or only by something other than their id.
            Err(Failure::Refused(problem)) => {
                given.set("id", id.into());
                let found = session.read(&State { value: given, private: Vec::new() }).await;
                let state = found.ok().flatten().ok_or(problem)?;
                return Ok(Some(self.object(&inputs, &state, Standing::Foreign)));
            }
            Err(failure) => return Err(failure),
        };
        Ok(session.read(&stub).await?.map(|state| self.object(&inputs, &state, Standing::Foreign)))
    }

    /// `stub`, with all that is `known` of its object but its id.
    pub(super) fn completed(&self, mut stub: State, known: &Datum) -> State {
        for field in self.schema.root.fields().iter().filter(|it| it.name != "id") {
            let value = Datum::from(known.get(&field.name).to_json());
            if !value.is_empty() {
                stub.value.set(&field.name, value);
            }
        }
        stub
    }
}
