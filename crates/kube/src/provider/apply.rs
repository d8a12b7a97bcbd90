//! Creates objects, and sends every server-side apply.

use std::collections::BTreeMap;

use plumb_core::{
    Problem,
    monitor::ResourceState,
    provider::{Applied, Desired, Failure, Known, Object, Target},
};
use serde_json::Value as Json;

use super::{
    Session, adopt::Collision, basis::Goal, check, failure, is_terminating, update::Rehearsal,
};
use crate::{
    cluster::patience,
    cluster::{Answer, ApiError, Apply, Class, Collection, Fact},
    object::{
        address::{Address, Kind},
        annotations::OWNER,
        body::{self, Precondition},
        outputs,
        restart::Restarts,
        text_at,
    },
    ownership::{
        entries::{self, Share, claims},
        tenure::{Origin, Tenure},
    },
    readiness::secret,
};

impl Session<'_> {
    pub(super) async fn apply(
        &self,
        desired: Known<'_>,
        target: Target<'_>,
    ) -> Result<Applied, Failure> {
        let desired = desired.get();
        let address = Address::of(&desired.inputs)?;
        let object = match target {
            Target::New | Target::Successor => self.create(&address, desired).await?,
            Target::Existing(object) => {
                let goal = Goal::Declared(desired);
                let write = match self.cx.take::<Rehearsal>() {
                    Some(rehearsal) => rehearsal.write,
                    None => {
                        let gone = || {
                            Failure::Outdated(Problem::new(format!(
                                "{address} was deleted during the run"
                            )))
                        };
                        self.redraft(
                            object,
                            goal,
                            self.read_as(object, &address).await?.ok_or_else(gone)?,
                        )?
                    }
                };
                self.update(object, goal, write).await?
            }
        };
        Ok(Applied { ready: self.is_ready_as_written(&address, &object), object })
    }

    pub(super) async fn create(
        &self,
        address: &Address,
        desired: &Desired,
    ) -> Result<Object, Failure> {
        self.expect_account(address, desired).await?;
        match self.send_new(address, desired, false).await? {
            Ok(answer) => {
                if address.kind.is("", "Service") {
                    self.cluster.remember(Fact::Created(address.to_string()));
                }
                Ok(self.created(address, desired, self.heed(answer))?)
            }
            Err(error) => {
                let failure = self.explain(address, &error).await;
                if let (Failure::Refused(_), Some(promise)) =
                    (&failure, check::promise(&desired.inputs))
                {
                    self.cluster.remember(Fact::Broken(promise.into()));
                }
                Err(failure)
            }
        }
    }

    /// Kubernetes deletes a token whose ServiceAccount is missing.
    async fn expect_account(&self, address: &Address, desired: &Desired) -> Result<(), Failure> {
        let name = text_at(
            &desired.inputs,
            &["metadata", "annotations", "kubernetes.io/service-account.name"],
        );
        let is_token = text_at(&desired.inputs, &["type"]) == Some(secret::TOKEN_TYPE);
        let Some(name) = name.filter(|_| is_token) else { return Ok(()) };
        let account = Address {
            kind: Kind::new("v1", "ServiceAccount"),
            name: name.into(),
            ..address.clone()
        };
        match self.read(&account).await {
            Ok(None) => Err(failure::no_account(address, name)),
            _ => Ok(()),
        }
    }

    /// The record of an object that this stack has made.
    fn created(&self, address: &Address, desired: &Desired, live: Json) -> Result<Object, Problem> {
        let (inputs, shares) = (&desired.inputs, self.first_shares(address, desired)?);
        let tenure = Tenure { shares, ..self.tenure(desired, Origin::Created) };
        let mut object =
            Object { identity: desired.identity.clone(), ..self.object(address, inputs, live) };
        tenure.note(&mut object.private);
        let (restarts, _) = Restarts::default().next(inputs, &self.cx.needs, self.settings, 0);
        restarts.note(&mut object.private);
        Ok(object)
    }

    /// In a new object, all entries are ours.
    fn first_shares(
        &self,
        address: &Address,
        desired: &Desired,
    ) -> Result<BTreeMap<String, Share>, Problem> {
        let mut shares = BTreeMap::new();
        for (key, field) in entries::keys(&address.kind, &desired.inputs)? {
            let declared = self.declared(&desired.inputs, Origin::Created)?;
            if declared["data"].get(&key).is_some() {
                let share = Share::whole(&entries::declared(&declared, &key, &field)?, &field);
                shares.insert(key, share);
            }
        }
        Ok(shares)
    }

    /// The server's dry run, or `None` if it can't tell before other steps have been taken.
    pub(super) async fn rehearse(
        &self,
        desired: Known<'_>,
        target: Target<'_>,
    ) -> Result<Option<Json>, Failure> {
        let desired = desired.get();
        if let Target::Existing(_) = target {
            return Ok(self
                .cx
                .take::<Rehearsal>()
                .and_then(|it| it.dry_run)
                .map(|it| self.heed(it)));
        }
        if desired.identity.is_none() || matches!(target, Target::Successor) {
            return Ok(None);
        }
        let address = Address::of(&desired.inputs)?;
        if !self.is_served(&address).await? || self.needs_target(&address, desired)? {
            return Ok(None);
        }
        let error = match self.send_new(&address, desired, true).await? {
            Ok(answer) => return Ok(Some(self.heed(answer))),
            Err(error) => error,
        };
        match error.class() {
            Class::Forbidden => {
                self.cx.warn(format!("the server would not check this change: {error}"));
                Ok(None)
            }
            Class::Busy | Class::Uncertain => Err(self.read_failure(&address, &error)),
            _ => match self.explain(&address, &error).await {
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
        Ok(ours.map(|live| self.created(&address, desired, live)).transpose()?)
    }

    async fn send_new(
        &self,
        address: &Address,
        desired: &Desired,
        dry_run: bool,
    ) -> Result<Result<Answer, ApiError>, Failure> {
        // With force, it fails for existing, and not for a conflict over a field.
        let options = Apply { manager: &self.manager(desired), force: true, dry_run };
        let mut body = self.declared(&desired.inputs, Origin::Created)?;
        claims::note(&mut body, options.manager, &self.first_shares(address, desired)?);
        self.send(address, body, Precondition::Absent, options).await
    }

    /// Sends one apply. The inner error is the server's answer to it.
    pub(super) async fn send(
        &self,
        address: &Address,
        mut body: Json,
        precondition: Precondition<'_>,
        options: Apply<'_>,
    ) -> Result<Result<Answer, ApiError>, Failure> {
        let collection = self.collection(address).await?;
        precondition.add_to(&mut body);
        loop {
            let result = self.cluster.api.apply(&collection, &address.name, &body, options).await;
            let Err(error) = &result else { return Ok(result) };
            let fields: Vec<_> = error.causes().iter().map(|cause| cause.field.as_str()).collect();
            if !(error.class() == Class::Invalid && body::drop_refused_nulls(&mut body, &fields)) {
                return Ok(result);
            }
        }
    }

    pub(super) async fn collection(&self, address: &Address) -> Result<Collection, Failure> {
        let collection = self.cluster.discovery.collection(address).await;
        let collection =
            collection.map_err(|error| patience::of_discovery(&address.kind, &error))?;
        collection.ok_or_else(|| self.not_served(&address.kind))
    }

    pub(super) async fn is_served(&self, address: &Address) -> Result<bool, Failure> {
        let served = self.cluster.discovery.find(&address.kind).await;
        Ok(served.map_err(|error| patience::of_discovery(&address.kind, &error))?.is_some())
    }

    /// Passes on the server's warnings.
    pub(super) fn heed(&self, answer: Answer) -> Json {
        let muted = |text: &String| self.settings.quiet_deprecations && text.contains("deprecated");
        answer.warnings.into_iter().filter(|it| !muted(it)).for_each(|it| self.cx.warn(it));
        answer.body
    }

    /// Why a creation was refused.
    async fn explain(&self, address: &Address, error: &ApiError) -> Failure {
        if !matches!(error.class(), Class::Stale | Class::Immutable) {
            return self.failure("create", address, error);
        }
        match self.read(address).await {
            Ok(Some(live)) if !is_terminating(&live) => {
                self.cx.leave(Collision);
                Failure::Outdated(Problem::new(format!("{address} keeps appearing and vanishing")))
            }
            Ok(None) if error.class() == Class::Immutable => self.failure("create", address, error),
            Ok(live) => failure::being_deleted(address, &live.unwrap_or_default()),
            Err(failure) => failure,
        }
    }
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
