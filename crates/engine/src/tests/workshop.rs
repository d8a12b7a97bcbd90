//! Remote components that a library builds step by step.

use async_trait::async_trait;
use plumb_core::{
    Map, Problem, TypeToken, Urn, Value,
    components::{Built, Components, Setback, Workshop},
    monitor::{Goal, Invocation, Sort},
};

use super::{
    stack::{Stack, Thing, thing, urn},
    world::Fault,
};
use crate::Purpose;

/// Builds a `Chain`: a thing for each word in `links`, each after the one before. One that has a
/// record keeps its `size`. A chain's parent is the thing named in `under`.
pub(super) struct Chains;

#[async_trait]
impl Components for Chains {
    fn serves(&self, token: &TypeToken) -> bool {
        token.provided_package().unwrap_or(token.package()) == "kit"
    }

    fn parent(&self, goal: &Goal) -> Option<Urn> {
        Some(urn(&thing(goal.inputs.get("under")?.as_str()?)))
    }

    async fn build(&self, goal: &Goal, shop: &dyn Workshop) -> Result<Built, Setback> {
        let links = match &goal.inputs["links"] {
            Value::String(links) => links,
            Value::Unknown => return Ok(Built { veiled: true, ..Built::default() }),
            _ => return Err(Problem::new("no links").into()),
        };
        let mut last = None;
        for name in links.split(' ') {
            let mut link = thing(name).goal;
            let size = shop.recorded(&link).map(|it| it.inputs["size"].clone());
            link.inputs.insert("size".into(), size.unwrap_or(goal.inputs["size"].clone()));
            link.dependencies.extend(last);
            let made = shop.register(link).await;
            made.state.ok_or(Setback::Child)?;
            last = Some(made.urn);
        }
        Ok(Built { outputs: goal.inputs.clone(), ..Built::default() })
    }

    fn call(&self, _: &Invocation, receiver: &Map) -> Result<Map, Problem> {
        Ok(receiver.clone())
    }
}

fn declared(token: &str, name: &str, sort: Sort) -> Thing {
    Thing { goal: Goal::new(token.parse().unwrap(), name, sort), ..thing(name) }
}

/// A chain between two things, each of which waits for the one before.
fn program(links: impl Into<Value>, size: &str) -> [Thing; 3] {
    let chain = declared("kit:index:Chain", "chain", Sort::Remote { monitor: String::new() });
    let after = |other: &str, thing: Thing| Thing { awaits: vec![other.into()], ..thing };
    [thing("base"), after("base", chain.with("links", links)), after("chain", thing("user"))]
        .map(|it| it.with("size", size))
}

#[tokio::test(start_paused = true)]
async fn children_come_and_go_between_what_the_component_needs_and_what_needs_it() {
    let mut stack = Stack::new();
    stack.parallel = 1;
    let order = ["base", "a", "b", "user"];
    assert_eq!(stack.up(&program("a b", "1")).await.writes, order.map(|it| format!("create {it}")));
    assert_eq!(stack.up(&program("a b", "2")).await.writes, ["update base", "update user"]);
    stack.purpose = Purpose::Destroy;
    let deletions: Vec<_> = order.iter().rev().map(|it| format!("delete {it}")).collect();
    assert_eq!(stack.up(&[]).await.writes, deletions);
}

#[tokio::test(start_paused = true)]
async fn a_setback_holds_back_the_component_s_dependents_and_all_deletions() {
    let mut stack = Stack::with(&program("old", "1")).await;
    stack.continue_on_error = true;
    let report = stack.up(&program(Value::Null, "2")).await;
    assert_eq!((&*report.errors, report.writes), ("chain: no links\n", vec!["update base".into()]));
    stack.fault("a", Fault::Refuse);
    let report = stack.up(&program("a", "2")).await;
    assert_eq!((&*report.errors, report.writes), ("a: refused\n", vec![]));
}

#[tokio::test(start_paused = true)]
async fn children_that_an_unknown_hides_stay_also_in_an_update() {
    let mut stack = Stack::with(&program("a b", "1")).await;
    let states =
        |stack: &Stack| Vec::from_iter(stack.snapshot().records.values().map(|it| it.state()));
    let before = states(&stack);
    let report = stack.up(&program(Value::Unknown, "1")).await;
    assert!(report.summary.succeeded && report.steps.is_empty(), "{:?}", report.steps);
    assert_eq!(states(&stack), before);
}

#[tokio::test(start_paused = true)]
async fn the_library_can_choose_a_component_s_parent() {
    let [base, chain, _] = program("a", "1");
    let records = Stack::with(&[base, chain.with("under", "base")]).await.snapshot().records;
    let end = "::test:index:Thing$kit:index:Chain$test:index:Thing::a";
    assert!(records.values().any(|it| it.urn.as_str().ends_with(end)));
}

#[tokio::test(start_paused = true)]
async fn a_provider_of_the_library_s_package_is_recorded_without_being_asked() {
    let provider =
        |region| [declared("pulumi:providers:kit", "kit", Sort::Custom).with("region", region)];
    let mut stack = Stack::with(&provider("north")).await;
    let ids: Vec<_> = stack.snapshot().records.into_keys().collect();
    // The world's provider would have it replaced.
    assert!(stack.up(&provider("south")).await.summary.succeeded);
    assert_eq!(Vec::from_iter(stack.snapshot().records.into_keys()), ids);
}
