//! Takes in an object that exists and has no record: by adoption, or as the target of a Patch.

use std::sync::Arc;

use plumb_core::{
    Problem,
    provider::{Adoption, Desired, Failure, Known, Object},
};
use serde_json::Value as Json;

use super::{Session, basis::Goal, failure, is_terminating, update::Rehearsal};
use crate::{
    object::{
        address::Address,
        annotations::{self, AUTONAMED, PATCH_FORCE},
        at,
    },
    ownership::{
        claim,
        entries::{self, claims},
        managers::Managers,
        path::FieldPath,
        tenure::{Origin, Original, Tenure},
    },
};

/// Left by a creation that has found its name taken.
pub(super) struct Collision;

impl Session<'_> {
    pub(super) async fn adopt(&self, desired: &Desired) -> Result<Option<Adoption>, Failure> {
        let is_drawn = annotations::is_on(&desired.inputs, AUTONAMED);
        if desired.identity.is_none() || (is_drawn && self.cx.take::<Collision>().is_none()) {
            return Ok(None);
        }
        let address = Address::of(&desired.inputs)?;
        if !self.is_patch(&address) && self.seems_absent(&address).await {
            return Ok(None);
        }
        let Some(live) = self.read(&address).await?.filter(|live| !is_terminating(live)) else {
            if !self.needs_target(&address, desired)? {
                return Ok(None);
            }
            if !self.cx.is_preview() {
                return Err(failure::no_target(&address));
            }
            // Something that it depends on is likely to create the object.
            if self.cx.needs.is_empty() {
                self.cx.warn(format!("{address} does not exist yet; `up` waits for it"));
            }
            return Ok(None);
        };

        let whole = !self.is_patch(&address);
        let mut reasons = Vec::new();
        if whole {
            reasons.push(self.check_adoptable(&address, desired, &live)?);
        }
        let mut object = self.found(&address, desired, &live);
        let mut changes = Vec::new();
        if Known::new(desired).is_some() && self.is_served(&address).await? {
            let goal = Goal::Declared(desired);
            let mut write = self.draft(&object, goal, live)?;
            let dry_run = match self.dry_run(&object, goal, &mut write).await? {
                Ok(answer) => Some(answer),
                Err(error) if self.is_inconclusive(&write, &error) => None,
                Err(error) => return Err(self.not_adopted(&address, whole, &error)),
            };
            if let Some(answer) = &dry_run {
                self.warn_of_lockout(&object, &write.live, &answer.body).await;
            }
            changes =
                write.changes(dry_run.as_ref().map_or_else(|| write.guess(), |it| it.body.clone()));
            self.refusal(&write).map_or(Ok(()), Err)?;
            reasons.extend(write.reasons());
            object.private = write.intent(&object).unwrap_or(object.private);
            self.cx.leave(Rehearsal { write, dry_run });
        }
        Ok(Some(Adoption { object, whole, changes, reasons }))
    }

    /// A Patch creates nothing, except a map of entries: that is there for whoever comes first.
    pub(super) fn needs_target(
        &self,
        address: &Address,
        desired: &Desired,
    ) -> Result<bool, Problem> {
        Ok(self.is_patch(address) && entries::keys(&address.kind, &desired.inputs)?.is_empty())
    }

    /// The record of an object that has yet to be written to.
    fn found(&self, address: &Address, desired: &Desired, live: &Json) -> Object {
        // What our manager holds of it is left from a record that was dropped, and must not go now.
        let manager = self.manager(desired);
        let held = Managers::of(live).leaves_of(&manager);
        let original = |path: FieldPath| {
            let value = path
                .find(live)
                .filter(|_| path != claim::mark() && !claims::is_annotation(&path, &manager))?
                .clone();
            Some(Original { path, value, holders: Vec::new(), evicted: false })
        };
        let originals = held.into_iter().filter_map(original).collect();

        let seen = self.object(address, &desired.inputs, live.clone());
        let mut object = Object {
            identity: desired.identity.clone(),
            inputs: Arc::new(address.as_inputs()),
            ..seen
        };
        Tenure { originals, ..self.tenure(desired, Origin::Adopted) }.note(&mut object.private);
        object
    }

    /// Says why the object may be adopted.
    fn check_adoptable(
        &self,
        address: &Address,
        Desired { inputs, .. }: &Desired,
        live: &Json,
    ) -> Result<String, Problem> {
        let lists = entries::keys(&address.kind, inputs)?;
        let refusal = |why: &str| {
            Problem::new(format!("{address} already exists, and {why}"))
                .detail("It was left as it is.")
                .hint(format!(
                    "to make it this stack's for good, set the resource option `import` to `{}`",
                    address.id()
                ))
        };
        for (is_off, setting) in [
            (self.policy.refuse_adoption, "plumb:adopt"),
            (self.settings.refuse_adoption, "upsertExistingObjects"),
        ] {
            if is_off {
                return Err(refusal(&format!("`{setting}` is false"))
                    .hint("or give the resource another name"));
            }
        }

        let data = at(inputs, &["data"]).and_then(|it| it.as_object()).into_iter().flatten();
        let differing = data.filter(|(key, value)| {
            !lists.contains_key(*key) && value.as_str().is_some_and(|it| live["data"][key] != it)
        });
        let keys: Vec<_> = differing.map(|(key, _)| format!("`{key}`")).collect();
        let objection = match claim::claimant(live, self.owner).filter(|_| lists.is_empty()) {
            Some(claimant) => Some(format!("belongs to {claimant}")),
            None if address.kind.is("", "Secret") && !keys.is_empty() => {
                let managers: Vec<_> =
                    Managers::of(live).all().map(|it| format!("`{}`", it.manager)).collect();
                let writers =
                    if managers.is_empty() { "somebody".into() } else { managers.join(" and ") };
                Some(format!("has other data from {writers}, at {}", keys.join(", ")))
            }
            None => None,
        };
        let until = "until the resource leaves the program";
        match objection {
            None => Ok(format!("it exists, and is adopted {until}")),
            Some(why) if self.settings.force || annotations::is_on(inputs, PATCH_FORCE) => {
                Ok(format!("it exists and {why}; it is adopted by force, {until}"))
            }
            Some(why) => Err(refusal(&why)
                .hint(format!("to have it {until}, set the annotation `{PATCH_FORCE}: \"true\"`"))
                .hint(format!(
                    "to set only some of its fields, use a `{}Patch`",
                    address.kind.name
                ))),
        }
    }
}
