//! Where a later run departs from a saved plan. No value is quoted, as any may be secret.

use std::collections::BTreeSet;

use plumb_core::Urn;

use super::{
    Action, Blueprint, Planned,
    image::{Image, listed},
};

impl Blueprint {
    /// How a later preview differs from this one, with a line for each resource.
    pub fn departures(&self, later: &Self) -> Vec<String> {
        let urns: BTreeSet<_> = self.resources.keys().chain(later.resources.keys()).collect();
        let declared = urns.into_iter().filter_map(|urn| {
            let what = match (self.resources.get(urn), later.resources.get(urn)) {
                (Some(planned), Some(now)) => planned.departure(now)?,
                (Some(_), None) => "the program no longer declares it".into(),
                (None, _) => "it is not in the plan".into(),
            };
            Some(format!("{urn}: {what}"))
        });
        let added = later.removals.difference(&self.removals).map(|it| (it, "now"));
        let dropped = self.removals.difference(&later.removals).map(|it| (it, "no longer"));
        let removals = added.chain(dropped).map(|((urn, action), when)| {
            format!("{urn}: it would {when} be {}", action.participle())
        });
        // A Release's objects are no resources, and show only in its render.
        let memos = later.memos.iter().filter(|(key, text)| self.memos.get(*key) != Some(text));
        let memos =
            memos.map(|(key, _)| format!("`{key}` is no longer rendered or resolved alike"));
        declared.chain(removals).chain(memos).collect()
    }

    /// How a step of the update does more than was planned, if it does.
    pub(super) fn excess(&self, urn: &Urn, action: Action) -> Option<String> {
        use Action::{Adopt, Create, Delete, HandBack, Keep, Replace, Update};
        let planned = match action {
            // Which records may go at all is the approval's to say.
            Delete => {
                let has = |action| self.removals.contains(&(urn.clone(), action));
                (has(HandBack) && !has(Delete)).then_some(HandBack)?
            }
            Keep | HandBack => return None,
            _ => self.resources.get(urn).filter(|it| !it.open)?.action,
        };
        // The update's own writes can make an object appear, as a Namespace does its ServiceAccount.
        let is_within = planned == action
            || matches!((planned, action), (Create, Adopt) | (Replace, Update | Create));
        (!is_within).then(|| instead(planned, action))
    }
}

fn instead(planned: Action, now: Action) -> String {
    format!("it was to be {}, and would now be {}", planned.participle(), now.participle())
}

impl Planned {
    /// How the program now declares it otherwise.
    pub(super) fn redeclared(&self, declared: &Image, options: &Image) -> Option<String> {
        let inputs = self.declared.departures(declared);
        let inputs = inputs.map(|paths| format!("the program has changed {paths}"));
        inputs.or_else(|| {
            Some(format!(
                "the program has changed the option {}",
                self.options.departures(options)?
            ))
        })
    }

    fn departure(&self, now: &Self) -> Option<String> {
        if let Some(what) = self.redeclared(&now.declared, &now.options) {
            return Some(what);
        }
        let paths: BTreeSet<_> = self.live.keys().chain(now.live.keys()).collect();
        let paths = listed(paths.into_iter().filter(|it| self.live.get(*it) != now.live.get(*it)));
        if self.action != now.action {
            let place = paths.map(|paths| format!(" (at {paths})")).unwrap_or_default();
            return Some(instead(self.action, now.action) + &place);
        }
        match self.checked.departures(&now.checked) {
            Some(paths) => Some(format!("what would be applied has changed at {paths}")),
            None => paths.map(|paths| format!("the live object has changed at {paths}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use plumb_core::{Map, Value};

    use super::*;

    fn urn() -> Urn {
        "urn:pulumi:dev::shop::a:b:C::c".parse().unwrap()
    }

    fn plan(action: Action, size: Value, live: &str) -> Blueprint {
        let planned = Planned {
            action,
            open: size.contains_unknown(),
            declared: Image::of_map(&Map::from([("size".into(), size)])),
            live: [("size".into(), Image::of(live.into()))].into(),
            ..Planned::default()
        };
        Blueprint { resources: [(urn(), planned)].into(), ..Blueprint::default() }
    }

    #[test]
    fn a_later_preview_may_differ_only_where_the_plan_did_not_know() {
        let update = |size: Value, live| plan(Action::Update, size, live);
        let secret = |text: &str| Value::from(text).into_secret();
        let changed = Some("the program has changed `size`");
        for (saved, later, complaint) in [
            (update("2".into(), "1"), update("2".into(), "1"), None),
            (update(Value::Unknown.into_secret(), "1"), update("3".into(), "1"), None),
            (update("2".into(), "1"), update(Value::Unknown, "1"), changed),
            (update(secret("2"), "1"), update(secret("3"), "1"), changed),
            (
                update("2".into(), "1"),
                update("2".into(), "5"),
                Some("the live object has changed at `size`"),
            ),
            (
                update("2".into(), "1"),
                plan(Action::Create, "2".into(), "1"),
                Some("it was to be updated, and would now be created"),
            ),
            (
                update("2".into(), "1"),
                Blueprint::default(),
                Some("the program no longer declares it"),
            ),
            (Blueprint::default(), update("2".into(), "1"), Some("it is not in the plan")),
        ] {
            let expected = Vec::from_iter(complaint.map(|it| format!("{}: {it}", urn())));
            assert_eq!(saved.departures(&later), expected);
        }
    }

    #[test]
    fn a_render_that_has_changed_is_a_departure() {
        let plan = |text: &str| Blueprint {
            memos: [("chart".into(), text.into())].into(),
            ..Blueprint::default()
        };
        assert_eq!(plan("one").departures(&plan("one")), [""; 0]);
        assert!(plan("one").departures(&plan("two")).concat().contains("`chart`"));
    }

    #[test]
    fn an_update_may_do_less_than_was_planned_and_not_more() {
        for (planned, size, taken, allowed) in [
            (Action::Update, "2".into(), Action::Keep, true),
            (Action::Replace, "2".into(), Action::Update, true),
            (Action::Update, Value::Unknown, Action::Replace, true),
            (Action::Update, "2".into(), Action::Replace, false),
            (Action::Keep, "2".into(), Action::Update, false),
        ] {
            let excess = plan(planned, size, "1").excess(&urn(), taken);
            assert_eq!(excess.is_none(), allowed, "{planned:?} and {taken:?}");
        }
    }
}
