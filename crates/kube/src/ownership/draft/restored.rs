//! What a guest gives back: the old values of the fields that it no longer declares.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::{Aim, Drafting, Note, Sibling, dropped::replicas};
use crate::{
    object::{choices, derived},
    ownership::{
        claim, entries::claims, managers::Holder, path::FieldPath, survey, tenure::Original,
    },
};

impl Drafting<'_> {
    pub(super) fn restore(&mut self) {
        let case = self.case;
        if case.is_parting() && !self.before.fields_of(case.managers.1).is_empty() {
            self.draft.is_exact = true;
            self.release();
        }
        if case.aim == Aim::Leave {
            return self.leave_values();
        }
        if !case.is_guest() {
            return;
        }

        let originals = self.draft.intent.originals.clone();
        let declared =
            survey::fields(case.old, case.live, self.before).into_iter().map(|it| it.path);
        let paths: BTreeSet<_> =
            originals.iter().map(|it| it.path.clone()).chain(declared).collect();
        for path in paths {
            let original = originals.iter().find(|it| it.path == path);
            let is_evicted = original.is_some_and(|it| it.evicted);
            let is_held = path == replicas() && self.draft.intent.holds_replicas;
            let is_crowded = is_evicted && self.lacks_room(&path);
            if path.find(case.new).is_some() || is_crowded || is_held || case.is_list(&path) {
                continue;
            }
            self.draft.after.originals.retain(|it| it.path != path);
            let governor = derived::governor(&path).filter(|_| is_evicted);
            let mut rivals = choices::rivals(case.kind, &path, case.live).unwrap_or_default();
            rivals.extend(governor);
            let is_superseded = rivals.iter().any(|rival| !self.others(rival).is_empty());
            let held = if is_evicted { path.parent() } else { path.clone() };
            if self.is_ours(&held) && !is_superseded {
                self.give_back(&path, original);
            }
        }
        self.evict_leftovers();
    }

    /// Whether the program still declares what an evicted field made way for.
    fn lacks_room(&self, path: &FieldPath) -> bool {
        match choices::rivals(self.case.kind, path, self.case.new) {
            Some(rivals) => !rivals.is_empty(),
            None => derived::governor(path)
                .unwrap_or_else(|| path.parent())
                .find(self.case.new)
                .is_some(),
        }
    }

    fn give_back(&mut self, path: &FieldPath, original: Option<&Original>) {
        let live = path.find(self.case.live);
        if self.draft.removed.iter().any(|it| path.is_within(it)) {
            return;
        }
        if let Some(original) = original.filter(|it| !it.evicted && it.value.is_object())
            && self.give_back_parts(original)
        {
            return;
        }
        // Somebody who holds it too has come to want our value.
        let is_wanted = live.is_some() && !self.others(path).is_empty();
        let beneath = match is_wanted {
            true => original.and(live).map(|live| (live.clone(), Vec::new())),
            false => self.beneath(path, original),
        };
        let Some((value, heirs)) = beneath else { return };
        self.draft.notes.extend((live != Some(&value)).then(|| Note::Restored(path.clone())));
        self.pass_on(path, value, heirs);
    }

    /// A map that its holder had left empty looked like one field. Says whether it has proved not to be.
    fn give_back_parts(&mut self, whole: &Original) -> bool {
        let mut parts = self.before.leaves_of(self.case.managers.1);
        parts.retain(|part| part.is_within(&whole.path) && *part != whole.path);
        if !parts.is_empty() {
            self.pass_on(&whole.path, json!({}), whole.holders.clone());
        }
        for path in &parts {
            let inner = FieldPath(path.0[whole.path.0.len()..].into());
            let part = |value: &Json| Original {
                path: path.clone(),
                value: value.clone(),
                ..whole.clone()
            };
            self.give_back(path, inner.find(&whole.value).map(part).as_ref());
        }
        !parts.is_empty()
    }

    /// What the field would be without us, and whose. The stack may have declared it anew meanwhile.
    fn beneath(
        &self,
        path: &FieldPath,
        original: Option<&Original>,
    ) -> Option<(Json, Vec<Holder>)> {
        let case = self.case;
        let settled = || case.siblings.iter().filter(|it| !it.in_flux);
        let declares = |it: &Sibling| {
            let holder = Holder::applier(&it.manager, &case.kind.api_version());
            Some((path.find(&it.declared)?.clone(), vec![holder]))
        };
        let patches_first = settled().filter(|it| it.is_patch).chain(settled());
        let was_dropped =
            |it: &&Original| it.holders.iter().any(|it| settled().any(|own| it.is(&own.manager)));
        let original = original.filter(|it| it.evicted || !was_dropped(it));
        patches_first
            .into_iter()
            .find_map(declares)
            .or_else(|| original.map(|it| (it.value.clone(), it.holders.clone())))
    }

    fn leave_values(&mut self) {
        let case = self.case;
        let is_mark = |path: &FieldPath| {
            *path == claim::mark() || claims::is_annotation(path, case.managers.1)
        };
        for path in &self.before.leaves_of(case.managers.1) {
            if let Some(value) =
                path.find(case.live).filter(|_| !is_mark(path) && !case.is_list(path))
            {
                self.pass_on(path, value.clone(), Vec::new());
            }
        }
    }
}
