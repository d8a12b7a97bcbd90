//! The keys of `data` that hold entries. Whoever holds such a key, we write our entries alone.

use plumb_core::{Problem, PropertyPath, Segment};

use super::{Drafting, Note, Stray};
use crate::object::annotations::{MERGE_ENTRIES, PATCH_FORCE};
use crate::ownership::{
    entries::{
        self, List, Merge, Share,
        claims::{self, Claim},
    },
    path::FieldPath,
    tenure::{Origin, Original},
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
        for (key, share) in &case.tenure.shares {
            if case.new["data"].get(key).is_some() && !case.lists.contains_key(key) {
                self.end_sharing(key, share)?;
            }
        }
        claims::note(&mut self.draft.body, case.managers.1, &self.draft.after.shares);
        Ok(())
    }

    /// The program keeps the key, and no longer asks for its entries to be merged.
    fn end_sharing(&mut self, key: &str, share: &Share) -> Result<(), Problem> {
        let (case, none) = (self.case, &List::default());
        // A write that was cut short may have put anything there.
        let Ok(live) = &entries::read(case.live, key) else { return Ok(()) };
        let old = &entries::read(case.old, key).unwrap_or_default();
        let rest =
            Merge { live, old, new: none, share, set_back: false, borrows: true, claim: &|_| None }
                .run();
        if !(rest.is_empty || case.force || case.tenure.unsure) {
            return Err(Problem::new(format!("`data.{key}` has entries of others, and is no longer to be merged"))
                .detail("Nothing was written.")
                .hint(format!("put the annotation `{MERGE_ENTRIES}` back, or set `{PATCH_FORCE}` to overwrite them")));
        }
        let (path, originals) = (FieldPath::of(&["data", key]), &mut self.draft.intent.originals);
        if case.is_guest()
            && (share.was_there || !rest.is_empty)
            && case.tenure.original(&path).is_none()
        {
            let value = rest.text.map_or_else(
                || case.live["data"][key].clone(),
                |it| entries::encode(case.live, &it),
            );
            originals.retain(|it| it.path != path);
            originals.push(Original { path, value, holders: Vec::new(), evicted: false });
            self.draft.after.originals.clone_from(originals);
        }
        self.draft.claims_change = true;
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
        // A Patch of this stack may not have written yet, as in a preview.
        let siblings = || {
            case.siblings.iter().filter(|it| !it.in_flux).filter_map(|it| it.tenure.shares.get(key))
        };
        let claim = |id: &str| {
            let noted = claims::of_others(case.live, case.managers.into(), key, id);
            noted.or_else(|| {
                siblings().any(|it| it.entries.contains_key(id)).then_some(Claim::Added)
            })
        };
        let merged = Merge {
            live: &live,
            old: &old,
            new: &new,
            share: &share,
            set_back,
            borrows,
            claim: &claim,
        }
        .run();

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
        notes.extend(merged.left.into_iter().map(|id| Note::Shared(key.into(), id)));
        // An import writes nothing for its own sake.
        self.draft.claims_change |=
            merged.after.entries.keys().ne(share.entries.keys()) && !tenure.as_found;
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
