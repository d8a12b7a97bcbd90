//! The provider of `helm.v3.Release`.
//!
//! `apply` and `remove` only prepare. helm runs in the wait that follows, where it holds no work
//! slot, shows what it waits for, and ends as soon as the run does.

mod check;
mod deploy;
mod draft;
mod ground;
mod history;
mod plan;
mod progress;
mod read;
mod relay;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use plumb_core::{
    Map, Problem, Provider, diff,
    monitor::{Invocation, ResourceState, Returned},
    provider::{
        Adoption, Applied, Assessment, Context, Desired, Failure, Identity, Known, Lookup, Object,
        Observed, Occasion, Parting, Phase, Plan, Prior, Removal, Target,
    },
};

use super::{KubeProvider, Session, gate::Route, seat::place_of};
use crate::{
    families::Family,
    release::{
        self, Name,
        footprint::Footprint,
        is_release, options,
        record::{self, Note},
    },
    source::Sources,
};

/// Where a release is out of reach, the objects' provider says what becomes of its record.
struct Releases(Arc<KubeProvider>);

pub(crate) fn family(objects: Arc<KubeProvider>) -> Family {
    Family { token: release::TYPE, has: is_release, provider: Box::new(Releases(objects)) }
}

/// One release, in a cluster that has answered.
struct Release<'a> {
    session: Session<'a>,
    sources: &'a Sources,
    name: Name,
}

impl Releases {
    fn at<'a>(&'a self, session: Session<'a>, inputs: &Map) -> Result<Release<'a>, Problem> {
        Ok(Release { session, sources: &self.0.sources, name: Name::known(inputs)? })
    }

    async fn recorded<'a>(
        &'a self,
        cx: &'a Context,
        object: &Object,
    ) -> Result<Release<'a>, Problem> {
        self.at(self.0.route(cx, object).await?.session()?, &object.inputs)
    }

    /// `None` in a preview that does not know which release is meant.
    async fn named<'a>(
        &'a self,
        cx: &'a Context,
        desired: &Desired,
    ) -> Result<Option<Release<'a>>, Problem> {
        let session = self.0.session_if_known(cx).await?.filter(|_| desired.identity.is_some());
        session.map(|session| self.at(session, &desired.inputs)).transpose()
    }
}

#[async_trait]
impl Provider for Releases {
    async fn check(
        &self,
        cx: &Context,
        inputs: &Map,
        prior: Option<&Object>,
    ) -> Result<Desired, Failure> {
        check::check(&self.0, cx, inputs, prior).await
    }

    async fn plan(
        &self,
        cx: &Context,
        desired: &Desired,
        prior: Prior<'_>,
    ) -> Result<Assessment, Failure> {
        let Route::Here(session) = self.0.route(cx, prior.object).await? else {
            return self.0.plan(cx, desired, prior).await;
        };
        let (seat, old) = (session.seat, &prior.object.inputs);
        let (release, edits) = (self.at(session, old)?, diff::between(old, &desired.inputs));
        let successor = self.named(cx, desired).await?.filter(|it| it.name != release.name);
        let mut assessment = match (successor, Known::new(desired)) {
            (Some(successor), _) => release.plan_move(&successor, desired, edits).await?.into(),
            (None, Some(_)) => release.plan(desired, prior).await?,
            (None, None) => Plan::Update(edits).into(),
        };
        seat.keep_notes(&mut assessment.plan, prior.object);
        Ok(assessment)
    }

    async fn adopt(&self, cx: &Context, desired: &Desired) -> Result<Option<Adoption>, Failure> {
        if let Some(release) = self.named(cx, desired).await? {
            release.vacancy(&desired.inputs).await?;
        }
        Ok(None)
    }

    async fn preview(
        &self,
        cx: &Context,
        desired: &Desired,
        target: Target<'_>,
    ) -> Result<ResourceState, Failure> {
        let found = match self.named(cx, desired).await?.zip(Known::new(desired)) {
            Some((release, _)) => release.foresee(desired, target).await?,
            None => record::findings([]),
        };
        let id = if let Target::Existing(object) = target { Some(object.id.clone()) } else { None };
        Ok(ResourceState::new(id, record::outputs(&desired.inputs, found)))
    }

    async fn apply(
        &self,
        cx: &Context,
        desired: Known<'_>,
        target: Target<'_>,
    ) -> Result<Applied, Failure> {
        let release = self.at(self.0.session(cx).await?, &desired.get().inputs)?;
        Ok(Applied { object: release.prepare(desired.get(), target).await?, ready: false })
    }

    async fn wait(&self, cx: &Context, object: &Object) -> Result<Object, Problem> {
        self.recorded(cx, object).await?.deploy(object).await
    }

    async fn give_up(&self, cx: &Context, object: &Object) {
        if let Ok(release) = self.recorded(cx, object).await {
            release.give_up(object).await;
        }
    }

    async fn recover(&self, cx: &Context, desired: &Desired) -> Result<Option<Object>, Failure> {
        match self.0.session_for_intent(cx, desired.identity.as_ref()).await? {
            Some(session) => self.at(session, &desired.inputs)?.recover(desired).await,
            None => Ok(None),
        }
    }

    async fn plan_removal(
        &self,
        cx: &Context,
        object: &Object,
        occasion: Occasion,
    ) -> Result<Parting, Failure> {
        match self.0.route(cx, object).await? {
            Route::Here(session) => self.at(session, &object.inputs)?.plan_removal(object).await,
            _ => self.0.plan_removal(cx, object, occasion).await,
        }
    }

    async fn remove(&self, cx: &Context, object: &Object) -> Result<Removal, Failure> {
        match self.0.route(cx, object).await? {
            Route::Here(session) => self.at(session, &object.inputs)?.prepare_removal(object).await,
            _ => self.0.remove(cx, object).await,
        }
    }

    async fn wait_removed(&self, cx: &Context, object: &Object) -> Result<(), Problem> {
        self.recorded(cx, object).await?.uninstall().await
    }

    async fn read(&self, cx: &Context, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure> {
        let id = match lookup {
            Lookup::Import(id) | Lookup::Get { id, .. } => id,
            Lookup::Recorded(object) => {
                return match self.0.route(cx, object).await? {
                    Route::Here(session) => self.at(session, &object.inputs)?.refresh(object).await,
                    _ => self.0.read(cx, lookup).await,
                };
            }
        };
        self.0.expect_cluster(cx).await?;
        let Some(session) = self.0.session_if_known(cx).await? else {
            return self.0.read(cx, lookup).await;
        };
        let name = Name::from_id(id, session.default_namespace())?;
        Ok(Release { session, sources: &self.0.sources, name }.find().await?.map(Into::into))
    }

    fn contents<'a>(&self, outer: &Object, _: Occasion, others: &[&'a Object]) -> Vec<&'a Object> {
        let mut around = None;
        let is_inside = |inner: &&Object| {
            (is_release(&outer.inputs) || is_release(&inner.inputs))
                && place_of(inner) == place_of(outer)
                && around.get_or_insert_with(|| footprint(outer)).covers(&footprint(inner))
        };
        others.iter().copied().filter(is_inside).collect()
    }

    fn phase(&self, _: &Map, object: Option<&Object>) -> Option<Phase> {
        Some(object.map(footprint).unwrap_or_default().phase())
    }

    /// Inputs don't tell what a release runs or needs, so what is in doubt stays.
    fn upholders(&self, staying: &[&Map], others: &[&Map]) -> Vec<usize> {
        let is_stuck = staying.iter().any(|it| is_release(it));
        (0..others.len()).filter(|at| is_stuck || is_release(others[*at])).collect()
    }

    async fn invoke(&self, cx: &Context, invocation: &Invocation) -> Result<Returned, Failure> {
        self.0.invoke(cx, invocation).await
    }

    fn timeout(&self, inputs: &Map) -> Duration {
        options::step_limit(inputs)
    }
}

fn footprint(object: &Object) -> Footprint {
    match is_release(&object.inputs) {
        true => Note::of(object).unwrap_or_default().footprint,
        false => Footprint::of_object(&object.inputs),
    }
}

impl Release<'_> {
    fn record(&self, inputs: &Arc<Map>, found: Map, note: &Note) -> Object {
        let mut object = Object {
            id: self.name.id(),
            identity: Some(identity(&self.session, &self.name)),
            inputs: inputs.clone(),
            outputs: Arc::new(record::outputs(inputs, found)),
            private: Map::new(),
        };
        note.write(&mut object.private);
        self.session.seat.stamp(&mut object);
        object
    }
}

fn identity(session: &Session<'_>, name: &Name) -> Identity {
    Identity { place: session.seat.place.clone(), name: name.to_string() }
}
