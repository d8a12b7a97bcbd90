//! The live fields that can't stand beside those that are sent.

use serde_json::Value as Json;

use super::{Aim, Drafting, Manner, Taken};
use crate::{
    object::{choices, derived},
    ownership::{
        path::{FieldPath, Step},
        survey::Field,
        tenure::Original,
    },
};

impl Drafting<'_> {
    pub(super) fn evict_obsolete(&mut self) {
        let case = self.case;
        let mut paths = derived::obsolete(case.kind, &self.draft.body, case.live);
        // Only a guest must know what these were.
        if case.is_guest() {
            paths.extend(derived::wiped(case.kind, &self.draft.body, case.live));
        }
        for path in paths.iter().filter(|path| path.find(case.new).is_none()) {
            self.evict(path);
        }
    }

    /// Removes the defaults that came with our values, and can't stand beside the restored ones.
    pub(super) fn evict_leftovers(&mut self) {
        for path in derived::obsolete(self.case.kind, &self.draft.body, self.case.live) {
            if self.before.holders(&path).is_empty() && !self.draft.removed.contains(&path) {
                self.seize(&path, |_| false);
            }
        }
    }

    /// Makes room for a field that the live object lacks.
    pub(super) fn evict_rivals(&mut self, field: &Field<'_>) {
        let case = self.case;
        let choices = choices::rivals(case.kind, &field.path, case.live).unwrap_or_default();
        for path in choices.into_iter().chain(namesakes(field, case.live)) {
            if field.live.is_some() || path.find(case.new).is_some() {
                continue;
            }
            let holder = self.others(&path).first().map(|it| (*it).clone());
            let manner = if self.evict(&path) { Manner::Evicted } else { Manner::Refused };
            let taken = Taken { path, at: field.at.clone(), holder, manner };
            self.draft.taken.extend(taken.holder.is_some().then_some(taken));
        }
    }

    /// Removes a field, and says so, unless a controller holds it.
    fn evict(&mut self, path: &FieldPath) -> bool {
        let (case, others) = (self.case, self.others(path));
        let is_open = case.force || case.aim == Aim::Patch || case.tenure.as_found;
        let is_declared = path.find(case.old).is_some() && !case.tenure.as_found;
        if !others
            .iter()
            .all(|it| case.always_yields(it) || (is_open && it.gives_way_to_newcomers()))
        {
            return false;
        }
        if case.is_guest() && is_declared {
            self.fold_originals(path);
        } else if case.is_guest() {
            self.keep_original(path, &others, false, true);
        }
        // An apply removes what we alone have declared.
        if !(is_declared && others.is_empty() && self.is_ours(path)) {
            self.seize(path, |_| true);
        }
        true
    }

    /// Makes one original of those inside `path`, which comes back only when there is room for it.
    fn fold_originals(&mut self, path: &FieldPath) {
        // What its host has there besides goes too, and is to come back.
        let mut object = self.case.live.clone();
        let names = path.find(self.case.live).and_then(Json::as_object).into_iter().flatten();
        let parts = names.map(|(name, _)| path.field(name));
        let parts = parts.chain(self.before.leaves_of(self.case.managers.1));
        for added in parts.filter(|it| it.is_within(path) && self.others(it).is_empty()) {
            added.remove(&mut object);
        }
        let originals = &mut self.draft.intent.originals;
        let parts: Vec<_> = originals.extract_if(.., |it| it.path.is_within(path)).collect();
        parts.iter().for_each(|part| part.path.set(&mut object, part.value.clone()));
        if let Some((value, first)) = path.find(&object).zip(parts.first()) {
            let (path, value, holders) = (path.clone(), value.clone(), first.holders.clone());
            originals.push(Original { path, value, holders, evicted: true });
        }
    }
}

/// A port whose number has been changed is another element to the server, which refuses two of one name.
fn namesakes(field: &Field<'_>, live: &Json) -> Vec<FieldPath> {
    let (list, name) = (field.path.parent(), &field.declared["name"]);
    let is_port = name.is_string() && list.0.last().is_some_and(|it| it.is_field("ports"));
    let Some(key) = field.path.0.last().and_then(Step::key).filter(|_| is_port) else {
        return Vec::new();
    };
    let elements = list.find(live).and_then(Json::as_array).into_iter().flatten();
    let path = |element| list.join(Step::to_element(element, key.keys().map(String::as_str)));
    elements.filter(|it| it["name"] == *name).map(path).collect()
}
