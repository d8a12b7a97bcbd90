//! How close `up` comes to its floor: the same program against a monitor that does nothing.
//!
//! `docs/performance.md` gives the method and the results.

#![allow(clippy::print_stdout, reason = "the table is the result")]

mod support;

use std::{sync::Arc, time::Instant};

use async_trait::async_trait;
use plumb_core::{
    Config, Events, Map, Monitor, Problem, Urn,
    event::Diagnostic,
    monitor::{Goal, Invocation, Registration, ResourceState, Returned, Sort},
};
use plumb_host::{Launch, Prepared, Program, Runtime};
use tokio_util::sync::CancellationToken;

use self::support::{Bench, Result, spread};

const OBJECTS: usize = 1000;
const ROUNDS: usize = 5;

/// Answers each goal with its inputs.
struct Echo;

#[async_trait]
impl Monitor for Echo {
    async fn register(&self, goal: Goal) -> Registration {
        let urn = Urn::new("dev", "floor", goal.parent.as_ref(), &goal.token, &goal.name);
        let id = (goal.sort == Sort::Custom).then_some(goal.name);
        Registration { urn, state: Some(ResourceState::new(id, goal.inputs)) }
    }

    async fn register_outputs(&self, _: Urn, _: Map) {}

    async fn invoke(&self, _: Invocation) -> Result<Returned, Problem> {
        Ok(Map::new().into())
    }

    fn log(&self, _: Diagnostic) {}
}

async fn prepare(bench: &Bench) -> Result<Prepared> {
    let options = serde_json::Map::from_iter([("virtualenv".into(), "venv".into())]);
    let program = Program::new(bench.project.clone(), None, Runtime::parse("python", &options)?)?;
    Ok(program.prepare(&bench.cache, &Events::discard()).await?)
}

async fn floor(program: &Prepared) -> Result<f64> {
    let launch = Launch {
        project: "floor".parse()?,
        stack: "dev".parse()?,
        config: Config::default(),
        dry_run: false,
        parallel: 32,
        env: Vec::new(),
    };
    let began = Instant::now();
    program.run(launch, Arc::new(Echo), &Events::discard(), CancellationToken::new()).await?;
    Ok(began.elapsed().as_secs_f64())
}

#[tokio::main]
async fn main() -> Result<()> {
    let source = format!(
        "from pulumi_kubernetes.core.v1 import ConfigMap\n\
         for n in range({OBJECTS}):\n    ConfigMap(f'map-{{n}}', data={{'n': str(n)}})\n"
    );
    let bench = Bench::new("floor", &source)?;
    let program = prepare(&bench).await?;
    bench.plumb("sandbox start", "")?;

    // The stack is a resource too.
    let all = OBJECTS + 1;
    let mut rounds = Vec::new();
    for _ in 0..=ROUNDS {
        rounds.push([
            floor(&program).await?,
            bench.plumb("up --sandbox --skip-preview", &format!("{all} created"))?,
            bench.plumb("up --sandbox --skip-preview", &format!("{all} unchanged"))?,
            bench.plumb("destroy --sandbox --skip-preview", &format!("{all} deleted"))?,
        ]);
    }
    bench.plumb("sandbox stop", "")?;

    println!("| {OBJECTS} ConfigMaps | Median | Range | Times the floor |\n|---|---|---|---|");
    // The first round warms the caches.
    let rounds = &rounds[1..];
    for (column, name) in ["Floor", "First `up`", "No-op `up`", "`destroy`"].iter().enumerate() {
        let [least, median, greatest] = spread(rounds.iter().map(|it| it[column]).collect());
        let [_, ratio, _] = spread(rounds.iter().map(|it| it[column] / it[0]).collect());
        println!("| {name} | {median:.2} s | {least:.2} to {greatest:.2} s | {ratio:.2} |");
    }
    Ok(())
}
