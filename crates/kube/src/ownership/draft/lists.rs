//! The keys of `data` that hold entries. Whoever holds such a key, we write our entries alone.

use plumb_core::{Problem, PropertyPath, Segment};

use super::{Drafting, Note, Stray};
use crate::ownership::{
    entries::{self, List, Merge, Share},
    path::FieldPath,
    tenure::Origin,
};

impl Drafting<'_> {
    pub(super) fn lists(&mut self) -> Result<(), Problem> {
        let case = self.case;
        let declared = case.lists.iter().filter(|(key, _)| case.new["data"].get(key).is_some());
        let dropped =
            case.tenure.shares.iter().filter(|(key, _)| case.new["data"].get(key).is_none());
        self.draft.after.shares.clear();
        for (key, field) in declared.chain(dropped.map(|(key, share)| (key, &share.field))) {
            self.list(key, field)?;
        }
        Ok(())
    }

    fn list(&mut self, key: &str, field: &str) -> Result<(), Problem> {
        let (case, tenure, path) = (self.case, self.case.tenure, FieldPath::of(&["data", key]));
        let live = entries::read(case.live, key).map_err(|why| {
            Problem::new(format!("`data.{key}` in the cluster is not a list of entries"))
                .detail(why)
                .detail("Nothing was written, so that nobody's entries are lost.")
        })?;
        let new = entries::declared(case.new, key, field)?;
        let old =
            entries::read(case.old, key).ok().filter(|_| !tenure.as_found).unwrap_or_default();
        let share =
            tenure.shares.get(key).filter(|it| it.field == field).cloned().unwrap_or_else(|| {
                let was_ours = tenure.origin == Origin::Created && path.find(case.old).is_some();
                let none = List::default();
                let share = Share::whole(if was_ours { &old } else { &none }, field);
                Share { was_there: !was_ours && path.find(case.live).is_some(), ..share }
            });
        let at = PropertyPath(["data", key].map(|it| Segment::Key(it.into())).into());
        let is_ignored = case.ignored.iter().any(|it| it.covers(&at));
        let set_back = tenure.unsure || (tenure.set_back && !is_ignored);
        let borrows = !(tenure.origin == Origin::Imported && tenure.as_found);
        let merged =
            Merge { live: &live, old: &old, new: &new, share: &share, set_back, borrows }.run();

        let holder = self.others(&path).first().map(|it| (*it).clone());
        let drift =
            merged.drift.into_iter().filter(|_| !is_ignored).map(|(id, declared, live)| Stray {
                at: at.clone(),
                entry: Some(id),
                declared,
                live,
                holder: holder.clone(),
                yields: true,
            });
        self.draft.drift.extend(drift);
        let notes = &mut self.draft.notes;
        notes.extend(merged.displaced.into_iter().map(|id| Note::Displaced(key.into(), id)));
        notes.extend(merged.restored.into_iter().map(|id| Note::Reinstated(key.into(), id)));
        self.draft.intent.shares.insert(key.into(), merged.during);
        self.draft.is_exact = true;
        self.draft.leaves_entries |= !merged.is_empty;
        self.draft.is_due |= merged.text.is_some();

        let (current, declared) = (path.find(case.live), path.find(case.new));
        let text = merged.text.map(|text| entries::encode(case.live, &text));
        let kept = current.filter(|_| self.is_ours(&path)).cloned();
        path.remove(&mut self.draft.body);
        if let Some(declared) = declared {
            self.draft.after.shares.insert(key.into(), merged.after);
            let first = (current.is_none() && new.is_empty()).then(|| declared.clone());
            text.or(kept).or(first).into_iter().for_each(|it| path.set(&mut self.draft.body, it));
        } else if merged.is_empty && !share.was_there {
            if current.is_some() && (holder.is_some() || kept.is_none()) {
                self.seize(&path, |_| true);
            }
        } else if let Some(text) = text.or(kept) {
            self.pass_on(&path, text, Vec::new());
        }
        Ok(())
    }
}
