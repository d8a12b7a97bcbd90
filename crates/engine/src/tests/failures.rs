//! What is left, and recorded, when something goes wrong.

use std::time::Duration;

use plumb_core::{Problem, Value};

use super::{
    stack::{Stack, thing},
    world::Fault,
};
use crate::{Ending, Purpose};

#[tokio::test(start_paused = true)]
async fn an_incomplete_program_deletes_nothing_and_keeps_the_last_outputs() {
    let mut stack = Stack::with(&[thing("a"), thing("b")]).await;
    stack.ending = Ending::Incomplete;
    let report = stack.up(&[thing("c")]).await;
    assert_eq!((report.summary.succeeded, report.writes), (false, vec!["create c".into()]));
    assert_eq!(stack.snapshot().outputs()["count"], Value::Number(2.0));
}

#[tokio::test(start_paused = true)]
async fn a_failed_step_skips_its_dependents_and_all_deletions() {
    let mut stack = Stack::with(&[thing("old")]).await;
    stack.fault("config", Fault::Refuse);
    let report = stack.up(&[thing("config"), thing("web").uses("config")]).await;
    assert!(report.writes.is_empty());
    assert_eq!((report.summary.failed, report.summary.skipped), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_failed_deletion_keeps_what_the_object_needs() {
    let mut stack = Stack::with(&[thing("config"), thing("web").uses("config")]).await;
    stack.fault("web", Fault::Refuse);
    assert!(stack.up(&[]).await.writes.is_empty());
    assert_eq!(stack.up(&[]).await.writes, ["delete web", "delete config"]);
}

#[tokio::test(start_paused = true)]
async fn a_name_or_an_object_can_be_declared_only_once() {
    let report = Stack::new().up(&[thing("web"), thing("web")]).await;
    assert!(report.errors.contains("duplicate resource URN"), "{}", report.errors);

    let report =
        Stack::new().up(&[thing("a").with("name", "x"), thing("b").with("name", "x")]).await;
    let names_both = ["two resources claim x", "Thing::a", "Thing::b"];
    assert!(names_both.iter().all(|part| report.errors.contains(part)), "{}", report.errors);
}

#[tokio::test(start_paused = true)]
async fn a_creation_whose_answer_was_lost_is_found_again() {
    let mut stack = Stack::new();
    stack.fault("web", Fault::LoseAnswer);
    assert!(!stack.up(&[thing("web")]).await.summary.succeeded);
    let report = stack.up(&[thing("web")]).await;
    assert!(report.summary.succeeded && report.writes.is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_object_that_was_never_ready_is_awaited_again_without_a_write() {
    let mut web = thing("web");
    web.goal.options.timeouts.create = Some(Duration::from_secs(90));
    let (mut stack, program) = (Stack::new(), [web]);
    stack.fault("web", Fault::NeverReady);
    let errors = stack.up(&program).await.errors;
    assert!(errors.contains("not ready within 90s\n  Last seen: it is warming up."), "{errors}");

    stack.fault("web", Fault::NeverReady);
    let report = stack.up(&program).await;
    assert!(report.writes.is_empty() && !report.summary.succeeded);
    assert!(stack.up(&program).await.summary.succeeded);
}

#[tokio::test(start_paused = true)]
async fn an_object_that_was_half_made_is_recorded() {
    let mut stack = Stack::new();
    stack.fault("web", Fault::FailHalfway);
    assert!(stack.up(&[thing("web")]).await.errors.contains("halfway"));
    assert_eq!(stack.up(&[]).await.writes, ["delete web"]);
}

#[tokio::test(start_paused = true)]
async fn on_request_what_does_not_depend_on_a_failure_goes_on() {
    let mut stack = Stack::with(&[thing("old")]).await;
    stack.continue_on_error = true;
    stack.fault("a", Fault::Refuse);
    let program =
        [thing("a"), thing("b").uses("a"), thing("c"), thing("d").uses("c"), thing("e").uses("d")];
    let report = stack.up(&program).await;
    assert_eq!(report.writes, ["create c", "create d", "create e"]);
    assert!(!report.summary.succeeded);
}

#[tokio::test(start_paused = true)]
async fn what_never_comes_is_given_up_on() {
    let report = Stack::new().up(&[thing("web").with("in", "shop")]).await;
    assert_eq!(report.errors, "web: no shop\n  Gave up after 5s.\n");
}

#[tokio::test(start_paused = true)]
async fn an_interruption_records_the_write_in_flight_and_begins_no_other() {
    let (mut stack, program) = (Stack::new(), [thing("config"), thing("web").uses("config")]);
    stack.fault("config", Fault::Interrupt);
    let report = stack.up(&program).await;
    assert_eq!((report.summary.unfinished, report.writes), (1, vec!["create config".into()]));
    assert_eq!(stack.up(&program).await.writes, ["create web"]);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_written_without_a_durable_intent() {
    let mut stack = Stack::with(&[thing("old")]).await;
    *stack.journal.broken.lock().unwrap() = true;
    for program in [&[thing("old"), thing("new")][..], &[thing("old").with("size", "2")], &[]] {
        let report = stack.up(program).await;
        assert!(report.writes.is_empty() && report.errors.contains("the disk is full"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_goal_and_a_disabled_default_provider_fail_their_resource() {
    let mut stack = Stack::new();
    let mut web = thing("web");
    web.goal.refusal = Some(Problem::new("no such option"));
    assert_eq!(stack.up(&[web]).await.errors, "web: no such option\n");

    stack.config.insert("pulumi:disable-default-providers".into(), r#"["*"]"#.into(), false);
    let errors = stack.up(&[thing("web")]).await.errors;
    assert!(errors.contains("the default provider for `test` is disabled"), "{errors}");
}

#[tokio::test(start_paused = true)]
async fn a_replaced_object_that_awaits_its_deletion_cannot_drift() {
    let mut stack = Stack::with(&[thing("web").with("name", "old")]).await;
    stack.ending = Ending::Incomplete;
    assert_eq!(stack.up(&[thing("web").with("name", "new")]).await.writes, ["create web"]);
    (stack.ending, stack.purpose) = (Ending::Complete, Purpose::Drift);
    stack.world.things().by_name.remove("old");
    assert_eq!(stack.preview(&[]).await.steps, [""; 0]);
    stack.world.things().by_name.remove("new");
    assert_eq!(stack.preview(&[]).await.steps, ["delete web"]);
}
