//! The fields that the program declares: each is sent, taken from somebody, or left to them.

use plumb_core::{Segment, Value};
use serde_json::Value as Json;

use super::{Aim, Drafting, Manner, Note, Stray, Taken, dropped::replicas};
use crate::{
    object::{derived, properties},
    ownership::{
        claim,
        likeness::alike,
        managers::Holder,
        path::FieldPath,
        survey::{self, Field},
        tenure::Original,
    },
};

/// What is known of a declared field whose live value is somebody else's.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Dispute {
    /// The program declares it anew, or with a new value.
    pub(super) changed: bool,
    pub(super) ignored: bool,
    /// A Patch of the same stack holds it.
    pub(super) patched: bool,
    /// Each of its holders yields to us.
    pub(super) yields: bool,
    /// A refresh has asked for drift to be set back.
    pub(super) set_back: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ruling {
    Send(Manner),
    Leave,
    Drift,
}

impl Dispute {
    pub(super) fn ruling(self) -> Ruling {
        match self {
            Self { ignored: true, .. } | Self { patched: true, .. } => Ruling::Leave,
            Self { changed: true, yields: true, .. } => Ruling::Send(Manner::Taken),
            Self { changed: true, yields: false, .. } => Ruling::Send(Manner::Refused),
            Self { set_back: true, yields: true, .. } => Ruling::Send(Manner::SetBack),
            Self { .. } => Ruling::Drift,
        }
    }
}

fn is_blank(value: &Json) -> bool {
    value == "" || value.as_array().is_some_and(Vec::is_empty)
}

impl Drafting<'_> {
    pub(super) fn declared_fields(&mut self) {
        let case = self.case;
        let (old, new) = (self.with_ignored_parts(case.old), self.with_ignored_parts(case.new));
        let old = if case.tenure.as_found { &Json::Null } else { old.as_ref().unwrap_or(case.old) };
        let new = new.as_ref().unwrap_or(case.new);
        self.draft.body = new.clone();

        for field in survey::fields(new, case.live, self.before) {
            if case.is_guest() {
                self.keep_orders(&field.path);
            }
            if !case.is_list(&field.path) {
                self.settle(&field, field.path.find(old));
            }
        }
        self.evict_obsolete();
        for (path, blank) in derived::stale(case.kind, old, case.new) {
            if !case.is_guest() && self.others(&path).iter().all(|it| it.is_predecessor()) {
                self.draft.is_exact |= !self.others(&path).is_empty();
                path.set(&mut self.draft.body, blank);
            }
        }
    }

    fn settle(&mut self, field: &Field<'_>, before: Option<&Json>) {
        let (case, Field { path, at, declared, live }) = (self.case, field);
        let (is_ours, others) = (self.is_ours(path), self.others(path));
        if is_ours && others.is_empty() {
            return;
        }
        // What was there before the stack has defaults that no program mentions.
        let has_written = self.before.all().any(|it| it.is(case.managers.1));
        let lenient = !has_written || others.iter().all(|it| it.is_predecessor());
        let differs = !alike(path, declared, *live, lenient && before == Some(declared));
        let is_new = before.is_none();
        let is_open = is_new && (case.aim == Aim::Patch || case.tenure.as_found);
        let yields = |holder: &Holder| {
            case.force
                || case.always_yields(holder)
                || (is_open && holder.gives_way_to_newcomers())
                || (case.aim == Aim::Patch && case.sibling(holder).is_some())
        };
        let changed = before != Some(declared)
            || *path == claim::mark()
            || (case.tenure.unsure && self.may_have_let_go(field, &others));
        let is_patch = |holder: &&Holder| case.sibling(holder).is_some_and(|it| it.is_patch);
        // As an aggregated ClusterRole's `rules`, or a `caBundle`, which charts declare empty.
        let is_placeholder = is_blank(declared)
            && before == Some(declared)
            && others.iter().any(|it| !case.always_yields(it));
        let is_ignored = case.ignored.iter().any(|it| it.covers(at)) && (live.is_some() || !is_new);
        let ruling = differs.then(|| {
            Dispute {
                changed,
                ignored: is_ignored || is_placeholder,
                patched: !(case.aim == Aim::Patch && changed) && others.iter().any(is_patch),
                yields: others.iter().all(|it| yields(it)),
                set_back: case.tenure.set_back
                    && !(case.tenure.scaled_to_zero && *path == replicas()),
            }
            .ruling()
        });

        let holder =
            others.iter().find(|it| !yields(it)).or(others.first()).map(|it| (*it).clone());
        match ruling {
            None => {}
            Some(Ruling::Send(manner)) => {
                self.draft.is_due |= *path != claim::mark();
                if holder.is_some() || manner == Manner::SetBack {
                    self.draft.taken.push(Taken {
                        path: path.clone(),
                        at: at.clone(),
                        holder,
                        manner,
                    });
                }
                self.evict_rivals(field);
            }
            Some(Ruling::Leave) => {
                let is_put_off = changed && others.iter().any(is_patch);
                self.draft.notes.extend(is_put_off.then(|| Note::Patched(at.clone())));
                return path.remove(&mut self.draft.body);
            }
            Some(Ruling::Drift) => {
                let (declared, live) = ((*declared).clone(), live.cloned());
                let yields = others.iter().all(|it| yields(it));
                self.draft.drift.push(Stray {
                    at: at.clone(),
                    entry: None,
                    declared,
                    live,
                    holder,
                    yields,
                });
                return path.remove(&mut self.draft.body);
            }
        }
        self.draft.is_exact |= !others.is_empty();

        // A value that the program overrides is wanted back, and so is a host's new one. Drift is not.
        let is_host = |it: &&Holder| case.tenure.former.contains(&it.manager) && !it.is_person();
        let is_overridden = ruling == Some(Ruling::Send(Manner::Taken)) && !others.is_empty();
        let is_renewed = is_overridden || (differs && others.iter().any(is_host));
        if case.is_guest() && !is_ours && (is_new || is_renewed) {
            if is_open {
                let hosts =
                    others.iter().filter(|it| !it.is_on_duty() && case.sibling(it).is_none());
                self.draft.intent.former.extend(hosts.map(|it| it.manager.clone()));
            }
            self.keep_original(path, &others, is_renewed, false);
        }
    }

    /// Whether a write that was cut short may have removed the field, or given it back.
    fn may_have_let_go(&self, Field { path, live, .. }: &Field<'_>, others: &[&Holder]) -> bool {
        let case = self.case;
        let is_original = case.tenure.original(path).is_some_and(|original| {
            FieldPath(path.0[original.path.0.len()..].into()).find(&original.value) == *live
        });
        let is_beneath =
            |holder: &&Holder| case.aim == Aim::Patch && case.sibling(holder).is_some();
        is_original || others.iter().all(is_beneath)
    }

    /// Notes the live value, or else the one that a guest of the same stack found there.
    pub(super) fn keep_original(
        &mut self,
        path: &FieldPath,
        holders: &[&Holder],
        anew: bool,
        evicted: bool,
    ) {
        if holders.is_empty() && self.is_in_addition(path) {
            return;
        }
        let (case, originals) = (self.case, &mut self.draft.intent.originals);
        let Some(value) = path.find(case.live).cloned() else { return };
        let guest = holders
            .iter()
            .filter_map(|it| case.sibling(it))
            .find(|it| it.tenure.origin == case.tenure.origin);
        let found = match guest {
            Some(guest) => guest.tenure.original(path).cloned(),
            None => {
                let holders = holders.iter().copied().cloned().collect();
                Some(Original { path: path.clone(), value, holders, evicted })
            }
        };
        match (originals.iter_mut().find(|it| path.is_within(&it.path)), found) {
            (Some(known), Some(found))
                if anew && known.path == *path && known.value != found.value =>
            {
                *known = found
            }
            (None, Some(found)) => originals.push(found),
            _ => {}
        }
    }

    /// Whether a field is a default that came with something that we added, or with a type that we set.
    fn is_in_addition(&self, path: &FieldPath) -> bool {
        let originals = &self.case.tenure.originals;
        let was_there =
            |part: &FieldPath| originals.iter().any(|it| !it.evicted && it.path.is_within(part));
        let is_ours_alone = |part: &FieldPath| self.is_ours(part) && self.others(part).is_empty();
        (2..=path.0.len()).map(|length| path.prefix(length)).any(|part| {
            let is_added = part != *path && is_ours_alone(&part) && !was_there(&part);
            is_added || derived::governor(&part).is_some_and(|it| is_ours_alone(&it))
        })
    }

    /// `object` with the live values at the ignored paths inside its fields, if there are any.
    ///
    /// Such a field, a list with no key for one, is sent whole when another part of it changes.
    fn with_ignored_parts(&self, object: &Json) -> Option<Json> {
        let case = self.case;
        case.ignored.first()?;
        let mut seen = object.clone();
        for Field { path, at, live, .. } in survey::fields(object, case.live, self.before) {
            let is_whole = |live: &&Json| live.is_array() || live.is_object();
            let is_covered = case.ignored.iter().any(|it| it.covers(&at));
            if let Some(live) = live.filter(is_whole).filter(|_| !is_covered)
                && matches!(at.0.last(), Some(Segment::Key(_)))
            {
                path.set(&mut seen, live.clone());
            }
        }
        let (seen, mut object) = (properties(seen), properties(object.clone()));
        for pattern in case.ignored {
            pattern.restore(&seen, &mut object);
        }
        Value::Object(object).to_exposed_json()
    }
}
