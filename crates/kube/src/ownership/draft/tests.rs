use serde_json::json;

use super::{
    declared::{Dispute, Ruling},
    *,
};
use crate::ownership::{
    managers::tests::{entry, path},
    tenure::Original,
};

/// A draft's inputs, for an object that has only a `spec`.
#[derive(Default)]
struct Given {
    live: Json,
    held: Vec<Json>,
    old: Json,
    new: Json,
    tenure: Tenure,
    aim: Option<Aim>,
    ignored: &'static [&'static str],
    siblings: Vec<Sibling>,
}

impl Given {
    fn live(&self) -> Json {
        json!({"apiVersion": "v1", "metadata": {"managedFields": self.held}, "spec": self.live})
    }

    fn draft(&self) -> Draft {
        let [old, new] = [&self.old, &self.new]
            .map(|spec| if spec.is_null() { json!({}) } else { json!({"spec": spec}) });
        let case = Case {
            kind: &Kind::new("apps/v1", "Deployment"),
            live: &self.live(),
            old: &old,
            new: &new,
            lists: &BTreeMap::new(),
            tenure: &self.tenure,
            managers: ("us", "us"),
            aim: self.aim.unwrap_or(Aim::Whole),
            force: false,
            ignored: &self.ignored.iter().map(|it| it.parse().unwrap()).collect::<Vec<_>>(),
            siblings: &&self.siblings,
        };
        case.draft().unwrap()
    }
}

fn holders(managers: &Managers, at: &str) -> Vec<String> {
    managers.holders(&path(at)).iter().map(|it| it.manager.clone()).collect()
}

fn guest() -> Tenure {
    Tenure { origin: Origin::Adopted, as_found: true, ..Tenure::default() }
}

#[test]
fn a_disputed_field_goes_by_the_table() {
    let (yes, no) = (true, false);
    for (changed, ignored, patched, yields, set_back, expected) in [
        (no, no, no, yes, no, Ruling::Drift),
        (no, no, no, yes, yes, Ruling::Send(Manner::SetBack)),
        (no, no, no, no, yes, Ruling::Drift),
        (yes, no, no, yes, no, Ruling::Send(Manner::Taken)),
        (yes, no, no, no, yes, Ruling::Send(Manner::Refused)),
        (no, yes, no, yes, yes, Ruling::Leave),
        (yes, no, yes, yes, yes, Ruling::Leave),
    ] {
        let dispute = Dispute { changed, ignored, patched, yields, set_back };
        assert_eq!(dispute.ruling(), expected, "{dispute:?}");
    }
}

#[test]
fn a_changed_field_is_taken_only_from_those_who_yield() {
    for (holder, expected) in [
        ("kubectl-edit Update", Manner::Taken),
        ("kubectl Update scale", Manner::Taken),
        ("pulumi-kubernetes Update", Manner::Taken),
        ("eks Apply", Manner::Taken),
        ("eks Update scale", Manner::Refused),
        ("us Update", Manner::Refused),
        ("operator Apply", Manner::Refused),
    ] {
        let given = Given {
            live: json!({"a": 2}),
            held: vec![entry(holder, &["spec/a"])],
            old: json!({"a": 1}),
            new: json!({"a": 3}),
            tenure: Tenure { former: ["eks".into()].into(), ..Tenure::default() },
            ..Given::default()
        };
        let draft = given.draft();
        assert_eq!((draft.taken[0].manner, draft.is_exact), (expected, true), "{holder}");
    }
}

#[test]
fn an_update_leaves_drift_out_and_what_a_webhook_changed_is_none() {
    let given = Given {
        live: json!({"edited": 9, "mutated": 9, "scaled": 9, "wanted": 1}),
        held: vec![
            entry("us Apply", &["spec/mutated", "spec/wanted"]),
            entry("kubectl-edit Update", &["spec/edited", "spec/scaled"]),
        ],
        old: json!({"edited": 1, "mutated": 1, "removed": 1, "scaled": 1, "wanted": 1}),
        new: json!({"edited": 1, "mutated": 1, "removed": 1, "scaled": 1, "wanted": 2}),
        ignored: &["spec.scaled"],
        ..Given::default()
    };
    let draft = given.draft();
    assert_eq!(draft.body["spec"], json!({"mutated": 1, "wanted": 2}));
    let drift: Vec<_> =
        draft.drift.iter().map(|it| (it.at.to_string(), it.holder.is_some())).collect();
    assert_eq!(drift, [("spec.edited".into(), true), ("spec.removed".into(), false)]);
}

#[test]
fn a_field_that_an_interrupted_write_gave_back_is_taken_again_and_is_no_drift() {
    let draft = |unsure| {
        let original =
            |at| Original { path: path(at), value: 1.into(), holders: vec![], evicted: false };
        let (originals, former) =
            (["spec/back", "spec/edited"].map(original).into(), ["host".into()].into());
        let declared = json!({"back": 2, "edited": 2});
        Given {
            live: json!({"back": 1, "edited": 9}),
            held: vec![entry("host Update", &["spec/back", "spec/edited"])],
            old: declared.clone(),
            new: declared,
            tenure: Tenure { unsure, originals, former, as_found: false, ..guest() },
            ..Given::default()
        }
        .draft()
    };
    assert_eq!((&draft(true).body["spec"], draft(true).drift.len()), (&json!({"back": 2}), 1));
    assert_eq!((&draft(false).body["spec"], draft(false).drift.len()), (&json!({}), 2));
}

#[test]
fn a_blank_that_a_controller_has_filled_in_is_no_drift() {
    let drifts = |holder| {
        let (live, blank) = (json!({"rules": [{"verbs": ["get"]}]}), json!({"rules": []}));
        let held = vec![entry(holder, &["spec/rules"])];
        let draft =
            Given { live, held, old: blank.clone(), new: blank, ..Given::default() }.draft();
        assert_eq!(draft.body["spec"], json!({}));
        draft.drift.len()
    };
    assert_eq!((drifts("aggregator Apply"), drifts("kubectl-edit Update")), (0, 1));
}

#[test]
fn an_ignored_part_of_a_list_without_keys_keeps_its_live_value() {
    let given = Given {
        live: json!({"rules": [{"ca": "live", "n": 1}]}),
        held: vec![entry("kubectl Update", &["spec/rules"])],
        old: json!({"rules": [{"ca": "", "n": 1}]}),
        new: json!({"rules": [{"ca": "", "n": 2}]}),
        ignored: &["spec.rules[*].ca"],
        ..Given::default()
    };
    assert_eq!(given.draft().body["spec"], json!({"rules": [{"ca": "live", "n": 2}]}));
}

#[test]
fn a_dropped_field_is_taken_from_predecessors_and_left_to_controllers() {
    let given = Given {
        live: json!({"probe": {"path": "/", "timeout": 1}, "labels": {"ours": "1", "theirs": "1"}, "ca": "x"}),
        held: vec![
            entry(
                "pulumi-kubernetes Update",
                &[
                    "spec/probe/path",
                    "spec/probe/timeout",
                    "spec/labels/ours",
                    "spec/labels/theirs",
                ],
            ),
            entry("injector Apply", &["spec/ca"]),
        ],
        old: json!({"probe": {"path": "/"}, "labels": {"ours": "1"}, "ca": "x"}),
        new: json!({}),
        ..Given::default()
    };
    let draft = given.draft();
    let handed = draft.handover.unwrap();
    for (at, expected) in [
        ("probe", "us"),
        ("labels/ours", "us"),
        ("labels/theirs", "pulumi-kubernetes"),
        ("ca", "injector"),
    ] {
        assert_eq!(holders(&handed, &format!("spec/{at}")), [expected], "{at}");
    }
    assert!(matches!(&draft.notes[..], [Note::LetGo(_, manager)] if manager == "injector"));
}

#[test]
fn dropped_replicas_are_held_unless_a_controller_has_them() {
    let sent = |holder| {
        let (live, old) = (json!({"replicas": 20}), json!({"replicas": 20}));
        let given = Given {
            live,
            held: vec![entry(holder, &["spec/replicas"])],
            old,
            new: json!({}),
            ..Given::default()
        };
        let draft = given.draft();
        (draft.body["spec"].clone(), draft.after.holds_replicas)
    };
    assert_eq!(sent("us Apply"), (json!({"replicas": 20}), true));
    assert_eq!(sent("kube-controller-manager Update scale"), (json!({}), false));
}

#[test]
fn a_guest_gives_back_only_what_is_still_its_own() {
    let ours = json!({"added": 1, "kept": 1, "lost": 1, "shared": 1});
    let adoption = Given {
        live: json!({"kept": 0, "lost": 0, "shared": 0}),
        held: vec![entry("host Apply", &["spec/kept", "spec/lost", "spec/shared"])],
        new: ours.clone(),
        tenure: guest(),
        ..Given::default()
    };
    let tenure = adoption.draft().after;
    assert_eq!((tenure.originals.len(), &tenure.former), (3, &["host".into()].into()));

    let parting = Given {
        live: json!({"added": 1, "kept": 1, "lost": 2, "shared": 1}),
        held: vec![
            entry("us Apply", &["spec/added", "spec/kept", "spec/shared"]),
            entry("host Apply", &["spec/lost", "spec/shared"]),
        ],
        old: ours,
        tenure,
        aim: Some(Aim::HandBack),
        ..Given::default()
    };
    let draft = parting.draft();
    assert_eq!(draft.body["spec"], json!({"kept": 0, "shared": 1}));
    let released = draft.release.unwrap().managers(&parting.live(), "us").unwrap();
    assert_eq!(holders(&released, "spec/kept"), ["host"]);
    assert_eq!(released.fields_of("us"), []);
}

#[test]
fn what_a_guest_put_into_an_empty_map_goes_and_the_map_stays() {
    let (host, ours) =
        (entry("host Update", &["spec/resources"]), json!({"resources": {"cpu": 1}}));
    let adoption = Given {
        live: json!({"resources": {}}),
        held: vec![host.clone()],
        new: ours.clone(),
        tenure: guest(),
        ..Given::default()
    };
    let parting = Given {
        live: ours.clone(),
        held: vec![host, entry("us Apply", &["spec/resources/cpu"])],
        old: ours,
        tenure: adoption.draft().after,
        aim: Some(Aim::HandBack),
        ..Given::default()
    };
    assert_eq!(parting.draft().body["spec"], json!({"resources": {}}));
}

#[test]
fn a_guest_gives_back_the_value_that_it_overrode_last_and_not_drift() {
    let original = |value, set_back| {
        let held = vec![entry("kubectl-edit Update", &["spec/a"])];
        let first = Given {
            live: json!({"a": "first"}),
            held: held.clone(),
            new: json!({"a": 1}),
            tenure: guest(),
            ..Given::default()
        };
        let tenure = Tenure { set_back, ..first.draft().after };
        let later = Given {
            live: json!({"a": "later"}),
            held,
            old: first.new,
            new: json!({"a": value}),
            tenure,
            ..Given::default()
        };
        later.draft().after.originals[0].value.clone()
    };
    assert_eq!([original(2, false), original(1, true)], ["later", "first"]);
}

#[test]
fn an_adoption_takes_from_anybody_but_an_autoscaler_or_a_patch() {
    for (holder, expected) in [
        ("operator Update", Manner::Taken),
        ("hpa Update scale", Manner::Refused),
        ("plumb-a-dev-01-patch-0a1b2c3d Apply", Manner::Refused),
    ] {
        let given = Given {
            live: json!({"replicas": 9}),
            held: vec![entry(holder, &["spec/replicas"])],
            new: json!({"replicas": 1}),
            tenure: guest(),
            ..Given::default()
        };
        assert_eq!(given.draft().taken[0].manner, expected, "{holder}");
    }
}

#[test]
fn a_resource_leaves_a_field_to_a_patch_and_gets_its_newest_value_back() {
    let sibling = |manager: &str, is_patch, value| {
        let declared = json!({"spec": {"a": value}});
        vec![Sibling {
            manager: manager.into(),
            is_patch,
            declared,
            tenure: Tenure::default(),
            in_flux: false,
        }]
    };
    let owner = Given {
        live: json!({"a": "patched"}),
        held: vec![entry("patch Apply", &["spec/a"])],
        old: json!({"a": "first"}),
        new: json!({"a": "second"}),
        siblings: sibling("patch", true, "patched"),
        ..Given::default()
    };
    let draft = owner.draft();
    assert_eq!((&draft.body["spec"], draft.drift.len(), draft.taken.len()), (&json!({}), 0, 0));

    let patch = Given {
        live: json!({"a": "patched"}),
        held: vec![entry("us Apply", &["spec/a"])],
        old: json!({"a": "patched"}),
        tenure: Tenure { as_found: false, ..guest() },
        aim: Some(Aim::HandBack),
        siblings: sibling("owner", false, "second"),
        ..Given::default()
    };
    assert_eq!(patch.draft().body["spec"], json!({"a": "second"}));
}
