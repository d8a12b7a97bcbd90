//! Shapes that would overflow a stack, or starve the work slots.

use plumb_core::monitor::Sort;

use super::{
    stack::{Stack, Thing, thing},
    world::Fault,
};
use crate::{Activity, Purpose, declare::MAX_RESOURCES};

/// Creates and destroys a program. Returns the length of the creation's critical path, and the writes.
async fn life(program: &[Thing]) -> (usize, Vec<String>) {
    let mut stack = Stack::new();
    let created = stack.up(program).await;
    stack.purpose = Purpose::Destroy;
    let destroyed = stack.up(&[]).await;
    assert!(created.summary.succeeded && destroyed.summary.succeeded);
    assert!(stack.snapshot().records.is_empty());
    (created.summary.timeline.critical_path().len(), [created.writes, destroyed.writes].concat())
}

#[tokio::test(start_paused = true)]
async fn a_long_chain_is_made_in_order_and_removed_in_reverse() {
    let link = |n: i32| thing(&n.to_string()).uses(&(n - 1).to_string());
    let (path, writes) = life(&(0..2000).map(link).collect::<Vec<_>>()).await;
    let made = (0..2000).map(|n| format!("create {n}"));
    let removed = (0..2000).rev().map(|n| format!("delete {n}"));
    assert_eq!(writes, made.chain(removed).collect::<Vec<_>>());
    assert_eq!(path, 2001);
}

#[tokio::test(start_paused = true)]
async fn a_wide_fan_follows_its_hub() {
    let spokes = (0..2000).map(|n| thing(&n.to_string()).uses("hub"));
    let (path, writes) = life(&[thing("hub")].into_iter().chain(spokes).collect::<Vec<_>>()).await;
    assert_eq!((writes.len(), &*writes[0], &*writes[4001]), (4002, "create hub", "delete hub"));
    assert_eq!(path, 3);
}

#[tokio::test(start_paused = true)]
async fn steps_that_wait_do_not_keep_the_others_from_beginning() {
    let program: Vec<_> = (0..600).map(|n| thing(&n.to_string())).collect();
    let mut stack = Stack::new();
    stack.continue_on_error = true;
    program.iter().for_each(|it| stack.fault(&it.goal.name, Fault::NeverReady));
    let spans = stack.up(&program).await.summary.timeline.0;
    assert_eq!(
        spans.iter().filter(|it| it.spent[Activity::Wait] > it.spent[Activity::Queue]).count(),
        600
    );
}

#[tokio::test(start_paused = true)]
async fn too_many_resources_are_refused_once() {
    let mut grouping = thing("");
    grouping.goal.sort = Sort::Component;
    let named = |n: usize| {
        let mut it = grouping.clone();
        it.goal.name = n.to_string();
        it
    };
    let program: Vec<_> = (0..MAX_RESOURCES + 5).map(named).collect();
    let report = Stack::new().preview(&program).await;
    assert!(!report.summary.succeeded);
    assert_eq!(report.errors.matches("declares over 100000 resources").count(), 1);
}
