//! Runs little programs as an SDK would, and keeps their state.

use std::{
    collections::HashMap,
    num::NonZeroUsize,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use futures::{FutureExt as _, future::join_all};
use plumb_core::{
    Config, Event, Events, Map, Monitor as _, Problem, Urn, Value,
    event::{Op, Outcome, Role},
    monitor::Goal,
};
use plumb_state::{Entry, Journal, Snapshot};
use tokio_util::sync::CancellationToken;

use super::world::{Fault, World};
use crate::{Approval, Ending, Mode, Run, Settings, Summary};

/// One resource of a program.
#[derive(Clone, Debug)]
pub(super) struct Thing {
    pub(super) goal: Goal,
    /// Each input takes the drawn or given name of an earlier resource.
    pub(super) uses: Vec<String>,
}

pub(super) fn thing(name: &str) -> Thing {
    Thing { goal: Goal::new("test:index:Thing".parse().unwrap(), name, true), uses: Vec::new() }
}

impl Thing {
    pub(super) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.goal.inputs.insert(key.into(), value.into());
        self
    }

    pub(super) fn uses(mut self, other: &str) -> Self {
        self.uses.push(other.into());
        self
    }
}

#[derive(Default)]
pub(super) struct MemoryJournal {
    pub(super) snapshot: Mutex<Snapshot>,
    pub(super) entries: Mutex<usize>,
    pub(super) broken: Mutex<bool>,
}

#[async_trait]
impl Journal for MemoryJournal {
    fn append(&self, entry: Entry) {
        *self.entries.lock().unwrap() += 1;
        self.snapshot.lock().unwrap().apply(entry);
    }

    async fn sync(&self) -> Result<(), Problem> {
        if *self.broken.lock().unwrap() { Err(Problem::new("the disk is full")) } else { Ok(()) }
    }
}

/// What came of a run.
pub(super) struct Report {
    pub(super) summary: Summary,
    /// The steps other than "same", as `<op> <name>`, sorted.
    pub(super) steps: Vec<String>,
    /// The world's writes, in order.
    pub(super) writes: Vec<String>,
    pub(super) errors: String,
}

pub(super) struct Stack {
    pub(super) world: World,
    pub(super) journal: Arc<MemoryJournal>,
    pub(super) config: Config,
    pub(super) parallel: usize,
    pub(super) ending: Ending,
    seed: u64,
}

impl Stack {
    pub(super) fn new() -> Self {
        let (world, journal, config) = Default::default();
        Self { world, journal, config, parallel: 8, ending: Ending::Complete, seed: 0 }
    }

    pub(super) async fn with(program: &[Thing]) -> Self {
        let mut stack = Self::new();
        assert!(stack.up(program).await.summary.succeeded);
        stack
    }

    /// Sets a fault for the next update.
    pub(super) fn fault(&self, name: &str, fault: Fault) {
        self.world.things().faults.insert(name.into(), fault);
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        self.journal.snapshot.lock().unwrap().clone()
    }

    pub(super) async fn preview(&self, program: &[Thing]) -> Report {
        self.run(program, Mode::Preview).await
    }

    pub(super) async fn up(&mut self, program: &[Thing]) -> Report {
        self.up_approved(program, None).await
    }

    pub(super) async fn up_approved(
        &mut self,
        program: &[Thing],
        approval: Option<Approval>,
    ) -> Report {
        let report =
            self.run(program, Mode::Update { journal: self.journal.clone(), approval }).await;
        self.seed += 1;
        self.world.things().faults.clear();
        report
    }

    async fn run(&self, program: &[Thing], mode: Mode) -> Report {
        let log = Arc::new(Mutex::new(Vec::new()));
        let sink = log.clone();
        let events = Events::new(move |event| sink.lock().unwrap().push(event));
        let stop = CancellationToken::new();
        self.world.things().stop = stop.clone();
        let settings = Settings {
            project: "shop".parse().unwrap(),
            stack: "dev".parse().unwrap(),
            config: self.config.clone(),
            parallel: NonZeroUsize::new(self.parallel).unwrap(),
            seed: self.seed,
            mode,
        };
        let run = Run::new(settings, self.snapshot(), Arc::new(self.world.clone()), events, &stop);
        declare(&run, program).await;
        let summary = run.finish(self.ending).await;

        let (mut steps, mut errors) = (Vec::new(), String::new());
        for event in log.lock().unwrap().iter() {
            match event {
                Event::Started(step)
                    if step.op != Op::Same && step.subject.role == Role::Managed =>
                {
                    steps.push(format!("{} {}", step.op.name(), step.subject.urn.name()));
                }
                Event::Ended { subject, outcome: Outcome::Failed(problem) } => {
                    errors += &format!("{}: {problem}\n", subject.urn.name());
                }
                _ => {}
            }
        }
        steps.sort();
        errors.extend(summary.problem.as_ref().map(Problem::to_string));
        Report { summary, steps, writes: std::mem::take(&mut self.world.things().writes), errors }
    }
}

/// Registers each resource once those that it uses have been answered, well or badly.
async fn declare(run: &Run, program: &[Thing]) {
    let root = Goal::new("pulumi:pulumi:Stack".parse().unwrap(), "shop-dev", false);
    let root: Urn = run.register(root).await.urn;
    let (mut by_name, mut all) = (HashMap::new(), Vec::new());
    for Thing { goal, uses } in program {
        let used: Vec<_> = uses.iter().filter_map(|name| by_name.get(name)).cloned().collect();
        let mut goal = Goal { parent: Some(root.clone()), ..goal.clone() };
        let name = goal.name.clone();
        let answer = async move {
            for answer in join_all(used).await {
                let plumb_core::monitor::Registration { urn, state } = answer;
                let name = state.map_or(Value::Unknown, |state| state.outputs["name"].clone());
                goal.inputs.insert(format!("uses {}", urn.name()), name);
                goal.dependencies.push(urn);
            }
            run.register(goal).await
        };
        let answer = answer.boxed().shared();
        by_name.insert(name, answer.clone());
        all.push(answer);
    }
    let count = join_all(all).await.len() as f64;
    run.register_outputs(root, Map::from([("count".into(), Value::Number(count))])).await;
}
