use plumb_core::special::{Reference, ReferenceId};
use proptest::prelude::*;

use super::*;
use crate::codec::tests::stack_with;

fn urn(name: &str) -> Urn {
    format!("urn:pulumi:dev::shop::a:b:C::{name}").parse().unwrap()
}

fn named(names: &[&str]) -> Scope {
    Scope::Named(names.iter().map(|name| urn(name)).collect())
}

fn record(name: &str, needs: &[u64]) -> Record {
    let dependencies = needs.iter().copied().map(RecordId).collect();
    Record { urn: urn(name), dependencies, ..stack_with(Value::Null) }
}

/// The ids count from 0.
fn stack(records: impl IntoIterator<Item = Record>) -> Snapshot {
    Snapshot {
        records: (0..).map(RecordId).zip(records.into_iter().map(Arc::new)).collect(),
        ..Snapshot::default()
    }
}

fn applied(mut snapshot: Snapshot, entries: Vec<Entry>) -> Snapshot {
    entries.into_iter().for_each(|entry| snapshot.apply(entry));
    snapshot
}

fn secret_reference(urn: Urn) -> Value {
    let reference = Reference { urn, id: ReferenceId::None, version: None };
    Value::Array(vec![Value::Reference(Box::new(reference))]).into_secret()
}

#[test]
fn what_is_needed_or_protected_goes_only_on_request() {
    let child = Record { parent: Some(RecordId(0)), ..record("child", &[]) };
    let before = stack([record("a", &[]), child, record("user", &[1]), record("other", &[])]);
    let before = applied(before.clone(), protect(&before, &named(&["user"]), true).unwrap());
    let delete =
        |protected, dependents| delete(&before, &named(&["a"]), Deletion { protected, dependents });
    assert_eq!(
        delete(true, false).unwrap_err().details,
        [urn("user").as_str(), urn("child").as_str()]
    );
    assert_eq!(delete(false, true).unwrap_err().details, [urn("user").as_str()]);
    assert_eq!(delete(true, true).unwrap(), [2, 1, 0].map(|id| Entry::Remove(RecordId(id))));
}

#[test]
fn a_replaced_object_is_renamed_and_forgotten_with_its_successor_but_not_protected() {
    let before = stack([record("a", &[]), record("a", &[])]);
    assert_eq!(delete(&before, &named(&["a"]), Deletion::default()).unwrap().len(), 2);
    let renamed = applied(before.clone(), rename(&before, &urn("a"), "b").unwrap());
    assert_eq!(renamed, stack([record("b", &[]), record("b", &[])]));
    let protected = protect(&before, &Scope::All, true).unwrap();
    assert!(matches!(protected[..], [Entry::Put(RecordId(1), _)]));
}

#[test]
fn a_rename_reaches_references_and_takes_no_name_that_is_in_use() {
    let with = |name| {
        stack([stack_with(secret_reference(urn(name))), record(name, &[]), record("b", &[])])
    };
    let before = with("a");
    assert_eq!(applied(with("a"), rename(&before, &urn("a"), "c::d").unwrap()), with("c::d"));
    assert!(rename(&before, &urn("a"), "b").unwrap_err().message.contains("already has"));
    assert!(rename(&before, &urn("z"), "y").unwrap_err().message.contains("no such resource"));
    assert!(rename(&before, &stack_with(Value::Null).urn, "y").is_err());
}

#[test]
fn a_stack_s_rename_leaves_references_into_other_stacks_alone() {
    let of = |stack: &str| {
        let moved = |text: &str| text.replace("dev", stack).parse::<Urn>().unwrap();
        let foreign = secret_reference("urn:pulumi:dev::blog::a:b:C::a".parse().unwrap());
        let outputs = Value::Array(vec![secret_reference(moved(urn("a").as_str())), foreign]);
        let records = [stack_with(outputs), record("a", &[])];
        self::stack(records.map(|it| Record { urn: moved(it.urn.as_str()), ..it }))
    };
    let [old, new] = ["dev", "prod"].map(|name| name.parse().unwrap());
    let entries = rename_stack(&of("dev"), &"shop".parse().unwrap(), &old, &new);
    assert_eq!(applied(of("dev"), entries), of("prod"));
}

proptest! {
    /// A record may need later ones, as it does after its parent has changed.
    #[test]
    fn a_deletion_cut_anywhere_leaves_no_record_without_what_it_needs(
        edges in prop::collection::vec((0..8u64, 0..8u64), 0..16),
        rank in Just((0..8u64).collect::<Vec<_>>()).prop_shuffle(),
        chosen in prop::collection::vec(0..8u64, 1..4),
    ) {
        let mut snapshot = stack((0..8).map(|id| {
            let is_edge = |(from, to): &&(u64, u64)| *from == id && rank[*to as usize] < rank[id as usize];
            record(&id.to_string(), &edges.iter().filter(is_edge).map(|it| it.1).collect::<Vec<_>>())
        }));
        let scope = Scope::Named(chosen.iter().map(|id| urn(&id.to_string())).collect());
        for entry in delete(&snapshot, &scope, Deletion { protected: false, dependents: true })? {
            snapshot.apply(entry);
            let mut needed = snapshot.records.values().flat_map(|record| record.needs());
            prop_assert!(needed.all(|id| snapshot.records.contains_key(&id)));
        }
        prop_assert!(chosen.iter().all(|id| !snapshot.records.contains_key(&RecordId(*id))));
    }
}

#[test]
fn what_outlives_forgotten_records_no_longer_refers_to_them() {
    let child =
        |name, parent, needs| Record { parent: Some(RecordId(parent)), ..record(name, needs) };
    let records =
        [record("top", &[]), child("a", 0, &[]), child("b", 1, &[]), child("c", 2, &[0, 1])];
    let snapshot = Snapshot {
        records: (0..).map(RecordId).zip(records.map(Arc::new)).collect(),
        ..Snapshot::default()
    };
    assert_eq!(
        forget(&snapshot, &[RecordId(1), RecordId(2)].into()),
        [
            Entry::Put(RecordId(3), Arc::new(child("c", 0, &[0]))),
            Entry::Remove(RecordId(2)),
            Entry::Remove(RecordId(1)),
        ]
    );
}
