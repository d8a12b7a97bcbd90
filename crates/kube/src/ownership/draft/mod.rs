//! Works out one write to an existing object: what is sent, taken, left alone and given back.
//!
//! A write has up to three requests. A handover moves fields into our entry of `managedFields`,
//! since an apply removes only what its manager alone holds. Then comes the apply. Last, a release
//! passes on the fields that we have set for somebody else.

mod declared;
mod dropped;
mod evicted;
mod lists;
mod order;
mod restored;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, ops::Deref};

use plumb_core::{PathPattern, Problem, PropertyPath};
use serde_json::Value as Json;

use super::{
    entries::claims,
    managers::{Holder, Managers},
    path::FieldPath,
    tenure::{Origin, Tenure},
};
use crate::object::address::Kind;

/// Everything that a draft depends on.
pub(crate) struct Case<'a> {
    pub(crate) kind: &'a Kind,
    pub(crate) live: &'a Json,
    /// What the program declared at the last write, and what it declares now.
    pub(crate) old: &'a Json,
    pub(crate) new: &'a Json,
    /// The keys of `data` that hold entries, with their identity fields.
    pub(crate) lists: &'a BTreeMap<String, String>,
    pub(crate) tenure: &'a Tenure,
    /// The field manager of the last write, and of this one.
    pub(crate) managers: (&'a str, &'a str),
    pub(crate) aim: Aim,
    /// `patchForce`.
    pub(crate) force: bool,
    pub(crate) ignored: &'a [PathPattern],
    /// The stack's other resources on this object. They are looked up only if they matter.
    pub(crate) siblings: &'a dyn Deref<Target = Vec<Sibling>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aim {
    Whole,
    Patch,
    /// Our fields go, or get their old values.
    HandBack,
    /// Our fields keep their values, and get another holder.
    Leave,
}

/// Another of the stack's resources on the same object: a Patch, or the object's own.
pub(crate) struct Sibling {
    pub(crate) manager: String,
    pub(crate) is_patch: bool,
    pub(crate) declared: Json,
    pub(crate) tenure: Tenure,
    pub(crate) in_flux: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Draft {
    /// The `managedFields` that the object must have before the apply, if it has others.
    pub(crate) handover: Option<Managers>,
    /// What the apply removes only after the handover, so that a dry run does not show it.
    pub(crate) removed: Vec<FieldPath>,
    pub(crate) body: Json,
    /// Whether the body overwrites others, or was made from their values. It is then right only for
    /// this very version of the object.
    pub(crate) is_exact: bool,
    /// Whether there is something to write even if the program has not changed.
    pub(crate) is_due: bool,
    pub(crate) release: Option<Release>,
    /// Whether any list has entries after the write.
    pub(crate) leaves_entries: bool,
    /// Whether we come to declare other entries, which the object must tell other stacks.
    claims_change: bool,
    pub(crate) taken: Vec<Taken>,
    pub(crate) drift: Vec<Stray>,
    pub(crate) notes: Vec<Note>,
    /// The tenure that must be durable before the write, and the one after it.
    pub(crate) intent: Tenure,
    pub(crate) after: Tenure,
}

impl Draft {
    /// Whether it must be written even if no value changes.
    pub(crate) fn moves_fields(&self) -> bool {
        self.handover.is_some()
            || self.release.is_some()
            || self.after.holds_replicas
            || self.claims_change
    }
}

/// A field that gets our value in place of somebody else's.
#[derive(Clone, Debug)]
pub(crate) struct Taken {
    pub(crate) path: FieldPath,
    pub(crate) at: PropertyPath,
    pub(crate) holder: Option<Holder>,
    pub(crate) manner: Manner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manner {
    Taken,
    SetBack,
    /// It is removed, to make room for the declared field.
    Evicted,
    /// Its holder does not yield, so the write must not be made.
    Refused,
}

/// A declared field, or entry, that somebody else has changed and the write leaves alone.
#[derive(Clone, Debug)]
pub(crate) struct Stray {
    pub(crate) at: PropertyPath,
    pub(crate) entry: Option<String>,
    pub(crate) declared: Json,
    pub(crate) live: Option<Json>,
    pub(crate) holder: Option<Holder>,
    /// Whether a refresh can set it back.
    pub(crate) yields: bool,
}

/// What a plan says besides its changes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Note {
    /// A field that is no longer declared keeps its value, for this manager.
    LetGo(PropertyPath, String),
    /// A field that is no longer declared gets its old value.
    Restored(FieldPath),
    /// A changed field is left to a Patch of the stack's.
    Patched(PropertyPath),
    /// `replicas` is no longer declared, and has this value.
    Replicas(Json),
    /// In the list at this key, a foreign entry makes way for ours.
    Displaced(String, String),
    /// In the list at this key, another stack or Patch declares an entry that the program drops.
    Shared(String, String),
    /// In the list at this key, an entry that the program drops was there before it.
    Reinstated(String, String),
}

/// Which of our fields pass to others after the apply.
#[derive(Clone, Debug, Default)]
pub(crate) struct Release {
    /// An object with the fields that stay ours.
    kept: Json,
    heirs: Vec<(FieldPath, Vec<Holder>)>,
}

/// A draft in the making.
struct Drafting<'a> {
    case: &'a Case<'a>,
    /// The object's managers, and what the handover makes of them.
    before: &'a Managers,
    handed: Managers,
    draft: Draft,
}

impl Case<'_> {
    pub(crate) fn draft(&self) -> Result<Draft, Problem> {
        let found = Managers::of(self.live);
        let before = self.renamed(found.clone());
        let (intent, body) = (self.tenure.clone(), self.new.clone());
        let draft = Draft { body, intent, ..Draft::default() };
        let mut it = Drafting { case: self, before: &before, handed: before.clone(), draft };

        it.declared_fields();
        it.dropped_fields();
        it.draft.after = it.draft.intent.clone();
        it.lists()?;
        it.restore();
        it.restore_orders();

        let Drafting { handed, mut draft, .. } = it;
        if let Some(Release { kept, .. }) = &mut draft.release {
            *kept = self.new.clone();
            claims::note(kept, self.managers.1, &draft.after.shares);
            if draft.after.holds_replicas {
                dropped::replicas().set(kept, Json::Null);
            }
        }
        draft.handover = (handed != found).then_some(handed);
        draft.is_due |= draft.moves_fields();
        (draft.after.as_found, draft.after.unsure, draft.after.set_back) = (false, false, false);
        draft.after.scaled_to_zero = false;
        Ok(draft)
    }

    /// The fields of a former name of our manager are ours.
    fn renamed(&self, mut managers: Managers) -> Managers {
        let (old, new) = self.managers;
        if old != new {
            managers.fields_of(old).iter().for_each(|path| managers.grant(&self.us(), path));
            managers.revoke(|holder| holder.is(old), |_| true);
        }
        managers
    }

    fn us(&self) -> Holder {
        Holder::applier(self.managers.1, &self.kind.api_version())
    }

    fn is_guest(&self) -> bool {
        self.tenure.origin == Origin::Adopted
    }

    fn is_parting(&self) -> bool {
        matches!(self.aim, Aim::HandBack | Aim::Leave)
    }

    fn sibling(&self, holder: &Holder) -> Option<&Sibling> {
        holder.applies().then(|| self.siblings.iter())?.find(|it| it.manager == holder.manager)
    }

    /// Whether we may take a field from `holder`, whichever field it is.
    fn always_yields(&self, holder: &Holder) -> bool {
        holder.is_person()
            || holder.is_predecessor()
            || (self.tenure.former.contains(&holder.manager) && !holder.is_on_duty())
    }

    fn is_list(&self, path: &FieldPath) -> bool {
        let mut keys = self
            .lists
            .keys()
            .chain(self.tenure.shares.keys().filter(|key| self.new["data"].get(key).is_none()));
        keys.any(|key| *path == FieldPath::of(&["data", key]))
    }
}

impl<'a> Drafting<'a> {
    fn is_ours(&self, path: &FieldPath) -> bool {
        self.before.holders(path).iter().any(|holder| holder.is(self.case.managers.1))
    }

    /// The field's other holders, the one that wrote last first.
    fn others(&self, path: &FieldPath) -> Vec<&'a Holder> {
        let mut others = self.before.holders(path);
        others.retain(|holder| !holder.is(self.case.managers.1));
        others.sort_by(|one, other| other.time.cmp(&one.time));
        others
    }

    /// Sends a value that is not to stay ours.
    fn pass_on(&mut self, path: &FieldPath, value: Json, heirs: Vec<Holder>) {
        path.set(&mut self.draft.body, value);
        self.draft.is_exact = true;
        self.release().heirs.push((path.clone(), heirs));
    }

    fn release(&mut self) -> &mut Release {
        self.draft.release.get_or_insert_default()
    }
}

impl Release {
    pub(crate) fn of_all_but(kept: Json) -> Self {
        Self { kept, heirs: Vec::new() }
    }

    /// The `managedFields` that `live` must get. `None` if it has them.
    pub(crate) fn managers(&self, live: &Json, manager: &str) -> Option<Managers> {
        let mut managers = Managers::of(live);
        let mut released = managers.fields_of(manager);
        released.retain(|path| path.find(&self.kept).is_none());
        managers.revoke(|holder| holder.is(manager), |path| released.contains(path));

        let nobody = [Holder::nobody(live["apiVersion"].as_str().unwrap_or_default())];
        let orphans: Vec<_> =
            released.iter().filter(|it| managers.holders(it).is_empty()).collect();
        for path in orphans.into_iter().filter(|path| path.find(live).is_some()) {
            let heirs =
                self.heirs.iter().find(|(at, heirs)| path.is_within(at) && !heirs.is_empty());
            heirs
                .map_or(&nobody[..], |(_, heirs)| heirs)
                .iter()
                .for_each(|it| managers.grant(it, path));
        }
        (!released.is_empty()).then_some(managers)
    }
}
