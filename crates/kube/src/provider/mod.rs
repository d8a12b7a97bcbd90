//! The provider's verbs, one to a file.

mod adopt;
mod apply;
mod basis;
mod cascade;
mod census;
pub(crate) mod check;
mod departure;
mod diagnose;
mod endpoints;
pub(crate) mod failure;
mod finished;
mod gate;
pub(crate) mod hooks;
mod listed;
mod lockout;
mod makers;
mod plan;
mod read;
pub(crate) mod release;
mod remove;
mod replicas;
mod review;
mod seat;
mod update;
mod wait;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use plumb_core::{
    Map, PathPattern, Problem, Provider, diff,
    monitor::{Goal, Invocation, ResourceState, Returned},
    provider::{
        Adoption, Applied, Assessment, Construction, Context, Desired, Failure, Hindsight, Known,
        Lookup, Object, Observed, Occasion, Parting, Phase, Plan, Prior, ProviderRef, Removal,
        Succession, Target,
    },
};
use serde_json::Value as Json;
use tokio::sync::{Mutex, OnceCell};

use self::{
    gate::{Route, Seating},
    seat::Seat,
};
use crate::{
    Policy,
    cluster::{Cluster, Clusters},
    object::{
        address::{Address, Kind},
        annotations, containment,
        live::is_terminating,
        notes, outputs, patch, phase, upholders,
    },
    render,
    settings::Settings,
    source::{self, Sources},
};

pub(crate) struct KubeProvider {
    resource: ProviderRef,
    settings: Settings,
    policy: Policy,
    clusters: Arc<Clusters>,
    sources: Arc<Sources>,
    seating: OnceCell<Result<Seating, Problem>>,
    /// For each place that was asked about, how its cluster is known to be deleted.
    proofs: Mutex<BTreeMap<String, Option<String>>>,
}

/// What a verb works with, once the cluster has answered.
struct Session<'a> {
    cx: &'a Context,
    cluster: Arc<Cluster>,
    seat: &'a Seat,
    settings: &'a Settings,
    policy: Policy,
    owner: &'a str,
}

impl KubeProvider {
    pub(crate) fn new(
        resource: ProviderRef,
        settings: Settings,
        policy: Policy,
        clusters: Arc<Clusters>,
        sources: Arc<Sources>,
    ) -> Self {
        let (seating, proofs) = Default::default();
        Self { resource, settings, policy, clusters, sources, seating, proofs }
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
        let (kind, mut object) = check::named(cx, inputs, prior)?;
        self.sources.mark_secrets(cx, &mut object);
        self.sources.learn_scope(&object);
        self.expect_cluster(cx).await?;
        if let Some(Object { inputs, identity, .. }) = prior
            && self.skips(cx).await?
        {
            return Ok(Desired { inputs: inputs.clone(), identity: identity.clone() });
        }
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
        let edits = || diff::between(&prior.object.inputs, &desired.inputs);
        Ok(match self.route(cx, prior.object).await? {
            Route::Here(session) => {
                let mut assessment = session.plan(desired, prior).await?;
                session.seat.keep_notes(&mut assessment.plan, prior.object);
                assessment
            }
            Route::Unknown => {
                let reason = "its cluster is not known yet; in a new one, it is created afresh";
                Assessment { reasons: vec![reason.into()], ..Plan::Update(edits()).into() }
            }
            _ if self.skips(cx).await? => Plan::Same.into(),
            Route::Skipped(problem) => return Err(problem.into()),
            Route::Gone(reason) => Assessment { reasons: vec![reason], ..Plan::Recreate.into() },
            Route::Left(site) => {
                let reason = format!("it moves from the cluster {site}");
                Plan::Replace { changes: edits(), reason, delete_first: false }.into()
            }
        })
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
        self.route(cx, object).await?.session()?.wait_ready(object).await
    }

    async fn recover(&self, cx: &Context, desired: &Desired) -> Result<Option<Object>, Failure> {
        match self.session_for_intent(cx, desired.identity.as_ref()).await? {
            Some(session) => session.recover(desired).await,
            None => Ok(None),
        }
    }

    async fn plan_removal(
        &self,
        cx: &Context,
        object: &Object,
        occasion: Occasion,
    ) -> Result<Parting, Failure> {
        match self.route(cx, object).await? {
            Route::Unknown => Ok(Parting::default()),
            Route::Gone(reason) => Ok(Parting { reasons: vec![reason], ..Parting::default() }),
            Route::Left(site) => {
                let reason = format!("it is left running in the cluster {site}");
                Ok(Parting { keeps: true, reasons: vec![reason], ..Parting::default() })
            }
            route => route.session()?.plan_removal(object, occasion).await,
        }
    }

    fn is_provisional(&self, object: &Object) -> bool {
        replicas::are_held(object)
    }

    async fn finalise(&self, cx: &Context, object: &Object) -> Result<Object, Failure> {
        match self.route(cx, object).await? {
            Route::Here(session) => session.settle_replicas(object).await,
            _ => Ok(object.clone()),
        }
    }

    fn needs_review(&self, object: &Object) -> bool {
        review::is_wanted(object)
    }

    async fn review(&self, cx: &Context, object: &Object, hindsight: Hindsight) {
        review::review(self, cx, object, hindsight).await;
    }

    async fn hand_back(&self, cx: &Context, object: &Object) -> Result<(), Failure> {
        match self.route(cx, object).await? {
            Route::Gone(_) | Route::Left(_) => Ok(()),
            route => route.session()?.hand_back(object).await,
        }
    }

    async fn remove(&self, cx: &Context, object: &Object) -> Result<Removal, Failure> {
        match self.route(cx, object).await? {
            Route::Gone(_) => Ok(Removal::Gone),
            route => route.session()?.remove(object).await,
        }
    }

    async fn wait_removed(&self, cx: &Context, object: &Object) -> Result<(), Problem> {
        self.route(cx, object).await?.session()?.wait_removed(object).await
    }

    async fn read(&self, cx: &Context, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure> {
        if let Lookup::Recorded(object) = lookup {
            return match self.route(cx, object).await? {
                Route::Gone(_) => Ok(None),
                Route::Left(_) | Route::Skipped(_) => Ok(Some(object.clone().into())),
                route => route.session()?.look_up(lookup).await,
            };
        }
        self.expect_cluster(cx).await?;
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
        Ok(render::is_requested(old) && self.clusters.rehearsal.is_none())
    }

    async fn succeed(&self, cx: &Context, old: &Map) -> Result<Succession, Failure> {
        match self.supersedes(old).await? {
            true => Ok(Succession::Replace),
            false => {
                // With no objects it needs no cluster, which may be out of this machine's reach.
                if !self.records(cx).0.is_empty() {
                    self.expect_cluster(cx).await?;
                }
                Ok(self.succession(cx, old).await?)
            }
        }
    }

    fn keeps_name(&self, object: &Object) -> bool {
        Kind::of(&object.inputs).is_ok_and(|kind| kind.is("apps", "StatefulSet"))
    }

    fn checked_path(&self, path: &PathPattern) -> Option<PathPattern> {
        check::checked_path(path)
    }

    fn contents<'a>(
        &self,
        outer: &Object,
        occasion: Occasion,
        others: &[&'a Object],
    ) -> Vec<&'a Object> {
        let mut contents = containment::contents(outer, others);
        // A Patch finds a successor by its name.
        if occasion == Occasion::Removal {
            contents.extend(others.iter().filter(|it| patch::is_of(it, outer)));
        }
        contents
    }

    fn phase(&self, inputs: &Map, _: Option<&Object>) -> Option<Phase> {
        phase::of(inputs)
    }

    fn upholders(&self, staying: &[&Map], others: &[&Map]) -> Vec<usize> {
        upholders::of(staying, others)
    }

    fn has_controllers(&self) -> bool {
        true
    }

    async fn invoke(&self, cx: &Context, invocation: &Invocation) -> Result<Returned, Failure> {
        source::invoke(self, cx, invocation).await
    }

    async fn construct(
        &self,
        cx: &Context,
        goal: &Goal,
        _: &BTreeMap<String, ProviderRef>,
    ) -> Result<Construction, Failure> {
        source::construct(self, cx, goal).await
    }

    fn timeout(&self, inputs: &Map) -> Duration {
        annotations::timeout(inputs)
    }
}

impl Session<'_> {
    fn default_namespace(&self) -> &str {
        &self.seat.namespace
    }

    /// The object at `address`, at whichever version its kind is served.
    async fn read(&self, address: &Address) -> Result<Option<Json>, Failure> {
        self.cluster.read(address).await.map_err(|error| self.read_failure(address, &error))
    }

    /// The live object, unless it is gone or another one has taken its name.
    async fn read_own(&self, object: &Object) -> Result<Option<Json>, Failure> {
        self.read_as(object, &Address::of(&object.inputs)?).await
    }

    /// As [`Self::read_own`], at the version in `address`.
    async fn read_as(&self, object: &Object, address: &Address) -> Result<Option<Json>, Failure> {
        let uid = uid(object)?;
        Ok(self.read(address).await?.filter(|live| live["metadata"]["uid"] == uid))
    }

    /// The record of a live object that has these inputs.
    fn object(&self, address: &Address, inputs: &Arc<Map>, live: Json) -> Object {
        let mut object = Object {
            id: address.id(),
            identity: Some(self.seat.identity(address)),
            inputs: inputs.clone(),
            private: Map::from([(notes::UID.to_owned(), live["metadata"]["uid"].clone().into())]),
            outputs: Arc::new(outputs::of_live(&address.kind, live, inputs)),
        };
        self.seat.stamp(&mut object);
        object
    }
}

/// A record with the outputs of a later look.
fn seen(object: &Object, live: Json) -> Result<Object, Problem> {
    let outputs = outputs::of_live(&Kind::of(&object.inputs)?, live, &object.inputs);
    Ok(Object { outputs: Arc::new(outputs), ..object.clone() })
}

/// The proof that a live object is the recorded one.
fn uid(object: &Object) -> Result<&str, Problem> {
    notes::uid(object)
        .ok_or_else(|| Problem::new(format!("the record of `{}` has no UID", object.id)))
}
