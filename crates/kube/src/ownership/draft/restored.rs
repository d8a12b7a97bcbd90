//! What a guest gives back: the old values of the fields that it no longer declares.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{Aim, Drafting, Note, Sibling, dropped::replicas};
use crate::ownership::{claim, managers::Holder, path::FieldPath, survey, tenure::Original};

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
            let in_use = if is_evicted { path.parent() } else { path.clone() };
            let is_held = path == replicas() && self.draft.intent.holds_replicas;
            if in_use.find(case.new).is_some() || is_held || case.is_list(&path) {
                continue;
            }
            self.draft.after.originals.retain(|it| it.path != path);
            if self.is_ours(&in_use) {
                self.give_back(&path, original);
            }
        }
    }

    fn give_back(&mut self, path: &FieldPath, original: Option<&Original>) {
        let live = path.find(self.case.live);
        if self.draft.removed.iter().any(|it| path.is_within(it)) {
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
        let (case, held) = (self.case, self.before.fields_of(self.case.managers.1));
        // Each field comes right after its parts.
        let is_leaf = |at: &usize| *at == 0 || !held[at - 1].is_within(&held[*at]);
        for path in (0..held.len()).filter(is_leaf).map(|at| &held[at]) {
            if let Some(value) =
                path.find(case.live).filter(|_| *path != claim::mark() && !case.is_list(path))
            {
                self.pass_on(path, value.clone(), Vec::new());
            }
        }
    }
}
