//! The provider's verbs, one to a file.

mod adopt;
mod apply;
mod cascade;
mod census;
pub(crate) mod check;
mod failure;
pub(crate) mod invoke;
mod plan;
mod read;
mod remove;
mod wait;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use plumb_core::{
    Map, PathPattern, Problem, Provider, diff,
    monitor::{Invocation, ResourceState, Returned},
    provider::{
        Adoption, Applied, Assessment, Context, Desired, Failure, Known, Lookup, Object, Observed,
        Occasion, Parting, Plan, Prior, Removal, Target,
    },
};
use serde_json::Value as Json;

use crate::{
    Policy,
    cluster::{Cluster, Clusters},
    object::{address::Address, annotations, containment, outputs, text_at},
    render,
    settings::Settings,
};

/// The key of the object's UID in a record's private part.
const UID: &str = "uid";

pub(crate) struct KubeProvider {
    settings: Settings,
    policy: Policy,
    clusters: Arc<Clusters>,
}

/// What a verb works with, once the cluster has answered.
struct Session<'a> {
    cx: &'a Context,
    cluster: Arc<Cluster>,
    settings: &'a Settings,
    policy: Policy,
    owner: &'a str,
}

impl KubeProvider {
    pub(crate) fn new(settings: Settings, policy: Policy, clusters: Arc<Clusters>) -> Self {
        Self { settings, policy, clusters }
    }

    /// `None` in a preview in which the provider's settings are not known yet.
    async fn cluster(&self) -> Result<Option<Arc<Cluster>>, Problem> {
        match &self.settings.access {
            Some(access) => self.clusters.reach(access).await.map(Some),
            None => Ok(None),
        }
    }

    async fn session_if_known<'a>(
        &'a self,
        cx: &'a Context,
    ) -> Result<Option<Session<'a>>, Problem> {
        let (settings, policy, owner) = (&self.settings, self.policy, &*self.clusters.owner);
        Ok(self.cluster().await?.map(|cluster| Session { cx, cluster, settings, policy, owner }))
    }

    async fn session<'a>(&'a self, cx: &'a Context) -> Result<Session<'a>, Problem> {
        let session = self.session_if_known(cx).await?;
        session.ok_or_else(|| Problem::new("the provider's settings are not known yet"))
    }
}

#[async_trait]
impl Provider for KubeProvider {
    async fn check(
        &self,
        cx: &Context,
        inputs: &Map,
        prior: Option<&Object>,
    ) -> Result<Desired, Failure> {
        let (kind, object) = check::named(cx, inputs, prior)?;
        match self.session_if_known(cx).await? {
            Some(session) => session.place(&kind, object, prior).await,
            None => Ok(check::unplaced(object, prior)),
        }
    }

    async fn plan(
        &self,
        cx: &Context,
        desired: &Desired,
        prior: Prior<'_>,
    ) -> Result<Assessment, Failure> {
        match self.session_if_known(cx).await? {
            Some(session) => session.plan(desired, prior).await.map(Into::into),
            None => Ok(Plan::Update(diff::between(&prior.object.inputs, &desired.inputs)).into()),
        }
    }

    async fn adopt(&self, cx: &Context, desired: &Desired) -> Result<Option<Adoption>, Failure> {
        match self.session_if_known(cx).await? {
            Some(session) => session.adopt(desired).await,
            None => Ok(None),
        }
    }

    async fn preview(
        &self,
        cx: &Context,
        desired: &Desired,
        target: Target<'_>,
    ) -> Result<ResourceState, Failure> {
        let dry_run = match (self.session_if_known(cx).await?, Known::new(desired)) {
            (Some(session), Some(known)) => session.rehearse(known, target).await?,
            _ => None,
        };
        Ok(apply::foresee(desired, target, dry_run)?)
    }

    async fn apply(
        &self,
        cx: &Context,
        desired: Known<'_>,
        target: Target<'_>,
    ) -> Result<Applied, Failure> {
        self.session(cx).await?.apply(desired, target).await
    }

    async fn wait(&self, cx: &Context, object: &Object) -> Result<Object, Problem> {
        self.session(cx).await?.wait_ready(object).await
    }

    async fn recover(&self, cx: &Context, desired: &Desired) -> Result<Option<Object>, Failure> {
        self.session(cx).await?.recover(desired).await
    }

    async fn plan_removal(
        &self,
        cx: &Context,
        object: &Object,
        occasion: Occasion,
    ) -> Result<Parting, Failure> {
        match self.session_if_known(cx).await? {
            Some(session) => session.plan_removal(object, occasion).await,
            None => Ok(Parting::default()),
        }
    }

    async fn remove(&self, cx: &Context, object: &Object) -> Result<Removal, Failure> {
        self.session(cx).await?.remove(object).await
    }

    async fn wait_removed(&self, cx: &Context, object: &Object) -> Result<(), Problem> {
        self.session(cx).await?.wait_removed(object).await
    }

    async fn read(&self, cx: &Context, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure> {
        match (self.session_if_known(cx).await?, lookup) {
            (None, Lookup::Get { id, .. }) => {
                // Outputs that are missing from a preview are unknown.
                let (inputs, outputs, private) = Default::default();
                let object = Object { id: id.into(), identity: None, inputs, outputs, private };
                Ok(Some(object.into()))
            }
            _ => self.session(cx).await?.look_up(lookup).await,
        }
    }

    async fn supersedes(&self, old: &Map) -> Result<bool, Problem> {
        Ok(render::is_requested(old) && !self.settings.rehearsal)
    }

    fn checked_path(&self, path: &PathPattern) -> Option<PathPattern> {
        check::checked_path(path)
    }

    fn contents<'a>(&self, outer: &Object, others: &[&'a Object]) -> Vec<&'a Object> {
        containment::contents(outer, others)
    }

    async fn invoke(&self, invocation: &Invocation) -> Result<Returned, Problem> {
        invoke::invoke(invocation, &self.clusters.events, |kind| self.is_namespaced(kind)).await
    }

    fn timeout(&self, inputs: &Map) -> Duration {
        annotations::timeout(inputs)
    }
}

impl Session<'_> {
    fn default_namespace(&self) -> &str {
        self.settings.namespace.as_ref().unwrap_or(&self.cluster.namespace)
    }

    /// The object at `address`, at whichever version its kind is served.
    async fn read(&self, address: &Address) -> Result<Option<Json>, Failure> {
        let read = async {
            match self.cluster.discovery.any_collection(address).await? {
                Some(collection) => self.cluster.api.get(&collection, &address.name).await,
                None => Ok(None),
            }
        };
        read.await.map_err(|error| self.read_failure(address, &error))
    }

    /// The live object, unless it is gone or another one has taken its name.
    async fn read_own(&self, object: &Object) -> Result<Option<Json>, Failure> {
        self.cluster.check_holds(object.identity.as_ref())?;
        let (address, uid) = (Address::of(&object.inputs)?, uid(object)?);
        Ok(self.read(&address).await?.filter(|live| live["metadata"]["uid"] == uid))
    }

    /// The record of a live object that has these inputs.
    fn object(&self, address: &Address, inputs: &Arc<Map>, live: Json) -> Object {
        Object {
            id: address.id(),
            identity: Some(self.cluster.identity(address)),
            inputs: inputs.clone(),
            private: Map::from([(UID.to_owned(), live["metadata"]["uid"].clone().into())]),
            outputs: Arc::new(outputs::of_live(&address.kind, live, inputs)),
        }
    }
}

/// The proof that a live object is the recorded one.
fn uid(object: &Object) -> Result<&str, Problem> {
    text_at(&object.private, &[UID])
        .ok_or_else(|| Problem::new(format!("the record of `{}` has no UID", object.id)))
}

fn is_terminating(live: &Json) -> bool {
    live["metadata"]["deletionTimestamp"].is_string()
}
