//! What each resource option does.

use std::sync::Arc;

use async_trait::async_trait;
use plumb_core::{
    Problem,
    hook::{Hook, HookCall, HookCode},
    monitor::{Goal, Sort},
};

use super::{
    stack::{Stack, Thing, plain, thing, urn},
    world::{Fault, World},
};
use crate::Purpose;

#[tokio::test(start_paused = true)]
async fn a_protected_resource_is_neither_deleted_nor_replaced_until_it_is_released() {
    let web = |shape, protect| {
        [plain("web").with("shape", shape).option(|it| it.protect = Some(protect))]
    };
    let mut stack = Stack::with(&web("round", true)).await;
    for program in [&web("square", true)[..], &[]] {
        let report = stack.up(program).await;
        assert!(
            report.writes.is_empty() && report.errors.contains("protected"),
            "{}",
            report.errors
        );
    }
    assert_eq!(stack.up(&web("square", false)).await.writes, ["create web", "delete web"]);
}

#[tokio::test(start_paused = true)]
async fn an_ignored_change_is_no_change_and_survives_a_replacement() {
    let web = |size, shape| {
        let web = plain("web").with("size", size).with("shape", shape);
        [web.option(|it| it.ignore_changes = vec!["size".parse().unwrap()])]
    };
    let mut stack = Stack::with(&web("1", "round")).await;
    assert!(stack.up(&web("2", "round")).await.writes.is_empty());
    assert_eq!(stack.up(&web("2", "square")).await.writes.len(), 2);
    assert_eq!(stack.world.things().by_name.values().next().unwrap()["size"], "1".into());
}

#[tokio::test(start_paused = true)]
async fn a_watched_input_a_trigger_or_a_companion_replaces() {
    let program = |version: &str| {
        let watching = |it: Thing| {
            it.with("size", version).option(|it| it.replace_on_changes = vec!["*".parse().unwrap()])
        };
        let mut companion = thing("d").option(|it| it.replace_with = vec![urn(&thing("c"))]);
        companion.uses.push("c".into());
        let c = thing("c").with("name", "c").option(|it| it.replacement_trigger = version.into());
        [watching(thing("a")), watching(plain("b")), c, companion]
    };
    let steps = Stack::with(&program("1")).await.up(&program("2")).await.steps;
    assert!(
        ["a", "b", "c", "d"].iter().all(|it| steps.contains(&format!("replace {it}"))),
        "{steps:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn deleting_first_takes_down_the_dependents_that_would_be_replaced() {
    let program = |shape| {
        let base =
            plain("base").with("shape", shape).option(|it| it.delete_before_replace = Some(true));
        [base, plain("mid").uses("base"), plain("top").uses("mid"), thing("side").uses("top")]
    };
    let mut stack = Stack::with(&program("round")).await;
    stack.fault("mid", Fault::Refuse);
    assert_eq!(stack.up(&program("square")).await.writes, ["delete top"]);
    assert_eq!(
        stack.up(&program("square")).await.writes,
        ["delete mid", "delete base", "create base", "create mid", "create top", "update side"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_name_that_one_resource_deletes_first_can_go_to_another() {
    let leaving =
        || thing("a").with("name", "y").option(|it| it.delete_before_replace = Some(true));
    let arriving = || thing("b").with("name", "x");
    for program in [[leaving(), arriving()], [arriving(), leaving()]] {
        let mut stack = Stack::with(&[thing("a").with("name", "x")]).await;
        assert!(stack.up(&program).await.summary.succeeded);
        assert_eq!(stack.world.things().by_name.keys().collect::<Vec<_>>(), ["x", "y"]);
        assert!(stack.up(&program).await.steps.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_retained_object_and_one_that_goes_with_another_are_not_deleted() {
    let inside =
        plain("inside").uses("box").option(|it| it.deleted_with = Some(urn(&plain("box"))));
    let program =
        [plain("box"), inside, plain("kept").option(|it| it.retain_on_delete = Some(true))];
    let mut stack = Stack::with(&program).await;
    assert_eq!(stack.up(&[]).await.writes, ["delete box"]);
    assert_eq!(Stack::with(&program).await.up(&program[..1]).await.writes, ["delete inside"]);
}

#[tokio::test(start_paused = true)]
async fn what_goes_or_is_replaced_with_another_follows_its_replacement() {
    let program = |shape, first| {
        let holder =
            plain("box").with("shape", shape).option(|it| it.delete_before_replace = Some(first));
        let after = |it: Thing| Thing { awaits: vec!["box".into()], ..it };
        let inside = after(plain("inside")).option(|it| it.deleted_with = Some(urn(&holder)));
        let beside = after(plain("beside")).option(|it| it.replace_with = vec![urn(&holder)]);
        [holder, inside, beside]
    };
    for first in [false, true] {
        let mut stack = Stack::with(&program("round", first)).await;
        let writes = stack.up(&program("square", first)).await.writes;
        let at = |write: &str| writes.iter().position(|it| it == write);
        assert!(at("create inside").is_some() && at("delete inside").is_none(), "{writes:?}");
        assert!(at("delete beside").unwrap() < at("delete box").unwrap(), "{writes:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_import_takes_the_object_as_it_is_or_updates_it_but_never_replaces_it() {
    let web = |logical, size, shape| {
        plain(logical).with("name", "web").with("size", size).with("shape", shape)
    };
    let imported = |it: Thing| [it.option(|it| it.import = Some("web".into()))];
    let mut stack = Stack::new();
    assert!(stack.up(&imported(web("a", "1", "round"))).await.errors.contains("does not exist"));

    stack.world.things().by_name.insert("web".into(), web("", "1", "round").goal.inputs.into());
    assert!(stack.up(&imported(web("a", "1", "square"))).await.errors.contains("cannot import"));
    let report = stack.up(&imported(web("a", "2", "round"))).await;
    assert_eq!((report.steps, report.writes), (vec!["import a".into()], vec!["update a".into()]));
    assert!(stack.up(&imported(web("a", "2", "round"))).await.steps.is_empty());

    // Imported again under another name, it must not go with its old record.
    assert!(stack.up(&imported(web("b", "2", "round"))).await.writes.is_empty());
    assert_eq!(stack.up(&[]).await.writes, ["delete b"]);
}

#[tokio::test(start_paused = true)]
async fn an_object_that_is_now_only_read_is_never_deleted() {
    let mut stack = Stack::with(&[plain("web").with("name", "web")]).await;
    let mut read = plain("web");
    read.goal.sort = Sort::Read { id: Some("web".into()) };
    for program in [&[read][..], &[]] {
        let report = stack.up(program).await;
        assert!(report.summary.succeeded && report.writes.is_empty(), "{}", report.errors);
    }
}

#[tokio::test(start_paused = true)]
async fn only_settings_that_the_provider_cannot_change_replace_its_objects() {
    let program = |region, token| {
        let goal = Goal::new("pulumi:providers:test".parse().unwrap(), "cloud", Sort::Custom);
        let provider = Thing { goal, ..thing("") }.with("region", region).with("token", token);
        let mut web = Thing { awaits: vec!["cloud".into()], ..plain("web") };
        web.goal.provider = Some(urn(&provider));
        [provider, web]
    };
    let mut stack = Stack::with(&program("east", "1")).await;
    assert!(stack.up(&program("east", "2")).await.writes.is_empty());
    assert_eq!(stack.up(&program("west", "2")).await.writes, ["create web", "delete web"]);
    assert!(!stack.up(&program("west", "2")).await.summary.has_changes());
}

#[tokio::test(start_paused = true)]
async fn a_refresh_records_drift_and_loss_and_writes_nothing() {
    let program = [thing("a").with("name", "a").with("size", "1"), thing("b").with("name", "b")];
    let mut stack = Stack::with(&program).await;
    stack.world.things().by_name =
        [("a".into(), thing("").with("name", "a").goal.inputs.into())].into();
    stack.purpose = Purpose::Refresh;
    let report = stack.up(&program).await;
    assert_eq!((report.steps, report.writes), (vec!["delete b".into(), "update a".into()], vec![]));
    stack.purpose = Purpose::Update;
    assert_eq!(stack.up(&program).await.steps, ["create b", "update a"]);
}

/// Notes its runs among the world's writes. As an error hook, it mends the fault.
struct Noting(&'static str, World);

#[async_trait]
impl HookCode for Noting {
    async fn run(&self, call: &HookCall) -> Result<bool, Problem> {
        let mut things = self.1.things();
        things.writes.push(self.0.into());
        if self.0 == "veto" {
            return Err(Problem::new("not today"));
        }
        Ok(!call.errors.is_empty() && things.faults.remove(call.urn.name()).is_some())
    }
}

fn with_hooks() -> Stack {
    let mut stack = Stack::new();
    for name in ["before", "after", "veto", "mend"] {
        let code = Arc::new(Noting(name, stack.world.clone()));
        stack.hooks.push(Hook { name: name.into(), in_preview: false, ignore_errors: false, code });
    }
    stack
}

#[tokio::test(start_paused = true)]
async fn hooks_run_around_writes_and_a_deletion_needs_the_program_for_them() {
    let program = [plain("web").option(|it| {
        (it.hooks.before_create, it.hooks.after_delete) =
            (vec!["before".into()], vec!["after".into()]);
    })];
    let mut stack = with_hooks();
    assert!(stack.preview(&program).await.writes.is_empty());
    assert_eq!(stack.up(&program).await.writes, ["before", "create web"]);

    stack.purpose = Purpose::Destroy;
    let hooks = std::mem::take(&mut stack.hooks);
    let report = stack.up(&[]).await;
    assert!(report.writes.is_empty() && report.errors.contains("--run-program"));
    stack.hooks = hooks;
    assert_eq!(stack.up(&program).await.writes, ["delete web", "after"]);
    assert!(stack.snapshot().records.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_hook_can_stop_a_write_or_have_it_tried_again() {
    let report = with_hooks()
        .up(&[plain("web").option(|it| it.hooks.before_create = vec!["veto".into()])])
        .await;
    assert_eq!(
        (report.writes, &*report.errors),
        (vec!["veto".into()], "web: the hook `veto` failed: not today\n")
    );

    let program = [plain("web").option(|it| it.hooks.on_error = vec!["mend".into()])];
    for (fault, writes) in [
        (Fault::Refuse, &["mend", "create web"][..]),
        (Fault::FailHalfway, &["create web", "mend", "update web"]),
    ] {
        let mut stack = with_hooks();
        stack.fault("web", fault);
        assert_eq!(stack.up(&program).await.writes, writes);
    }
}
