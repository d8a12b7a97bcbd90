//! Runs that are narrowed by `--target` and its kin.

use super::stack::{Stack, Thing, named, plain, thing};
use crate::{Purpose, Selection};

fn chain(size: &str) -> [Thing; 3] {
    [thing("a"), thing("b").uses("a"), thing("c")].map(|it| it.with("size", size))
}

#[tokio::test(start_paused = true)]
async fn only_what_is_selected_is_updated() {
    let (a, none) = (named(&["a"]), Selection::default());
    for (selection, steps) in [
        (Selection { targets: a.clone(), ..none.clone() }, &["update a"][..]),
        (
            Selection { targets: a.clone(), target_dependents: true, ..none.clone() },
            &["update a", "update b"],
        ),
        (Selection { excludes: a.clone(), ..none.clone() }, &["update b", "update c"]),
        (
            Selection { excludes: a.clone(), exclude_dependents: true, ..none.clone() },
            &["update c"],
        ),
        (
            Selection { targets: a.clone(), replace: a.clone(), ..none.clone() },
            &["delete-replaced a", "replace a"],
        ),
    ] {
        let mut stack = Stack::with(&chain("1")).await;
        stack.selection = selection;
        assert_eq!(stack.up(&chain("2")).await.steps, steps);
    }
}

#[tokio::test(start_paused = true)]
async fn a_target_cannot_do_without_what_is_left_out() {
    let mut stack = Stack::new();
    stack.selection.targets = named(&["b"]);
    let report = stack.up(&chain("1")).await;
    assert!(report.writes.is_empty() && report.errors.contains("Thing::a`, which does not exist"));

    let mut stack = Stack::with(&chain("1")).await;
    (stack.purpose, stack.selection.targets) = (Purpose::Destroy, named(&["a"]));
    let report = stack.up(&[]).await;
    assert!(report.writes.is_empty() && report.errors.contains("--target-dependents"));
    stack.selection.target_dependents = true;
    assert_eq!(stack.up(&[]).await.writes, ["delete b", "delete a"]);
}

#[tokio::test(start_paused = true)]
async fn a_destroy_can_spare_what_is_protected_and_all_that_it_needs() {
    let program =
        [plain("a"), plain("b").uses("a").option(|it| it.protect = Some(true)), plain("c")];
    let mut stack = Stack::with(&program).await;
    (stack.purpose, stack.selection.exclude_protected) = (Purpose::Destroy, true);
    let report = stack.up(&[]).await;
    assert!(report.summary.succeeded && report.writes == ["delete c"], "{}", report.errors);
}

#[tokio::test(start_paused = true)]
async fn a_urn_that_names_nothing_stops_the_deletions() {
    let mut stack = Stack::with(&chain("1")).await;
    stack.selection.excludes =
        vec!["urn:pulumi:dev::shop::test:index:Thing::typo".parse().unwrap()];
    let report = stack.up(&[]).await;
    assert!(report.writes.is_empty() && report.errors.contains("typo` could not be found"));
}
