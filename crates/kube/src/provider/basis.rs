//! Gathers what the rules of ownership need to know of a record, its goal and the live object.

use std::{cell::LazyCell, sync::Arc};

use plumb_core::{
    Map, Problem,
    diff::Change,
    provider::{Desired, Object, Recorded},
};
use serde_json::Value as Json;

use super::{Session, check};
use crate::{
    cluster::Trial,
    object::{
        address::Address,
        annotations::{self, PATCH_FORCE},
        body, outputs, patch,
        restart::Restarts,
    },
    ownership::{
        claim,
        draft::{Aim, Case, Draft, Sibling, Taken},
        entries,
        managers::Managers,
        report::Report,
        survey,
        tenure::{Origin, Tenure},
    },
};

/// What a recorded object is to become.
#[derive(Clone, Copy)]
pub(super) enum Goal<'a> {
    Declared(&'a Desired),
    /// What its record says.
    Recorded,
    /// Somebody else's alone.
    Parted(Aim),
}

/// A draft, with all that it was made from.
pub(super) struct Write {
    pub(super) address: Address,
    pub(super) live: Json,
    pub(super) draft: Draft,
    pub(super) manager: String,
    /// The recorded inputs, and those that the record is to have.
    old: Arc<Map>,
    pub(super) desired: Desired,
    restarts: Restarts,
    /// The objects whose new data restarts the workload.
    pub(super) restarted_for: Vec<String>,
}

impl Session<'_> {
    pub(super) fn stack_manager(&self) -> String {
        crate::ownership::managers::of_stack(self.owner)
    }

    pub(super) fn manager(&self, Desired { inputs, identity }: &Desired) -> String {
        match (
            annotations::field_manager(inputs),
            identity.as_ref().and_then(|it| patch::split(it).1),
        ) {
            (Some(name), _) => name.into(),
            (None, Some(tag)) => format!("{}-patch-{tag}", self.stack_manager()),
            (None, None) => self.stack_manager(),
        }
    }

    pub(super) fn last_manager(&self, tenure: &Tenure) -> String {
        tenure.manager.clone().unwrap_or_else(|| self.stack_manager())
    }

    /// A tenure that has just begun.
    pub(super) fn tenure(&self, desired: &Desired, origin: Origin) -> Tenure {
        let manager = Some(self.manager(desired)).filter(|it| *it != self.stack_manager());
        Tenure { origin, manager, as_found: origin != Origin::Created, ..Tenure::default() }
    }

    pub(super) fn is_patch(&self, address: &Address) -> bool {
        patch::is_patch(self.cx.urn(), &address.kind)
    }

    /// What `inputs` declare. Only what we create, or have alone, bears our mark.
    pub(super) fn declared(&self, inputs: &Map, origin: Origin) -> Result<Json, Problem> {
        let address = Address::of(inputs)?;
        let is_patch = self.is_patch(&address);
        let is_alone = !is_patch && entries::keys(&address.kind, inputs)?.is_empty();
        let mark = (origin == Origin::Created || is_alone).then_some(self.owner);
        body::declared(inputs, mark, is_patch)
    }

    pub(super) fn draft(
        &self,
        object: &Object,
        goal: Goal<'_>,
        live: Json,
    ) -> Result<Write, Problem> {
        let (tenure, before) = (Tenure::of(object)?, Restarts::of(object)?);
        let desired = match goal {
            Goal::Declared(desired) => desired.clone(),
            Goal::Recorded | Goal::Parted(_) => {
                Desired { inputs: object.inputs.clone(), identity: object.identity.clone() }
            }
        };
        let (address, inputs) = (Address::of(&desired.inputs)?, &*desired.inputs);
        let is_patch = self.is_patch(&address);
        let (restarts, restarted_for) = match is_patch {
            true => (before.clone(), Vec::new()),
            false => before.next(inputs, &self.cx.needs, self.settings, self.cx.seed()),
        };

        let mut old = self.declared(&object.inputs, tenure.origin)?;
        before.stamp(&mut old);
        let last_manager = self.last_manager(&tenure);
        let (aim, mut new) = match goal {
            Goal::Parted(aim) => (aim, address.as_json()),
            _ => {
                let mut new = self.declared(inputs, tenure.origin)?;
                restarts.stamp(&mut new);
                (if is_patch { Aim::Patch } else { Aim::Whole }, new)
            }
        };
        let manager = match goal {
            Goal::Declared(_) if tenure.inherited => last_manager.clone(),
            Goal::Declared(desired) => self.manager(desired),
            // The version of the record may no longer be served.
            _ => {
                new["apiVersion"] = live["apiVersion"].clone();
                old["apiVersion"] = live["apiVersion"].clone();
                last_manager.clone()
            }
        };
        let address = Address { kind: address.kind.at_version_of(&new), ..address };

        let siblings = LazyCell::new(|| self.siblings(object));
        let case = Case {
            kind: &address.kind,
            live: &live,
            old: &old,
            new: &new,
            lists: &entries::keys(&address.kind, inputs)?,
            tenure: &tenure,
            managers: (&last_manager, &manager),
            aim,
            force: self.settings.force || annotations::is_on(inputs, PATCH_FORCE),
            ignored: &check::ignored(self.cx).collect::<Vec<_>>(),
            siblings: &siblings,
        };
        let mut draft = case.draft().map_err(|problem| Problem {
            message: format!("in {address}, {}", problem.message),
            ..problem.hint(format!("`kubectl edit {}` shows the live list", address.for_kubectl()))
        })?;
        draft.after.manager = Some(manager.clone()).filter(|it| *it != self.stack_manager());
        draft.is_due |= !restarted_for.is_empty();
        Ok(Write {
            address,
            live,
            draft,
            manager,
            old: object.inputs.clone(),
            desired,
            restarts,
            restarted_for,
        })
    }

    /// `write`, with the fields of an inherited manager passing to the stack's own.
    pub(super) fn as_heir(&self, object: &Object, write: Write) -> Result<Write, Problem> {
        if !write.draft.intent.inherited {
            return Ok(write);
        }
        let mut heir = object.clone();
        Tenure { inherited: false, ..Tenure::of(object)? }.note(&mut heir.private);
        self.draft(&heir, Goal::Declared(&write.desired), write.live)
    }

    /// The stack's other records of the same object.
    fn siblings(&self, object: &Object) -> Vec<Sibling> {
        let uid = super::uid(object).ok();
        let is_sibling = |it: &Object| {
            it.id == object.id && super::uid(it).ok() == uid && it.identity != object.identity
        };
        let sibling = |Recorded { object, in_flux, .. }| {
            let is_patch = patch::split(object.identity.as_ref()?).1.is_some();
            let (tenure, declared) =
                (Tenure::of(&object).ok()?, body::declared(&object.inputs, None, is_patch).ok()?);
            Some(Sibling {
                manager: self.last_manager(&tenure),
                is_patch,
                declared,
                tenure,
                in_flux,
            })
        };
        self.cx.recorded(is_sibling).into_iter().filter_map(sibling).collect()
    }

    /// The record of the object once `write` has been made, or has proved needless.
    pub(super) fn written(&self, write: &Write, live: Json) -> Object {
        let Desired { inputs, identity } = &write.desired;
        let mut object =
            Object { identity: identity.clone(), ..self.object(&write.address, inputs, live) };
        write.note(&mut object.private);
        object
    }

    /// The error, if the write would take what is not ours to take.
    pub(super) fn refusal(&self, write: &Write) -> Option<Problem> {
        let other = claim::other_stack(&write.live, self.owner, &write.draft.intent);
        write.report().refusal(&write.address, other)
    }
}

impl Write {
    pub(super) fn report(&self) -> Report<'_> {
        Report { draft: &self.draft, inputs: &self.desired.inputs }
    }

    pub(super) fn trial(&self) -> Trial<'_> {
        Trial { live: &self.live, manager: &self.manager, body: &self.draft.body }
    }

    /// Notes what holds after the write.
    pub(super) fn note(&self, private: &mut Map) {
        self.draft.after.note(private);
        self.restarts.note(private);
    }

    pub(super) fn reasons(&self) -> Vec<String> {
        let restart = |cause| format!("restarts its pods for the new data of {cause}");
        self.report().reasons().into_iter().chain(self.restarted_for.iter().map(restart)).collect()
    }

    /// What stands in for a dry run that can't be had. It has no defaults, and drops no field.
    pub(super) fn guess(&self) -> Json {
        survey::overlay(&self.draft.body, &self.live)
    }

    /// What the write changes, given the server's dry run. That also shows which of the fields that
    /// seemed to be taken only get their own values again.
    pub(super) fn changes(&mut self, mut dry_run: Json) -> Vec<Change> {
        let Self { draft, live, .. } = self;
        draft.removed.iter().for_each(|path| path.remove(&mut dry_run));
        let after = Managers::of(&dry_run);
        draft.taken.retain(|Taken { path, holder, .. }| {
            // To add to an empty map takes nothing from its holder.
            let is_kept = holder.as_ref().is_some_and(|it| after.holders(path).contains(&it));
            let is_added_to = is_kept && path.find(&dry_run).is_some_and(Json::is_object);
            path.find(live) != path.find(&dry_run) && !is_added_to
        });
        // Pulumi has put a Patch's directives on its target, and that alone is not worth a write.
        let annotations =
            dry_run.pointer_mut("/metadata/annotations").and_then(Json::as_object_mut);
        let mut live = live.clone();
        if draft.intent.inherited && draft.intent.origin == Origin::Adopted {
            for map in annotations
                .into_iter()
                .chain(live.pointer_mut("/metadata/annotations").and_then(Json::as_object_mut))
            {
                map.retain(|key, _| !annotations::is_directive(key));
            }
        }
        outputs::changes(&self.address.kind, live, dry_run, [&self.old, &self.desired.inputs])
    }

    /// The private part that `object` must have before the write, unless it has it.
    pub(super) fn intent(&self, object: &Object) -> Option<Map> {
        let mut private = object.private.clone();
        self.draft.intent.note(&mut private);
        (private != object.private).then_some(private)
    }
}
