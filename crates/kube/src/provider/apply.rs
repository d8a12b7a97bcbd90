//! Creates and updates by server-side apply, for real or as a dry run.

use plumb_core::{
    Map, Problem,
    monitor::ResourceState,
    provider::{Applied, Desired, Failure, Known, Object, Target},
};
use serde_json::{Value as Json, json};

use super::{Session, check, failure, is_terminating, uid, wait};
use crate::{
    cluster::{Answer, ApiError, Apply, Class, Fact},
    object::{
        address::{Address, Kind},
        annotations::{self, OWNER, PATCH_FORCE},
        body::{self, Precondition},
        outputs, properties,
        takeover::{self, Import, Takeover},
    },
};

impl Session<'_> {
    pub(super) async fn apply(
        &self,
        desired: Known<'_>,
        target: Target<'_>,
    ) -> Result<Applied, Failure> {
        let inputs = &desired.get().inputs;
        let address = Address::of(inputs)?;
        let mut takeover = Takeover::default();
        if let Target::Existing(object) = target {
            takeover = Takeover::noted(&object.private);
            if takeover.import == Import::Declared {
                self.take_fields(object).await?;
            }
        }
        match self.send(&address, inputs, target, false).await? {
            Ok(answer) => {
                if !matches!(target, Target::Existing(_)) && address.kind.is("", "Service") {
                    self.cluster.remember(Fact::Created(address.to_string()));
                }
                let mut object = self.object(&address, inputs, self.heed(answer));
                takeover.matched(true).note(&mut object.private);
                Ok(Applied { object, ready: wait::rule(&address, inputs).is_none() })
            }
            Err(error) => Err(self.explain(&address, target, &error).await),
        }
    }

    /// The server's dry run, or `None` if it can't tell before other steps have been taken.
    pub(super) async fn rehearse(
        &self,
        desired: Known<'_>,
        target: Target<'_>,
    ) -> Result<Option<Json>, Failure> {
        let Desired { inputs, identity } = desired.get();
        if identity.is_none() || matches!(target, Target::Successor) {
            return Ok(None);
        }
        let address = Address::of(inputs)?;
        if !self.is_served(&address).await? {
            return Ok(None);
        }
        let error = match self.send(&address, inputs, target, true).await? {
            Ok(answer) => return Ok(Some(self.heed(answer))),
            Err(error) => error,
        };
        match error.class() {
            Class::Forbidden => {
                self.cx.warn(format!("the server would not check this change: {error}"));
                Ok(None)
            }
            Class::Busy | Class::Uncertain => Err(self.read_failure(&address, &error)),
            // What it refuses may be a field that the update would first take over, and remove.
            Class::Invalid if awaits_takeover(target) => Ok(None),
            _ => match self.explain(&address, target, &error).await {
                Failure::NotYet { .. } => Ok(None),
                failure => Err(failure),
            },
        }
    }

    /// Finds what an interrupted creation made. The mark was part of that very write.
    pub(super) async fn recover(&self, desired: &Desired) -> Result<Option<Object>, Failure> {
        let address = Address::of(&desired.inputs)?;
        let live = self.read(&address).await?;
        let ours = live.filter(|live| live["metadata"]["annotations"][OWNER] == self.owner);
        Ok(ours.map(|live| self.object(&address, &desired.inputs, live)))
    }

    /// Sends one apply. The inner error is the server's answer to it.
    pub(super) async fn send(
        &self,
        address: &Address,
        inputs: &Map,
        target: Target<'_>,
        dry_run: bool,
    ) -> Result<Result<Answer, ApiError>, Failure> {
        let collection = self.cluster.discovery.collection(address).await;
        let collection = collection
            .map_err(|error| failure::of_discovery(&address.kind, &error))?
            .ok_or_else(|| self.not_served(&address.kind))?;
        let manager = self.manager();
        let (mut body, takeover) = match target {
            Target::New | Target::Successor => {
                // It then fails for existing, and not for a conflict over a field.
                (body::build(inputs, self.owner, Precondition::Absent)?, None)
            }
            Target::Existing(object) => {
                (self.update_body(inputs, object).await?, Some(Takeover::noted(&object.private)))
            }
        };
        let force =
            takeover.is_none() || self.settings.force || annotations::is_on(inputs, PATCH_FORCE);
        let mut options = Apply { manager: &manager, force, dry_run };
        loop {
            let result = self.cluster.api.apply(&collection, &address.name, &body, options).await;
            let Err(error) = &result else { return Ok(result) };
            let fields: Vec<_> = error.causes().iter().map(|cause| cause.field.as_str()).collect();
            match error.class() {
                Class::Invalid if body::drop_refused_nulls(&mut body, &fields) => {}
                Class::Contested
                    if !options.force
                        && error
                            .rivals()
                            .all(|it| takeover.is_some_and(|takeover| takeover.takes_from(it))) =>
                {
                    options.force = true;
                }
                _ => return Ok(result),
            }
        }
    }

    fn manager(&self) -> String {
        format!("plumb-{}", self.owner)
    }

    /// Becomes the sole holder of the fields that `object` was declared with. No value changes.
    async fn take_fields(&self, object: &Object) -> Result<(), Failure> {
        let address = Address::of(&object.inputs)?;
        let failed = |error: ApiError| self.failure("take over", &address, &error);
        let rehearsal = self.send(&address, &object.inputs, Target::Existing(object), true).await?;
        let metadata = &rehearsal.map_err(failed)?.body["metadata"];
        let entries = metadata["managedFields"].as_array().cloned().unwrap_or_default();
        let patch = json!({"metadata": {
            "resourceVersion": metadata["resourceVersion"],
            "managedFields": takeover::sole_holder(entries, &self.manager()),
        }});
        let collection = self.cluster.discovery.collection(&address).await.map_err(failed)?;
        let collection = collection.ok_or_else(|| self.not_served(&address.kind))?;
        self.cluster.api.merge(&collection, &address.name, &patch).await.map_err(failed)
    }

    async fn update_body(&self, inputs: &Map, object: &Object) -> Result<Json, Failure> {
        let (ignored, precondition) =
            (check::ignored(self.cx).collect::<Vec<_>>(), Precondition::Uid(uid(object)?));
        let live = if ignored.is_empty() { None } else { self.read_own(object).await? };
        let current = live.map(|live| body::with_live_values(inputs, &properties(live), &ignored));
        Ok(body::build(current.as_ref().unwrap_or(inputs), self.owner, precondition)?)
    }

    pub(super) async fn is_served(&self, address: &Address) -> Result<bool, Failure> {
        let served = self.cluster.discovery.find(&address.kind).await;
        Ok(served.map_err(|error| failure::of_discovery(&address.kind, &error))?.is_some())
    }

    /// Passes on the server's warnings.
    fn heed(&self, answer: Answer) -> Json {
        let muted = |text: &String| self.settings.quiet_deprecations && text.contains("deprecated");
        answer.warnings.into_iter().filter(|it| !muted(it)).for_each(|it| self.cx.warn(it));
        answer.body
    }

    async fn explain(&self, address: &Address, target: Target<'_>, error: &ApiError) -> Failure {
        if let Target::Existing(_) = target {
            return self.failure("update", address, error);
        }
        if !matches!(error.class(), Class::Stale | Class::Immutable) {
            return self.failure("create", address, error);
        }
        match self.read(address).await {
            Ok(Some(live)) if !is_terminating(&live) => {
                failure::taken(address, &live, self.owner).into()
            }
            Ok(None) if error.class() == Class::Immutable => self.failure("create", address, error),
            Ok(_) => failure::being_deleted(address),
            Err(failure) => failure,
        }
    }
}

fn awaits_takeover(target: Target<'_>) -> bool {
    matches!(target, Target::Existing(it) if Takeover::noted(&it.private).import == Import::Declared)
}

/// What a preview tells the program: the dry run, or else the inputs.
pub(super) fn foresee(
    desired: &Desired,
    target: Target<'_>,
    dry_run: Option<Json>,
) -> Result<ResourceState, Problem> {
    let (inputs, kind) = (&*desired.inputs, Kind::of(&desired.inputs)?);
    let prior = match target {
        Target::Existing(prior) => Some(prior),
        Target::New | Target::Successor => None,
    };
    let base = dry_run.map_or_else(|| inputs.clone(), |live| outputs::of_live(&kind, live, inputs));
    let outputs = outputs::foresee(&kind, base, inputs, prior.map(|prior| &*prior.outputs));
    Ok(ResourceState::new(prior.map(|prior| prior.id.clone()), outputs))
}
