//! How close `up` comes to its floor: the same program against a monitor that does nothing.
//!
//! `docs/performance.md` gives the method and the results.

#![allow(clippy::print_stdout, reason = "the table is the result")]

use std::{
    error::Error,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
    time::Instant,
};

use async_trait::async_trait;
use plumb_core::{
    Config, Events, Map, Monitor, Problem, Urn,
    event::Diagnostic,
    monitor::{Goal, Invocation, Registration, ResourceState, Returned, Sort},
};
use plumb_host::{Launch, Prepared, Program, Runtime};
use tokio_util::sync::CancellationToken;

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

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

struct Bench {
    project: PathBuf,
    cache: PathBuf,
    /// Removing it stops its sandbox.
    home: tempfile::TempDir,
}

impl Bench {
    fn new() -> Result<Self> {
        let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let project = scratch.join("floor");
        fs_err::create_dir_all(&project)?;
        let requirements = include_str!("../../../examples/python/requirements.txt");
        let settings = "name: floor\nruntime: {name: python, options: {virtualenv: venv}}\n";
        let program = format!(
            "from pulumi_kubernetes.core.v1 import ConfigMap\n\
             for n in range({OBJECTS}):\n    ConfigMap(f'map-{{n}}', data={{'n': str(n)}})\n"
        );
        fs_err::write(project.join("requirements.txt"), requirements)?;
        fs_err::write(project.join("Pulumi.yaml"), settings)?;
        fs_err::write(project.join("__main__.py"), program)?;
        Ok(Self { project, cache: scratch.join("plumb"), home: tempfile::tempdir()? })
    }

    /// Runs plumb, checks that it printed `expected`, and returns the seconds that it took.
    fn plumb(&self, arguments: &str, expected: &str) -> Result<f64> {
        let began = Instant::now();
        let output = Command::new(env!("CARGO_BIN_EXE_plumb"))
            .args(arguments.split(' '))
            .current_dir(&self.project)
            .env("PLUMB_HOME", self.home.path())
            .env("PLUMB_CACHE", &self.cache)
            .output()?;
        let seconds = began.elapsed().as_secs_f64();
        if !output.status.success() || !String::from_utf8_lossy(&output.stdout).contains(expected) {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(
                format!("`plumb {arguments}` did not print `{expected}`:\n{complaint}").into()
            );
        }
        Ok(seconds)
    }

    async fn prepare(&self) -> Result<Prepared> {
        let options = serde_json::Map::from_iter([("virtualenv".into(), "venv".into())]);
        let program =
            Program::new(self.project.clone(), None, Runtime::parse("python", &options)?)?;
        Ok(program.prepare(&self.cache, &Events::discard()).await?)
    }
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

/// The least, the median and the greatest.
fn spread(mut samples: Vec<f64>) -> [f64; 3] {
    samples.sort_by(f64::total_cmp);
    [samples[0], samples[samples.len() / 2], samples[samples.len() - 1]]
}

#[tokio::main]
async fn main() -> Result<()> {
    let bench = Bench::new()?;
    let program = bench.prepare().await?;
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
