//! Decides how a recorded object reaches its goal, from the live object and the server's dry run.

use plumb_core::{
    Problem,
    diff::{self, Change},
    provider::{Assessment, Desired, Failure, Known, Object, Plan, Prior},
};
use serde_json::Value as Json;

use super::{
    Session,
    basis::{Goal, Write},
    failure, finished, is_terminating, seen,
    update::Rehearsal,
};
use crate::{
    cluster::{Answer, ApiError, Apply, Call, Class, Fact},
    migration,
    object::{
        address::{Address, Kind},
        body::Precondition,
        naming, patch, replacement,
    },
    ownership::{
        claim,
        tenure::{Origin, Tenure},
    },
    readiness,
};

impl Session<'_> {
    pub(super) async fn plan(
        &self,
        desired: &Desired,
        prior: Prior<'_>,
    ) -> Result<Assessment, Failure> {
        let (old, new) = (&*prior.object.inputs, &*desired.inputs);
        let (address, kind) = (Address::of(old)?, Kind::of(new)?);
        let edits = diff::between(old, new);
        if !naming::is_addressed(new) {
            return Ok(replace(edits, "its name or namespace is not known yet").into());
        }
        if Address::of(new)?.to_string() != address.to_string() {
            return Ok(replace(edits, "its name or namespace changes").into());
        }
        let was_patch =
            prior.object.identity.as_ref().is_some_and(|it| patch::split(it).1.is_some());
        if was_patch != self.is_patch(&address) {
            return Err(Problem::new(format!(
                "{address} cannot change between a Patch and a whole object under one record"
            ))
            .hint("remove the alias")
            .into());
        }

        // It is read at the version that is wanted, to be compared with the dry run.
        let address = Address { kind, ..address };
        let call = if self.cx.is_preview() { Call::Early } else { Call::Last };
        let found = match prior.interrupted {
            true => self.read_as(prior.object, &address).await?,
            false => self.look_at(prior.object, &address, call).await?,
        };
        let live = match found {
            Some(live) if !is_terminating(&live) => live,
            found => return self.plan_for_vanished(&address, desired, prior, found).await,
        };
        if readiness::is_due_for_rerun(&address.kind, new, &live) {
            return Ok(replace(edits, "it is not complete, and has `replaceUnready`").into());
        }
        if replacement::renames(&address.kind, new, &edits, self.settings)
            && !migration::is_respelt(prior.object, new)
        {
            return Ok(replace(edits, "new data gets a new name, so that its users restart").into());
        }

        let (mut object, tenure) = (prior.object.clone(), Tenure::of(prior.object)?);
        let scaled_to_zero = tenure.set_back
            && live["spec"]["replicas"] == 0
            && self.is_autoscaled(&address).await?;
        Tenure { unsure: prior.interrupted, scaled_to_zero, ..tenure }.note(&mut object.private);
        let mut assessment = self.assess(&object, desired, edits, live).await?;
        match &assessment.plan {
            Plan::Equivalent(object) if object == prior.object => assessment.plan = Plan::Same,
            Plan::Update(_) if prior.interrupted => {
                assessment.intent = assessment.intent.or(Some(object.private))
            }
            _ => {}
        }
        Ok(assessment)
    }

    /// For an object that is gone, or is `terminating`.
    async fn plan_for_vanished(
        &self,
        address: &Address,
        desired: &Desired,
        prior: Prior<'_>,
        terminating: Option<Json>,
    ) -> Result<Assessment, Failure> {
        let is_unedited = *prior.object.inputs == *desired.inputs;
        if is_unedited
            && !prior.interrupted
            && let Some(finished) = self.if_finished(address, prior.object).await?
        {
            return Ok(Plan::Equivalent(finished).into());
        }
        match terminating {
            Some(live) if !self.cx.is_preview() => Err(failure::being_deleted(address, &live)),
            None if is_unedited && finished::expires(address, prior.object) => {
                let reasons = vec!["it is gone, and is not known to have completed".into()];
                Ok(Assessment { reasons, ..Plan::Recreate.into() })
            }
            _ => Ok(Plan::Recreate.into()),
        }
    }

    async fn assess(
        &self,
        object: &Object,
        desired: &Desired,
        edits: Vec<Change>,
        live: Json,
    ) -> Result<Assessment, Failure> {
        let (address, goal) = (Address::of(&desired.inputs)?, Goal::Declared(desired));
        if let Some(defined) = Kind::defined_by(&desired.inputs)
            .filter(|_| address.kind.is_definition() && !edits.is_empty())
        {
            self.cluster.remember(Fact::ChangesKind(defined.to_string()));
        }
        if Known::new(desired).is_none()
            || (self.cx.is_preview() && !self.is_served(&address).await?)
        {
            let drift = self.draft(object, Goal::Recorded, live)?.report().drift();
            return Ok(Assessment { drift, ..Plan::Update(edits).into() });
        }

        let mut write = self.draft(object, goal, live)?;
        if object.inputs == desired.inputs && !write.draft.is_due && !write.draft.intent.unsure {
            return Ok(self.unchanged(object, &write)?);
        }
        let answer = match self.previewed(&write) {
            Some(answer) => Ok(answer),
            None => self.dry_run(object, goal, &mut write).await?,
        };
        let (changes, dry_run) = match answer {
            Ok(answer) => (write.changes(answer.body.clone()), Some(answer)),
            Err(error) if error.class() == Class::Immutable => {
                self.check_replaceable(&write, &error).await?;
                return Ok(replace(edits, &error.to_string()).into());
            }
            Err(error) if self.is_inconclusive(&write, &error) => {
                if error.class() == Class::Invalid && write.draft.handover.is_some() {
                    self.check_valid(&write).await?;
                }
                (if edits.is_empty() { write.changes(write.guess()) } else { edits }, None)
            }
            Err(error) => {
                self.refusal(&write)
                    .filter(|_| error.class() == Class::Invalid)
                    .map_or(Ok(()), Err)?;
                return Err(self.read_failure_as("update", &address, &error));
            }
        };

        if let Some(answer) = &dry_run {
            self.warn_of_lockout(object, &write.live, &answer.body).await;
            // Only a real write is judged by the server again, so only that may rest on this answer.
            if self.cx.is_preview() && !changes.is_empty() {
                self.cluster.dry_runs.keep(&write.trial(), answer);
            }
        }
        let is_needless = changes.is_empty() && dry_run.is_some() && !write.draft.moves_fields();
        let plan = match is_needless {
            true => Plan::Equivalent(self.written(&write, write.live.clone())),
            false => self.refusal(&write).map_or(Ok(Plan::Update(changes)), Err)?,
        };
        let (reasons, drift) = (write.reasons(), write.report().drift());
        let write = self.as_heir(object, write)?;
        let intent = write.intent(object);
        self.cx.leave(Rehearsal { write, dry_run });
        Ok(Assessment { plan, reasons, drift, intent: intent.filter(|_| !is_needless) })
    }

    /// The preview's dry run of this very write, if neither the object nor its schema has changed.
    fn previewed(&self, write: &Write) -> Option<Answer> {
        let holds = !self.cx.is_preview() && !self.schema_changes(&write.address.kind);
        holds.then(|| self.cluster.dry_runs.take(&write.trial()))?
    }

    /// The plan for a resource that the program has not changed. Its outputs stay as recorded,
    /// unless they have yet to show that it has finished.
    fn unchanged(&self, object: &Object, write: &Write) -> Result<Assessment, Problem> {
        if let Some(stack) = claim::other_stack(&write.live, self.owner, &write.draft.after)
            && !self.is_patch(&write.address)
            && write.draft.after.shares.is_empty()
        {
            self.cx.warn(format!("{stack} has taken {} over; remove the resource from this program, and the object stays", write.address));
        }
        let (kind, mut object) = (&write.address.kind, object.clone());
        if replacement::can_finish(kind) && !replacement::has_finished(kind, &object.outputs) {
            let seen = seen(&object, write.live.clone())?;
            object = if replacement::has_finished(kind, &seen.outputs) { seen } else { object };
        }
        write.note(&mut object.private);
        Ok(Assessment { drift: write.report().drift(), ..Plan::Equivalent(object).into() })
    }

    /// Whether a dry run's refusal says nothing about the real write, which comes after other steps.
    pub(super) fn is_inconclusive(&self, write: &Write, error: &ApiError) -> bool {
        match error.class() {
            Class::Invalid if write.draft.handover.is_some() => true,
            _ if !self.cx.is_preview() => false,
            Class::Forbidden => {
                self.cx.warn(format!("the server would not check this change: {error}"));
                true
            }
            Class::Invalid => self.schema_changes(&write.address.kind),
            class => class == Class::Unsettled,
        }
    }

    /// Fields don't change hands for an update that the server would refuse anyway.
    async fn check_valid(&self, write: &Write) -> Result<(), Failure> {
        match self.try_afresh(write).await? {
            Some(error)
                if write.draft.intent.origin != Origin::Adopted
                    && error.class() == Class::Invalid =>
            {
                Err(self.failure("update", &write.address, &error))
            }
            _ => Ok(()),
        }
    }

    /// Nothing is deleted that is not ours, holds data, or has a successor that would be refused too.
    async fn check_replaceable(&self, write: &Write, refusal: &ApiError) -> Result<(), Failure> {
        let address = &write.address;
        let problem = Problem::new(format!("cannot update {address}")).detail(refusal.to_string());
        let problem = if write.draft.intent.origin == Origin::Adopted {
            problem
                .detail("It is not this stack's to replace, so it was left as it is.")
                .hint("undo the change, or delete the object yourself and run `plumb up` again")
        } else if let Some(error) = self.try_afresh(write).await? {
            problem
                .detail(format!(
                    "It was left as it is, since a new one would be refused too:\n{error}"
                ))
                .hint("correct the resource in the program")
        } else if address.kind.is("apps", "StatefulSet") {
            problem
                .detail("It was left as it is. A new template would not change the volume claims that exist.")
                .hint(format!("to replace it under the same name and keep its claims, add `--replace '{}'`", self.cx.urn()))
                .hint("to keep its pods running meanwhile, first set the annotation `pulumi.com/deletionPropagationPolicy: orphan`")
        } else if !replacement::is_disposable(&address.kind) {
            problem.detail("Replacing it could destroy data, so it was left as it is.").hint(
                format!(
                    "undo the change, or ask for a replacement with `--replace '{}'`",
                    self.cx.urn()
                ),
            )
        } else {
            return Ok(());
        };
        Err(problem.into())
    }

    /// Why the server would refuse the program's object as a new one, if it would.
    async fn try_afresh(&self, write: &Write) -> Result<Option<ApiError>, Failure> {
        let declared = self.declared(&write.desired.inputs, Origin::Created)?;
        let (address, body) = replacement::trial(&write.address, declared, self.cx.seed());
        let options = Apply { manager: &write.manager, force: true, dry_run: true };
        let error = self.send(&address, body, Precondition::Absent, options).await?.err();
        // The old object still counts against a quota, and a CRD has only one valid name.
        Ok(error.filter(|it| !it.is_over_quota() && !address.kind.is_definition()))
    }
}

fn replace(changes: Vec<Change>, reason: &str) -> Plan {
    Plan::Replace { changes, reason: reason.to_owned(), delete_first: false }
}
