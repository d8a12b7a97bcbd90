//! The provider of the two resources that run a `helm.v4.Chart`'s hooks.
//!
//! Their writes only record what is due. Hooks run while the engine waits, which takes no work slot.

mod run;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use plumb_core::{
    Map, Problem, Provider,
    monitor::{Invocation, ResourceState, Returned},
    provider::{
        Adoption, Applied, Assessment, Context, Desired, Failure, Identity, Known, Lookup, Object,
        Observed, Occasion, Parting, Phase, Plan, Prior, Removal, Target,
    },
};

use super::{KubeProvider, Session, gate::Route};
use crate::{
    cluster::Fact,
    families::Family,
    hooks::{self, Action, Script, Side},
    object::{phase::Stage, upholders},
};

pub(crate) fn family(objects: Arc<KubeProvider>) -> Family {
    Family { token: hooks::TYPE, has: hooks::are_inputs, provider: Box::new(Hooks(objects)) }
}

struct Hooks(Arc<KubeProvider>);

/// What a plan says of the hooks that run for `action`. Nothing if there are none.
fn announce(inputs: &Map, action: Action) -> Result<Vec<String>, Problem> {
    let event = Script::read(inputs)?.side.event(action).unwrap_or_default();
    let names: Vec<_> =
        hooks::due(inputs, action)?.iter().map(|it| it.address.to_string()).collect();
    Ok((!names.is_empty())
        .then(|| format!("it runs the {event} hooks: {}", names.join(", ")))
        .into_iter()
        .collect())
}

impl Session<'_> {
    fn hooks_record(&self, desired: &Desired, due: bool) -> Result<Object, Problem> {
        let Script { namespace, release, .. } = Script::read(&desired.inputs)?;
        let (Desired { inputs, identity }, (outputs, private)) =
            (desired.clone(), Default::default());
        let mut object =
            Object { id: format!("{namespace}/{release}"), identity, inputs, outputs, private };
        hooks::set_due(&mut object, due);
        self.seat.stamp(&mut object);
        Ok(object)
    }
}

#[async_trait]
impl Provider for Hooks {
    async fn check(
        &self,
        cx: &Context,
        inputs: &Map,
        _: Option<&Object>,
    ) -> Result<Desired, Failure> {
        let (session, script) = (self.0.session(cx).await?, Script::read(inputs)?);
        let identity = Identity { place: session.seat.place.clone(), name: script.name() };
        script.inherited.into_iter().for_each(|uid| session.cluster.remember(Fact::Hook(uid)));
        Ok(Desired { inputs: Arc::new(inputs.clone()), identity: Some(identity) })
    }

    async fn plan(
        &self,
        cx: &Context,
        desired: &Desired,
        prior: Prior<'_>,
    ) -> Result<Assessment, Failure> {
        let (old, new) = (Script::read(&prior.object.inputs)?, Script::read(&desired.inputs)?);
        let session = match self.0.route(cx, prior.object).await? {
            Route::Gone(reason) => {
                return Ok(Assessment { reasons: vec![reason], ..Plan::Recreate.into() });
            }
            Route::Here(session) if old.name() == new.name() => session,
            _ => {
                let reason =
                    "the chart is installed under another name, or in another place".into();
                return Ok(
                    Plan::Replace { changes: Vec::new(), reason, delete_first: false }.into()
                );
            }
        };
        let is_due = old.revision != new.revision || hooks::is_due(prior.object)?;
        let mut reasons = if is_due { announce(&desired.inputs, new.action)? } else { Vec::new() };
        if is_due && new.side == Side::After && !new.dropped.is_empty() {
            reasons.push("it deletes what is left of hooks that the chart no longer has".into());
        }
        Ok(match reasons.is_empty() {
            true => Plan::Equivalent(session.hooks_record(desired, false)?).into(),
            false => Assessment { reasons, ..Plan::Update(Vec::new()).into() },
        })
    }

    /// There is nothing to find. But so the plan names the hooks, and even the intent is a record
    /// from which a `destroy` can clean up.
    async fn adopt(&self, cx: &Context, desired: &Desired) -> Result<Option<Adoption>, Failure> {
        let object = self.0.session(cx).await?.hooks_record(desired, true)?;
        let reasons = announce(&desired.inputs, Script::read(&desired.inputs)?.action)?;
        Ok(Some(Adoption { object, whole: false, changes: Vec::new(), reasons }))
    }

    async fn preview(
        &self,
        _: &Context,
        _: &Desired,
        _: Target<'_>,
    ) -> Result<ResourceState, Failure> {
        Ok(ResourceState::default())
    }

    async fn apply(
        &self,
        cx: &Context,
        desired: Known<'_>,
        _: Target<'_>,
    ) -> Result<Applied, Failure> {
        Ok(Applied {
            object: self.0.session(cx).await?.hooks_record(desired.get(), true)?,
            ready: false,
        })
    }

    async fn wait(&self, cx: &Context, object: &Object) -> Result<Object, Problem> {
        let mut object = object.clone();
        if hooks::is_due(&object)? {
            self.0.route(cx, &object).await?.session()?.run_revision(&object.inputs).await?;
            hooks::set_due(&mut object, false);
        }
        Ok(object)
    }

    async fn recover(&self, _: &Context, _: &Desired) -> Result<Option<Object>, Failure> {
        Ok(None)
    }

    async fn plan_removal(
        &self,
        cx: &Context,
        object: &Object,
        occasion: Occasion,
    ) -> Result<Parting, Failure> {
        let Route::Here(session) = self.0.route(cx, object).await? else {
            return self.0.plan_removal(cx, object, occasion).await;
        };
        let action = session.parting_action(&Script::read(&object.inputs)?);
        Ok(Parting { reasons: announce(&object.inputs, action)?, ..Parting::default() })
    }

    async fn remove(&self, cx: &Context, object: &Object) -> Result<Removal, Failure> {
        Ok(match self.0.route(cx, object).await? {
            Route::Gone(_) => Removal::Gone,
            route => route.session().map(|_| Removal::Pending)?,
        })
    }

    async fn wait_removed(&self, cx: &Context, object: &Object) -> Result<(), Problem> {
        self.0.route(cx, object).await?.session()?.run_parting(&object.inputs).await
    }

    async fn read(&self, cx: &Context, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure> {
        let Lookup::Recorded(object) = lookup else {
            return Err(Problem::unsupported("reading a chart's hooks").into());
        };
        let is_gone = matches!(self.0.route(cx, object).await?, Route::Gone(_));
        Ok((!is_gone).then(|| object.clone().into()))
    }

    /// Pre-delete hooks find all workloads running, and post-delete hooks their Namespace.
    fn phase(&self, inputs: &Map, _: Option<&Object>) -> Option<Phase> {
        let stage = match Script::of(inputs)?.side {
            Side::Before => Stage::Support,
            Side::After => Stage::Extension,
        };
        Some(Phase { rank: stage as u8, lingers: false })
    }

    fn upholders(&self, staying: &[&Map], others: &[&Map]) -> Vec<usize> {
        let staying = staying.iter().filter(|it| hooks::are_inputs(it));
        let objects: Vec<_> =
            staying.flat_map(|it| hooks::all(it)).flatten().map(|it| it.object).collect();
        upholders::of(&objects, others)
    }

    async fn invoke(&self, cx: &Context, invocation: &Invocation) -> Result<Returned, Failure> {
        self.0.invoke(cx, invocation).await
    }

    fn timeout(&self, inputs: &Map) -> Duration {
        self.0.timeout(inputs)
    }
}
