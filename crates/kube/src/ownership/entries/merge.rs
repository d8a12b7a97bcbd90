//! Puts the program's entries into a list that others write too.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{Entry, List, Share, claims::Claim};

pub(crate) struct Merge<'a> {
    pub(crate) live: &'a List,
    /// What the program declared before, and what it declares now.
    pub(crate) old: &'a List,
    pub(crate) new: &'a List,
    pub(crate) share: &'a Share,
    /// Whether entries that others have changed are set back.
    pub(crate) set_back: bool,
    /// Whether an entry that is there already is put back once the program drops it.
    pub(crate) borrows: bool,
    /// Whether another stack or Patch declares the entry of this identity.
    pub(crate) claim: &'a dyn Fn(&str) -> Option<Claim>,
}

#[derive(Debug, Default)]
pub(crate) struct Merged {
    /// `None` if the live list is right as it is.
    pub(crate) text: Option<String>,
    pub(crate) is_empty: bool,
    /// Our share before the write, when the old entries and the new may be there, and after it.
    pub(crate) during: Share,
    pub(crate) after: Share,
    /// The identities of the foreign entries that ours replace, and of those that come back.
    pub(crate) displaced: Vec<String>,
    pub(crate) restored: Vec<String>,
    /// Those that we drop, and that stay for another who declares them.
    pub(crate) left: Vec<String>,
    /// Our entries that others have changed: the identity, the declared value and the live one.
    pub(crate) drift: Vec<(String, Json, Option<Json>)>,
}

impl Merge<'_> {
    pub(crate) fn run(&self) -> Merged {
        let (share, live) = (self.share, &self.live.entries);
        let mut merged =
            Merged { during: share.clone(), after: share.clone(), ..Merged::default() };
        let mut slots: Vec<_> = live.iter().map(|entry| vec![entry.clone()]).collect();
        let mut added = Vec::new();

        let mut seen = BTreeSet::new();
        let declared = self.new.entries.iter().filter_map(|entry| entry.id(&share.field));
        for id in declared.chain(share.entries.keys().cloned()).filter(|id| seen.insert(id.clone()))
        {
            let (old, new) = (self.group(self.old, &id), self.group(self.new, &id));
            let places = self.places(&id, &old, &new);
            let unrecorded =
                new.iter().filter(|it| !old.contains(it) && !share.pending.contains(it));
            merged.during.pending.extend(unrecorded.cloned());
            let present: Vec<_> = places.iter().map(|at| live[*at].clone()).collect();
            let wanted = match share.entries.get(&id) {
                None => {
                    let displaced = if self.borrows { present.clone() } else { Vec::new() };
                    merged
                        .displaced
                        .extend((!present.is_empty() && present != new).then(|| id.clone()));
                    let is_joined = (self.claim)(&id) == Some(Claim::Added);
                    for share in [&mut merged.during, &mut merged.after] {
                        share.entries.insert(id.clone(), displaced.clone());
                        share.joined.extend(is_joined.then(|| id.clone()));
                    }
                    new
                }
                Some(displaced) if new.is_empty() => {
                    merged.after.entries.remove(&id);
                    merged.after.joined.remove(&id);
                    let is_wanted = (self.claim)(&id).is_some();
                    if present.is_empty() || !(is_wanted || share.borrows(&id)) {
                        Vec::new()
                    } else {
                        if is_wanted { &mut merged.left } else { &mut merged.restored }.push(id);
                        // What somebody has rewritten is no longer ours to put back.
                        let is_ours =
                            present.iter().all(|it| old.contains(it) || share.pending.contains(it));
                        if is_ours && !displaced.is_empty() { displaced.clone() } else { continue }
                    }
                }
                Some(_) if present != new && old == new && !self.set_back => {
                    merged.drift.extend(data(&new).map(|new| (id, new, data(&present))));
                    continue;
                }
                Some(_) => new,
            };
            match places.split_first() {
                _ if wanted == present => {}
                None => added.extend(wanted),
                Some((first, rest)) => {
                    slots[*first] = wanted;
                    rest.iter().for_each(|at| slots[*at].clear());
                }
            }
        }

        let result: Vec<_> = slots.iter().flatten().chain(&added).cloned().collect();
        merged.after.pending.clear();
        merged.is_empty = result.is_empty();
        merged.text =
            (result != *live).then(|| match self.live.is_blank() && result == self.new.entries {
                true => self.new.text.clone(),
                false => self.live.rewritten(&slots, &added),
            });
        merged
    }

    fn group(&self, list: &List, id: &str) -> Vec<Entry> {
        list.entries.iter().filter(|it| self.has_id(it, id)).cloned().collect()
    }

    fn has_id(&self, entry: &Entry, id: &str) -> bool {
        entry.id(&self.share.field).as_deref() == Some(id)
    }

    /// Where the entries are that ours of this identity take the place of.
    ///
    /// Somebody may have added another of the same identity beside ours, and that one is theirs.
    fn places(&self, id: &str, old: &[Entry], new: &[Entry]) -> Vec<usize> {
        let live = &self.live.entries;
        let all: Vec<_> = (0..live.len()).filter(|at| self.has_id(&live[*at], id)).collect();
        let like = |group: &[Entry]| -> Vec<_> {
            all.iter().copied().filter(|at| group.contains(&live[*at])).collect()
        };
        let edited = match self.share.entries.contains_key(id) {
            true => all.iter().copied().take(1).collect(),
            false => all.clone(),
        };
        [like(old), like(new), like(&self.share.pending)]
            .into_iter()
            .find(|it| !it.is_empty())
            .unwrap_or(edited)
    }
}

fn data(group: &[Entry]) -> Option<Json> {
    match group {
        [] => None,
        [only] => Some(only.data.clone()),
        several => Some(several.iter().map(|entry| entry.data.clone()).collect()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Merges `new` into `live` for one who has declared `old`, and has so come by `share`.
    fn merge(live: &str, old: &str, new: &str, share: Option<Share>, set_back: bool) -> Merged {
        let [live, old, new] = [live, old, new].map(|text| List::parse(text).unwrap());
        let field = if live.text.contains("id") || new.text.contains("id") { "id" } else { "" };
        let share = share.unwrap_or_else(|| Share::whole(&old, field));
        Merge {
            live: &live,
            old: &old,
            new: &new,
            share: &share,
            set_back,
            borrows: true,
            claim: &|_| None,
        }
        .run()
    }

    #[test]
    fn ours_come_and_go_and_the_rest_keeps_its_text() {
        for (case, live, old, new, expected) in [
            ("requoted", "- id: a\n- id: x", "- id: a", r#"[{"id": 'a'}]"#, None),
            ("reordered", "- id: a\n- id: b", "- id: a\n- id: b", "- id: b\n- id: a", None),
            ("first", "", "", "[{id: a}]", Some("[{id: a}]")),
            (
                "added",
                "  # Ops\n  - id: 'x'   # on call\n    g: [1]",
                "",
                "- id: a\n  g:\n  - 2",
                Some("  # Ops\n  - id: 'x'   # on call\n    g: [1]\n  - id: a\n    g:\n    - 2\n"),
            ),
            (
                "changed",
                "- id: a\n- id: x",
                "- id: a",
                "- {id: a, g: 1}",
                Some("- {id: a, g: 1}\n- id: x\n"),
            ),
            (
                "dropped",
                "- id: a\n# Ops\n- id: x\n- no: name",
                "- id: a",
                "",
                Some("# Ops\n- id: x\n- no: name\n"),
            ),
            ("dropped though edited", "- {id: a, g: 1}\n- id: x", "- id: a", "", Some("- id: x\n")),
            (
                "their twin stays",
                "- {id: a, g: 1}\n- id: a",
                "- id: a",
                "",
                Some("- {id: a, g: 1}\n"),
            ),
            ("only a comment", "  # - id: x\n[]", "", "- id: a", Some("  # - id: x\n- id: a\n")),
            ("the last but a comment", "# Ops\n- id: a", "- id: a", "", Some("# Ops\n[]\n")),
            ("the last", "- id: a", "- id: a", "", Some("[]\n")),
            ("flow style", "[{id: x}]", "", "- id: a", Some("- {\"id\":\"x\"}\n- id: a\n")),
            (
                "an anchor goes",
                "- {id: a, g: &g 1}\n- {id: x, g: *g}",
                "- {id: a, g: 1}",
                "",
                Some("- {\"g\":1,\"id\":\"x\"}\n"),
            ),
            (
                "JSON",
                r#"[{"id":"a"},{"id":"x"}]"#,
                "- id: a",
                "",
                Some("[\n  {\n    \"id\": \"x\"\n  }\n]\n"),
            ),
            ("accounts", "- 012345670123\n- 7", "- '7'", "- '8'", Some("- 012345670123\n- '8'\n")),
            ("a quoted account", "- 012345670123", "", "- '012345670123'", None),
        ] {
            assert_eq!(merge(live, old, new, None, false).text.as_deref(), expected, "{case}");
        }
    }

    /// A list whose entries have distinct ids that begin with `owner`, in any layout.
    fn lists(owner: &'static str) -> impl Strategy<Value = String> {
        let layouts = prop::sample::select(vec![
            "- id: ID\n  g: [G]\n",
            "- {id: 'ID', g: [G]} # why\n",
            "# Ops\n- g:\n  - G\n\n  id: ID\n",
            "-\n  id: ID\n  note: |\n    - id: G\n    # no comment\n",
        ]);
        prop::collection::btree_map(0..4_u8, (layouts, 0..3_u8), 0..4).prop_map(move |entries| {
            let entry = |(id, (layout, group)): (u8, (&str, u8))| {
                layout.replace("ID", &format!("{owner}{id}")).replace('G', &group.to_string())
            };
            entries.into_iter().map(entry).collect()
        })
    }

    proptest! {
        #[test]
        fn ours_become_what_is_declared_and_theirs_stay_as_they_are(
            (above, below) in (lists("above"), lists("below")),
            (old, new) in (lists("ours"), lists("ours")),
            margin in " {0,3}",
        ) {
            let whole = [&*above, &old, &below].concat();
            let live: String = whole.lines().map(|line| format!("{margin}{line}\n")).collect();
            let merged = merge(&live, &old, &new, None, false);
            let text = merged.text.unwrap_or(live);

            let data = |text: &str| List::parse(text).unwrap().entries.into_iter().map(|it| it.data);
            let (mut ours, theirs): (Vec<_>, Vec<_>) =
                data(&text).partition(|it| it["id"].as_str().unwrap().starts_with("ours"));
            ours.sort_by_key(|it| it["id"].to_string());
            prop_assert_eq!(ours, data(&new).collect::<Vec<_>>());
            prop_assert_eq!(theirs, data(&(above + &below)).collect::<Vec<_>>());
            prop_assert_eq!(merge(&text, &new, &new, Some(merged.after), false).text, None);
        }

        #[test]
        fn any_list_that_is_read_can_be_added_to(live in "(- |  |\n|\r\n|id: |[a#é|\\[\\]{}'\t]|&x |\\*x){0,14}") {
            crate::laws::entries(&live);
        }
    }

    #[test]
    fn an_entry_that_was_there_first_comes_back() {
        let (theirs, ours) = ("- {id: a, g: 0}\n", "- {id: a, g: 1}\n");
        let taken = merge(theirs, "", ours, None, false);
        assert_eq!(
            (taken.text.as_deref(), &taken.displaced[..]),
            (Some(ours), &["a".to_owned()][..])
        );
        // The write has happened, and has not been recorded.
        assert_eq!(merge(ours, "", "", Some(taken.during), false).text.as_deref(), Some(theirs));
        let back = merge(ours, ours, "", Some(taken.after.clone()), false);
        assert_eq!((back.text.as_deref(), back.after.entries.len()), (Some(theirs), 0));
        assert_eq!(merge("- {id: a, g: 2}", ours, "", Some(taken.after), false).text, None);
    }

    #[test]
    fn an_entry_that_two_declare_goes_with_the_last_unless_it_was_there_first() {
        let [none, both] = ["", "- id: a"].map(|text| List::parse(text).unwrap());
        let run = |old, new, share: &Share, claim| {
            Merge {
                live: &both,
                old,
                new,
                share,
                set_back: false,
                borrows: true,
                claim: &|_| claim,
            }
            .run()
        };
        let first = Share::whole(&both, "id");
        assert_eq!(run(&both, &none, &first, Some(Claim::Added)).text, None);
        for (claim, goes) in [(Claim::Added, true), (Claim::Borrowed, false)] {
            let second = run(&none, &both, &Share::whole(&none, "id"), Some(claim)).after;
            assert_eq!(run(&both, &none, &second, None).is_empty, goes, "{claim:?}");
        }
    }

    #[test]
    fn what_others_did_to_our_entries_is_drift_until_it_is_set_back() {
        let (live, ours) = ("- {id: a, g: 2}\n- id: x", "- id: a\n- id: b");
        let left = merge(live, ours, ours, None, false);
        assert_eq!((left.text, left.drift.len()), (None, 2));
        assert_eq!(
            merge(live, ours, ours, None, true).text.unwrap(),
            "- id: a\n- id: x\n- id: b\n"
        );
    }
}
