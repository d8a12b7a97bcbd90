//! Reads an object for a refresh, an import or a `get`.

use std::sync::Arc;

use plumb_core::{
    Map, Problem, Value,
    provider::{Failure, Lookup, Object, Observed},
};
use serde_json::Value as Json;

use super::{Session, failure};
use crate::object::{
    address::{Address, Kind},
    annotations::OWNER,
    inputs, outputs,
    takeover::{Import, Takeover},
};

impl Session<'_> {
    pub(super) async fn look_up(&self, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure> {
        let object = match lookup {
            Lookup::Recorded(recorded) => return self.refresh(recorded).await,
            Lookup::Get { id, .. } => self
                .by_id(id)
                .await?
                .map(|(address, live)| self.object(&address, &Arc::new(address.as_inputs()), live)),
            Lookup::Import(id) => match self.by_id(id).await? {
                Some((address, live)) => {
                    let mark = live["metadata"]["annotations"][OWNER].as_str();
                    if let Some(other) = mark.filter(|mark| *mark != self.owner) {
                        self.cx.warn(format!(
                            "{address} bears the mark of the stack `{other}`; if that still records it, \
                             run `plumb state delete` there, or either stack can delete it"
                        ));
                    }
                    let inputs =
                        Arc::new(inputs::of_live(&self.cx.urn().type_token(), live.clone())?);
                    let mut object = self.object(&address, &inputs, live);
                    Takeover { drifted: false, import: Import::Found }.note(&mut object.private);
                    Some(object)
                }
                None => None,
            },
        };
        Ok(object.map(Observed::from))
    }

    async fn refresh(&self, recorded: &Object) -> Result<Option<Observed>, Failure> {
        let Some(live) = self.read_own(recorded).await? else { return Ok(None) };
        let mut object = self.object(&Address::of(&recorded.inputs)?, &recorded.inputs, live);
        let drift = outputs::drift(&recorded.inputs, &recorded.outputs, &object.outputs);
        let mut takeover = Takeover::noted(&recorded.private);
        takeover.drifted |= !drift.is_empty();
        takeover.note(&mut object.private);
        Ok(Some(Observed {
            object,
            news: drift.clone(),
            drift: drift.into_iter().map(Into::into).collect(),
        }))
    }

    /// The id is `<namespace>/<name>`, or a name alone.
    async fn by_id(&self, id: &str) -> Result<Option<(Address, Json)>, Failure> {
        let kind = Kind::of_token(&self.cx.urn().type_token())?;
        let served = self.cluster.discovery.find(&kind).await;
        let Some(served) = served.map_err(|error| failure::of_discovery(&kind, &error))? else {
            return Ok(None);
        };
        let (namespace, name) = id.split_once('/').unwrap_or((self.default_namespace(), id));
        let metadata =
            [("name", name), ("namespace", namespace)].map(|(k, v)| (k.to_owned(), v.into()));
        inputs::check_names(&Map::from([("metadata".into(), Value::Object(metadata.into()))]))?;
        if name.is_empty() || namespace.is_empty() {
            return Err(Problem::new(format!("`{id}` is not the id of an object"))
                .hint("write it as `<namespace>/<name>`, or as a name alone")
                .into());
        }
        let address = Address {
            kind,
            namespace: served.namespaced.then(|| namespace.into()),
            name: name.into(),
        };
        Ok(self.read(&address).await?.map(|live| (address, live)))
    }
}
