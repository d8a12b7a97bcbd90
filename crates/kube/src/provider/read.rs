//! Reads an object for a refresh, an import or a `get`.

use std::sync::Arc;

use plumb_core::{
    Map, Problem, Value,
    event::Role,
    provider::{Failure, Lookup, Object, Observed},
};
use serde_json::Value as Json;

use super::{Session, basis::Goal, seen};
use crate::{
    cluster::Call,
    cluster::patience,
    object::{
        address::{Address, Kind},
        annotations::OWNER,
        inputs, naming, outputs,
    },
    ownership::{
        claim,
        managers::Managers,
        tenure::{Origin, Tenure},
    },
};

impl Session<'_> {
    pub(super) async fn look_up(&self, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure> {
        let object = match lookup {
            Lookup::Recorded(recorded) => return self.refresh(recorded).await,
            Lookup::Get { id, .. } => self
                .by_id(id)
                .await?
                .map(|(address, live)| self.object(&address, &Arc::new(address.as_inputs()), live)),
            Lookup::Import(_)
                if self.cx.urn().type_token().as_str().ends_with("Patch")
                    && !self.is_kind_served().await? =>
            {
                return Err(Problem::new("a Patch cannot be imported")
                    .hint("remove `import`: a Patch takes its fields by itself")
                    .into());
            }
            Lookup::Import(id) => match self.by_id(id).await? {
                Some((address, live)) => {
                    let mark = live["metadata"]["annotations"][OWNER].as_str();
                    if let Some(other) = mark.filter(|mark| *mark != self.owner) {
                        self.cx.warn(format!(
                            "{address} bears the mark of the stack `{other}`; if that still records it, \
                             run `plumb state delete` there, or either stack can delete it"
                        ));
                    }
                    Some(self.imported(&address, live)?)
                }
                None => None,
            },
        };
        Ok(object.map(Observed::from))
    }

    /// EKS's own objects are only ever borrowed.
    fn imported(&self, address: &Address, live: Json) -> Result<Object, Problem> {
        let origin =
            if claim::is_eks_own(&live, None) { Origin::Adopted } else { Origin::Imported };
        let former = Managers::of(&live)
            .all()
            .filter(|it| !it.is_on_duty())
            .map(|it| it.manager.clone())
            .collect();
        let inputs = Arc::new(inputs::of_live(&self.cx.urn().type_token(), live.clone())?);
        let mut object = self.object(address, &inputs, live);
        Tenure { origin, former, as_found: true, ..Tenure::default() }.note(&mut object.private);
        Ok(object)
    }

    async fn refresh(&self, recorded: &Object) -> Result<Option<Observed>, Failure> {
        let address = Address::of(&recorded.inputs)?;
        let Some(live) = self.look_at(recorded, &address, Call::Early).await? else {
            return Ok(self.if_finished(&address, recorded).await?.map(Observed::from));
        };
        let mut object = seen(recorded, live.clone())?;
        if self.cx.subject().role == Role::External {
            return Ok(Some(object.into()));
        }

        let mut tenure = Tenure::of(recorded)?;
        let mut news = outputs::news(&recorded.inputs, &recorded.outputs, &object.outputs);
        // An import's inputs are measured by, although they are no program's.
        let mut measured = recorded.clone();
        Tenure { as_found: false, set_back: false, ..tenure.clone() }.note(&mut measured.private);
        let write = self.draft(&measured, Goal::Recorded, live)?;
        let drift = write.report().drift();
        if drift.is_empty() || !tenure.set_back {
            news = drift.iter().map(|it| it.change.clone()).collect();
        }
        tenure.set_back = !drift.is_empty();
        tenure.note(&mut object.private);
        Ok(Some(Observed { object, news, drift }))
    }

    async fn is_kind_served(&self) -> Result<bool, Failure> {
        let kind = Kind::of_token(&self.cx.urn().type_token())?;
        self.is_served(&Address { kind, namespace: None, name: String::new() }).await
    }

    /// The id is `<namespace>/<name>`, or a name alone.
    async fn by_id(&self, id: &str) -> Result<Option<(Address, Json)>, Failure> {
        let kind = Kind::of_token(&self.cx.urn().type_token())?;
        let served = self.cluster.discovery.find(&kind).await;
        let Some(served) = served.map_err(|error| patience::of_discovery(&kind, &error))? else {
            return Ok(None);
        };
        let (namespace, name) = id.split_once('/').unwrap_or((self.default_namespace(), id));
        let metadata =
            [("name", name), ("namespace", namespace)].map(|(k, v)| (k.to_owned(), v.into()));
        naming::check_names(&Map::from([("metadata".into(), Value::Object(metadata.into()))]))?;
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
