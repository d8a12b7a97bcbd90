//! Which steps are taken, and in what order.

use plumb_core::{
    Value,
    event::Role,
    monitor::{Alias, AliasSpec},
};

use super::stack::{Stack, thing};

#[tokio::test(start_paused = true)]
async fn a_second_up_writes_nothing_not_even_to_the_journal() {
    let program = [thing("config"), thing("web").uses("config")];
    let mut stack = Stack::with(&program).await;
    let entries = stack.journal.entries.lock().unwrap().len();
    let report = stack.up(&program).await;
    assert!(report.writes.is_empty() && !report.summary.has_changes());
    assert_eq!(stack.journal.entries.lock().unwrap().len(), entries);
}

#[tokio::test(start_paused = true)]
async fn an_old_object_is_deleted_only_after_its_user_has_moved() {
    let program = |shape| [thing("config").with("shape", shape), thing("web").uses("config")];
    let mut stack = Stack::with(&program("round")).await;
    let report = stack.up(&program("square")).await;
    assert_eq!(report.writes, ["create config", "update web", "delete config"]);
    assert_eq!(report.steps, ["delete-replaced config", "replace config", "update web"]);
}

#[tokio::test(start_paused = true)]
async fn a_named_object_makes_way_for_its_successor() {
    let program = |shape| [thing("web").with("name", "web").with("shape", shape)];
    let mut stack = Stack::with(&program("round")).await;
    assert_eq!(stack.up(&program("square")).await.writes, ["delete web", "create web"]);
}

#[tokio::test(start_paused = true)]
async fn renaming_a_resource_leaves_its_named_object_alone() {
    let mut stack = Stack::with(&[thing("old").with("name", "web")]).await;
    let report = stack.up(&[thing("new").with("name", "web")]).await;
    assert!(report.summary.succeeded && report.writes.is_empty());
    assert!(stack.snapshot().records.values().any(|record| record.urn.name() == "new"));
}

#[tokio::test(start_paused = true)]
async fn two_resources_can_swap_their_objects() {
    let program = |a, b| [thing("a").with("name", a), thing("b").with("name", b)];
    let mut stack = Stack::with(&program("x", "y")).await;
    let report = stack.up(&program("y", "x")).await;
    assert!(report.summary.succeeded && report.writes.is_empty(), "{}", report.errors);
}

#[tokio::test(start_paused = true)]
async fn an_alias_keeps_an_auto_named_object() {
    let mut stack = Stack::with(&[thing("old")]).await;
    let mut renamed = thing("new");
    renamed
        .goal
        .options
        .aliases
        .push(Alias::Spec(AliasSpec { name: Some("old".into()), ..Default::default() }));
    let report = stack.up(&[renamed]).await;
    assert!(report.summary.succeeded && report.writes.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_new_sdk_version_moves_objects_to_another_default_provider_in_place() {
    let mut stack = Stack::with(&[thing("web")]).await;
    let mut upgraded = thing("web");
    upgraded.goal.package.version = Some("4.1.0".into());
    let report = stack.up(&[upgraded]).await;
    assert!(report.writes.is_empty() && !report.summary.has_changes());
    let records = stack.snapshot().records;
    let providers = records.values().filter(|record| record.role() == Role::DefaultProvider);
    assert_eq!(providers.map(|it| it.urn.name()).collect::<Vec<_>>(), ["default_4_1_0"]);
}

#[tokio::test(start_paused = true)]
async fn a_vanished_object_is_created_again() {
    let mut stack = Stack::with(&[thing("web")]).await;
    stack.world.things().by_name.clear();
    assert_eq!(stack.up(&[thing("web")]).await.writes, ["create web"]);
}

#[tokio::test(start_paused = true)]
async fn writes_fill_the_work_slots_and_no_more() {
    let mut stack = Stack::new();
    stack.parallel = 3;
    stack.up(&(0..20).map(|n| thing(&n.to_string())).collect::<Vec<_>>()).await;
    assert_eq!(stack.world.things().most_in_flight, 3);
}

#[tokio::test(start_paused = true)]
async fn waiting_for_what_comes_later_holds_no_work_slot() {
    let mut stack = Stack::new();
    stack.parallel = 1;
    let report =
        stack.up(&[thing("web").with("in", "shop"), thing("shop").with("name", "shop")]).await;
    assert_eq!(report.writes, ["create shop", "create web"]);
}

#[tokio::test(start_paused = true)]
async fn an_up_destroys_only_what_its_preview_showed_or_could_not_know() {
    let round = [thing("web").with("shape", "round")];
    let square = [thing("web").with("shape", "square")];
    let mut stack = Stack::with(&round).await;
    for program in [&square[..], &[]] {
        let approval = stack.preview(&round).await.summary.approval;
        let report = stack.up_approved(program, Some(approval)).await;
        assert!(report.writes.is_empty() && report.errors.contains("preview"), "{}", report.errors);
    }

    let approval =
        stack.preview(&[thing("web").with("shape", Value::Unknown)]).await.summary.approval;
    assert_eq!(
        stack.up_approved(&square, Some(approval)).await.writes,
        ["create web", "delete web"]
    );
}
