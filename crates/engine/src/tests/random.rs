//! Random programs, edits, options, targets and faults.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use plumb_core::{Events, Value};
use plumb_state::{
    Bucket, Cipher, Condition, Encryption, Header, Life, Record, RecordId, Snapshot, Store, Tenant,
};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use tokio_util::task::TaskTracker;

use super::{
    stack::{Report, Stack, Thing, named, plain, thing},
    world::Fault,
};
use crate::teardown::order::DeletionOrder;

/// The first three have identities, and object names move among them. The last is retained.
const NAMES: [&str; 7] = ["a", "b", "c", "p", "q", "r", "retained"];

/// A program, what goes wrong with one of its resources, and the one target if there is one.
type Episode = (Vec<Thing>, Option<(&'static str, Fault)>, Option<&'static str>);

fn resource(name: &str, object: &str, [named, large, round]: [bool; 3], option: u8) -> Thing {
    let mut thing = match name {
        "a" | "b" | "c" if named => thing(name).with("name", object),
        "a" | "b" | "c" => thing(name),
        "retained" => plain(name).with("retained", Value::Bool(true)),
        _ => plain(name),
    };
    thing = thing.with("size", large.to_string()).with("shape", round.to_string());
    thing.option(|options| {
        options.retain_on_delete = Some(name == "retained");
        match option {
            0 => options.protect = Some(true),
            // Whether a name is deleted or passed on would depend on the order of arrival.
            1 | 2 => options.delete_before_replace = Some(name > "c"),
            3 => options.ignore_changes = vec!["shape".parse().unwrap()],
            4 => options.replace_on_changes = vec!["size".parse().unwrap()],
            5 => options.replacement_trigger = Value::Bool(large),
            _ => {}
        }
    })
}

/// Some of the resources, in any order, each using some before it.
fn any_program() -> impl Strategy<Value = Vec<Thing>> {
    let shuffled = || Just(NAMES.to_vec()).prop_shuffle();
    let traits = prop::collection::vec((any::<([bool; 3], u8)>(), 0..12u8), 0..=NAMES.len());
    (shuffled(), shuffled(), traits).prop_map(|(names, objects, traits)| {
        let build = |(index, ((flags, uses), option)): (usize, ((_, u8), _))| {
            let used = (0..index).filter(|earlier| uses >> earlier & 1 == 1);
            let thing = resource(names[index], objects[index], flags, option);
            used.fold(thing, |it, other| it.uses(names[other]))
        };
        traits.into_iter().enumerate().map(build).collect()
    })
}

fn any_episode() -> impl Strategy<Value = Episode> {
    use Fault::*;
    let faults = vec![Refuse, LoseAnswer, LoseRequest, FailHalfway, NeverReady, Interrupt];
    let fault = prop::option::of((select(NAMES.to_vec()), select(faults)));
    (any_program(), fault, prop::option::weighted(0.2, select(NAMES.to_vec())))
}

/// The name of a record's object, unless that is known to be gone.
fn object(record: &Record) -> Option<String> {
    let life =
        record.life().filter(|life| !matches!(life, Life::Created(_, Condition::Deleted)))?;
    life.inputs()["name"].as_str().map(str::to_owned)
}

fn owned(names: impl Iterator<Item = String>) -> BTreeSet<String> {
    names.filter(|name| !name.starts_with("retained-")).collect()
}

fn recorded(stack: &Stack) -> BTreeSet<String> {
    owned(stack.snapshot().records.values().filter_map(|record| object(record)))
}

fn existing(stack: &Stack) -> BTreeSet<String> {
    owned(stack.world.things().by_name.keys().cloned())
}

/// Nothing was made before what it uses, or removed while in use, except to make way.
fn assert_ordered(Report { writes, dangling, cleared, .. }: &Report) {
    for write in dangling {
        let name = write.strip_prefix("delete ").unwrap_or_else(|| panic!("{write} came early"));
        let mut later = writes.iter().skip_while(|other| *other != write);
        let came_back = later.any(|it| *it == format!("create {name}"));
        assert!(came_back || cleared.iter().any(|it| it == name), "{write} in {writes:?}");
    }
}

/// A target can come to use a resource that was left out and still uses it. No order suits both.
fn has_circle(records: &BTreeMap<RecordId, Arc<Record>>) -> bool {
    let mut order = DeletionOrder::new(records.iter().map(|(id, it)| (*id, it.needs().collect())));
    let mut free = order.first();
    while let Some(id) = free.pop() {
        free.extend(order.gone(id));
    }
    order.blocked() > 0
}

async fn play(stack: &mut Stack, (program, fault, target): Episode) {
    let released = |record: &Record| {
        let declared = program.iter().find(|it| it.goal.name == record.urn.name());
        declared.is_some_and(|it| it.goal.options.protect != Some(true))
    };
    // An object with an identity can pass to a resource that does not protect it.
    let (before, world) = (stack.snapshot().records, existing(stack));
    let plain =
        before.values().filter(|it| it.life().is_some_and(|life| life.identity().is_none()));
    let protected =
        plain.filter(|it| it.terms.protect && !released(it)).filter_map(|it| object(it));
    let protected: BTreeSet<_> = protected.filter(|name| world.contains(name)).collect();

    fault.into_iter().for_each(|(name, fault)| stack.fault(name, fault));
    stack.selection.targets = named(target.as_slice());
    let report = stack.up(&program).await;
    assert!(existing(stack).is_subset(&recorded(stack)), "an object has no record");
    assert!(protected.is_subset(&existing(stack)), "a protected object is gone");
    if let Some(target) = target {
        assert!(
            report.writes.iter().all(|it| it.ends_with(&format!(" {target}"))),
            "{:?}",
            report.writes
        );
    } else if report.summary.succeeded && !has_circle(&before) {
        assert_ordered(&report);
    }
}

/// Sends every entry through real files, and reads them back.
async fn assert_loads(stack: &Stack) {
    let folder = tempfile::tempdir().unwrap();
    let (project, name) = ("shop".parse().unwrap(), "dev".parse().unwrap());
    let (events, releases) = (Events::discard(), TaskTracker::new());
    let bucket = Bucket::folder(folder.path()).unwrap();
    let tenant = Tenant {
        name: String::new(),
        seconds: 30,
        spool: bucket.within("spool"),
        events,
        releases: releases.clone(),
    };
    let stored = Store::new(bucket, tenant).stack(&project, &name);
    let cipher = Cipher::new_key_file(&folder.path().join("key")).unwrap();
    let header = Header::new(&project, &name, Encryption::KeyFile { check: String::new() });
    let lease = stored.lock().await.unwrap();
    lease.create(header.unwrap()).await.unwrap();
    let journal = lease.journal(cipher.clone());
    stack.journal.entries.lock().unwrap().iter().for_each(|entry| journal.append(entry.clone()));
    journal.sync().await.unwrap();
    assert_eq!(stored.read().await.unwrap().unwrap().open(&cipher).unwrap(), stack.snapshot());
    drop(lease);
    stored.lock().await.unwrap().remove().await.unwrap();
    releases.wait().await;
}

fn unprotect(snapshot: &mut Snapshot) {
    snapshot.records.values_mut().for_each(|record| Arc::make_mut(record).terms.protect = false);
}

/// A resource whose old object goes to another is created or replaced, depending on which of the
/// two arrives first. Either way it gets a new object, and any deletion is checked by the approval.
fn effects(steps: &[String]) -> BTreeSet<String> {
    steps.iter().map(|step| step.replace("replace ", "create ")).collect()
}

/// Such a resource may arrive before or after its former dependency is deleted to make way, and
/// only in the second case does it go too. No preview can tell; the approval keeps that safe.
fn lets_go_of_a_dependency(snapshot: &Snapshot, program: &[Thing]) -> bool {
    snapshot.records.values().any(|record| {
        let declared = program.iter().find(|it| it.goal.name == record.urn.name());
        let mut former = record.dependencies.iter().filter_map(|id| snapshot.records.get(id));
        declared
            .is_some_and(|it| former.any(|old| !it.uses.iter().any(|name| name == old.urn.name())))
    })
}

async fn check(history: Vec<Episode>, last: Vec<Thing>) {
    let mut stack = Stack::new();
    for episode in history {
        play(&mut stack, episode).await;
        assert_loads(&stack).await;
    }
    stack.selection.targets.clear();
    unprotect(&mut stack.journal.snapshot.lock().unwrap());

    let preview = stack.preview(&last).await;
    assert!(preview.writes.is_empty());
    let may_race = lets_go_of_a_dependency(&stack.snapshot(), &last);
    let mut report = stack.up_approved(&last, Some(preview.summary.approval)).await;
    if may_race && report.errors.contains("its dependent") {
        report = stack.up(&last).await;
    } else if !may_race || preview.cleared == report.cleared {
        assert_eq!(effects(&preview.steps), effects(&report.steps));
    }
    assert!(report.summary.succeeded, "{}", report.errors);
    assert_eq!(existing(&stack), recorded(&stack));
    assert_eq!(existing(&stack).len(), last.iter().filter(|it| it.goal.name != "retained").count());

    let again = stack.up(&last).await;
    assert!(again.writes.is_empty() && !again.summary.has_changes(), "{:?}", again.steps);

    unprotect(&mut stack.journal.snapshot.lock().unwrap());
    assert_ordered(&stack.up(&[]).await);
    assert!(existing(&stack).is_empty() && recorded(&stack).is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn after_any_history_one_up_converges_as_previewed(
        history in prop::collection::vec(any_episode(), 0..5),
        last in any_program(),
    ) {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().start_paused(true).build().unwrap().block_on(check(history, last));
    }
}
