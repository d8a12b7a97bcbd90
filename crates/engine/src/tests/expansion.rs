//! Remote components whose children the engine registers.

use plumb_core::{
    Value,
    monitor::{Goal, Sort},
};

use super::{
    stack::{Stack, Thing, named, thing},
    world::Fault,
};
use crate::{Purpose, Selection};

fn group(children: impl Into<Value>) -> Thing {
    let sort = Sort::Remote { monitor: String::new() };
    let goal = Goal::new("test:index:Group".parse().unwrap(), "group", sort);
    Thing { goal, ..thing("group") }.with("children", children)
}

/// A group of `children` between two things, each of which waits for the one before.
fn program(children: impl Into<Value>, size: &str) -> [Thing; 3] {
    let after = |other: &str, thing: Thing| Thing { awaits: vec![other.into()], ..thing };
    [thing("base"), after("base", group(children)), after("group", thing("user"))]
        .map(|it| it.with("size", size))
}

#[tokio::test(start_paused = true)]
async fn children_come_and_go_in_order_between_what_the_component_needs_and_what_needs_it() {
    for parallel in [1, 8] {
        let (mut stack, program) = (Stack::new(), program("a b:0 c:0:1", "1"));
        stack.parallel = parallel;
        let order = ["base", "a", "b", "c", "user"];
        assert_eq!(stack.up(&program).await.writes, order.map(|it| format!("create {it}")));
        assert_eq!(stack.up(&program).await.steps, [""; 0]);
        stack.purpose = Purpose::Destroy;
        let deletions: Vec<_> = order.iter().rev().map(|it| format!("delete {it}")).collect();
        assert_eq!(stack.up(&[]).await.writes, deletions);
    }
}

#[tokio::test(start_paused = true)]
async fn the_output_lists_the_public_children_in_the_given_order() {
    let stack = Stack::with(&[group("z _own y:0 x")]).await;
    let records = stack.snapshot().records;
    let group = records.values().find(|it| it.urn.name() == "group").unwrap().state().unwrap();
    let Value::Array(listed) = &group.outputs["resources"] else { panic!() };
    let name = |it: &Value| match it {
        Value::Reference(reference) => reference.urn.name().to_owned(),
        other => panic!("{other:?}"),
    };
    assert_eq!(listed.iter().map(name).collect::<Vec<_>>(), ["z", "y", "x"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_child_holds_back_its_dependents_and_the_component_s_and_all_deletions() {
    let mut stack = Stack::with(&program("old", "1")).await;
    stack.continue_on_error = true;
    stack.fault("a", Fault::Refuse);
    let report = stack.up(&program("a b:0 c", "2")).await;
    assert_eq!(report.errors, "a: refused\n");
    assert_eq!(report.writes, ["update base", "create c"]);
    let report = stack.up(&program("a b:0 c", "2")).await;
    assert_eq!(report.writes, ["create a", "create b", "update user", "delete old"]);
}

#[tokio::test(start_paused = true)]
async fn children_that_wait_for_each_other_fail_the_run_and_stay() {
    let mut stack = Stack::with(&[group("a:1 b")]).await;
    let report = stack.up(&[group("a:1 b:0")]).await;
    assert!(!report.summary.succeeded && report.writes.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_child_can_be_targeted_with_or_without_what_depends_on_it() {
    for (target, target_dependents, steps) in [
        ("a", false, &["update a"][..]),
        ("a", true, &["update a", "update b", "update user"]),
        ("group", true, &["create new", "update a", "update b", "update c", "update user"]),
    ] {
        let mut stack = Stack::with(&program("a b:0 c", "1")).await;
        let targets = named(&[target]);
        stack.selection = Selection { targets, target_dependents, ..Selection::default() };
        let report = stack.up(&program("a b:0 c new", "2")).await;
        assert!(report.summary.succeeded, "{}", report.errors);
        assert_eq!(report.steps, steps);
    }
}

#[tokio::test(start_paused = true)]
async fn children_that_are_not_known_yet_are_not_deleted_and_the_update_is_free_to() {
    let mut stack = Stack::with(&program("a b", "1")).await;
    let preview = stack.preview(&program(Value::Unknown, "1")).await;
    assert_eq!(preview.steps.len(), 2);
    assert!(preview.steps.iter().all(|it| !it.starts_with("delete")), "{:?}", preview.steps);
    let report = stack.up_approved(&program("a", "1"), Some(preview.summary.approval)).await;
    assert_eq!(report.writes, ["delete b"], "{}", report.errors);
    assert_eq!(stack.preview(&program("", "1")).await.steps, ["delete a"]);
}

#[tokio::test(start_paused = true)]
async fn a_chain_of_ten_thousand_children_needs_no_deep_stack() {
    let chain: String = (1..10_000).map(|at| format!(" c{at}:{}", at - 1)).collect();
    assert_eq!(Stack::new().preview(&[group(format!("c0{chain}"))]).await.steps.len(), 10_000);
}
