//! Random programs, edits and faults.

use std::collections::BTreeSet;

use plumb_state::Life;
use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    stack::{Stack, Thing, thing},
    world::Fault,
};

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

/// Some of the resources, in any order, each using some before it. Object names move among them.
fn any_program() -> impl Strategy<Value = Vec<Thing>> {
    let shuffled = || Just(NAMES.to_vec()).prop_shuffle();
    let traits = prop::collection::vec(any::<([bool; 3], u8)>(), 0..=NAMES.len());
    (shuffled(), shuffled(), traits).prop_map(|(names, objects, traits)| {
        let build = |(index, ([named, large, round], uses)): (usize, ([bool; 3], u8))| {
            let mut thing = thing(names[index]).with("size", large.to_string());
            if named {
                thing = thing.with("name", objects[index]);
            }
            let used = (0..index).filter(|earlier| uses >> earlier & 1 == 1);
            used.fold(thing.with("shape", round.to_string()), |it, other| it.uses(names[other]))
        };
        traits.into_iter().enumerate().map(build).collect()
    })
}

fn any_fault() -> impl Strategy<Value = Option<(&'static str, Fault)>> {
    use Fault::*;
    let faults = vec![Refuse, LoseAnswer, LoseRequest, NeverReady, Interrupt];
    prop::option::of((prop::sample::select(NAMES.to_vec()), prop::sample::select(faults)))
}

fn recorded(stack: &Stack) -> BTreeSet<String> {
    let records = stack.snapshot().records;
    let identities = records.values().filter_map(|it| it.life().and_then(Life::identity));
    identities.map(|identity| identity.name.clone()).collect()
}

fn existing(stack: &Stack) -> BTreeSet<String> {
    stack.world.things().by_name.keys().cloned().collect()
}

/// A resource whose old object goes to another is created or replaced, depending on which of the
/// two arrives first. Either way it gets a new object, and any deletion is checked by the approval.
fn effects(steps: &[String]) -> BTreeSet<String> {
    steps.iter().map(|step| step.replace("replace ", "create ")).collect()
}

/// A program, and what goes wrong with one of its resources.
type Episode = (Vec<Thing>, Option<(&'static str, Fault)>);

async fn check(history: Vec<Episode>, last: Vec<Thing>) {
    let mut stack = Stack::new();
    for (program, fault) in history {
        fault.into_iter().for_each(|(name, fault)| stack.fault(name, fault));
        stack.up(&program).await;
        assert!(existing(&stack).is_subset(&recorded(&stack)), "an object has no record");
    }

    let preview = stack.preview(&last).await;
    assert!(preview.writes.is_empty());
    let report = stack.up_approved(&last, Some(preview.summary.approval)).await;
    assert!(report.summary.succeeded, "{}", report.errors);
    assert_eq!(existing(&stack), recorded(&stack));
    assert_eq!(existing(&stack).len(), last.len());
    assert_eq!(effects(&preview.steps), effects(&report.steps));

    let again = stack.up(&last).await;
    assert!(again.writes.is_empty() && !again.summary.has_changes(), "{:?}", again.steps);

    let deletions = stack.up(&[]).await.writes;
    let position = |name: &str| deletions.iter().position(|it| *it == format!("delete {name}"));
    for thing in &last {
        assert!(thing.uses.iter().all(|used| position(&thing.goal.name) < position(used)));
    }
    assert!(existing(&stack).is_empty() && recorded(&stack).is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn after_any_history_one_up_converges_as_previewed(
        history in prop::collection::vec((any_program(), any_fault()), 0..5),
        last in any_program(),
    ) {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().start_paused(true).build().unwrap().block_on(check(history, last));
    }
}
