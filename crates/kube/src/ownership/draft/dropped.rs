//! The fields that the program no longer declares.

use super::{Drafting, Note};
use crate::ownership::{
    managers::Holder,
    path::{FieldPath, Step},
    survey::{self, Field},
};

pub(super) fn replicas() -> FieldPath {
    FieldPath::of(&["spec", "replicas"])
}

impl Drafting<'_> {
    pub(super) fn dropped_fields(&mut self) {
        let case = self.case;
        let was_declared = replicas().find(case.old).is_some() && !case.tenure.as_found;
        self.draft.intent.holds_replicas = false;
        if !case.is_parting() && (was_declared || case.tenure.holds_replicas) {
            self.hold_replicas();
        }
        // What a guest stops declaring is given back, and never taken from anybody.
        if case.is_parting() || case.is_guest() || case.tenure.as_found || case.old == case.new {
            return;
        }
        for field in survey::fields(case.old, case.live, self.before) {
            let is_held = field.path == replicas() && self.draft.intent.holds_replicas;
            if field.live.is_some()
                && !is_held
                && !case.is_list(&field.path)
                && field.path.find(case.new).is_none()
            {
                self.drop_field(&field);
            }
        }
    }

    /// Left out, `replicas` would fall to one at once, and an autoscaler may be declared later on.
    fn hold_replicas(&mut self) {
        let (case, path) = (self.case, replicas());
        let Some(live) = path.find(case.live).filter(|_| path.find(case.new).is_none()) else {
            return;
        };
        let is_free =
            self.others(&path).iter().all(|it| !case.is_guest() && case.always_yields(it));
        if is_free && live.is_number() && (*live != 1 || case.is_guest()) {
            self.handed.revoke(|it| !it.is(case.managers.1), |it| *it == path);
            path.set(&mut self.draft.body, live.clone());
            self.draft.intent.holds_replicas = true;
            self.draft.notes.push(Note::Replicas(live.clone()));
        }
    }

    fn drop_field(&mut self, field: &Field<'_>) {
        let (case, others) = (self.case, self.others(&field.path));
        if let Some(holder) = others.iter().find(|it| !case.always_yields(it)) {
            return self.draft.notes.push(Note::LetGo(field.at.clone(), holder.manager.clone()));
        }
        if !others.is_empty() || !self.is_ours(&field.path) {
            self.seize(&field.path, |_| true);
        }

        // Whoever wrote a field holds the defaults that the server put beside it, and those go too.
        // What another person has added stays, if it can stand without our part.
        let whole = self.dropped_whole(&field.path);
        let is_indivisible = match whole.0.last() {
            Some(Step::Field(name)) => name.ends_with("Probe"),
            _ => true,
        };
        let gives_way = |it: &Holder| {
            let is_bystander = it.is_person() && !others.contains(&it);
            case.always_yields(it) && (is_indivisible || !is_bystander)
        };
        let others = self.others(&whole);
        if others.iter().any(|it| gives_way(it)) || (others.is_empty() && !self.is_ours(&whole)) {
            self.seize(&whole, gives_way);
        }
    }

    /// The largest part around a dropped field that goes with it. An open map or a list with keys is
    /// never one: others may have their own things in it.
    fn dropped_whole(&self, path: &FieldPath) -> FieldPath {
        let is_whole = |length: &usize| {
            let (part, next) = (path.prefix(*length), &path.0[*length]);
            matches!(next, Step::Field(_))
                && !survey::is_open(&part)
                && part.find(self.case.new).is_none()
        };
        path.prefix((1..path.0.len()).find(is_whole).unwrap_or(path.0.len()))
    }

    /// Takes all at `path` from the holders that give way, so that the apply removes it.
    pub(super) fn seize(&mut self, path: &FieldPath, gives_way: impl Fn(&Holder) -> bool) {
        let us = self.case.us();
        self.handed.revoke(|it| !it.is(&us.manager) && gives_way(it), |it| it.is_within(path));
        if self.handed.holders(path).iter().all(|it| it.is(&us.manager)) {
            self.handed.grant(&us, path);
            self.draft.removed.push(path.clone());
        }
    }
}
