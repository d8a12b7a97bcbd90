//! Runs little programs as an SDK would, and keeps their state.

use std::{
    collections::HashMap,
    fmt,
    num::NonZeroUsize,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use futures::{FutureExt as _, channel::oneshot, future::join_all};
use plumb_core::{
    Config, Event, Events, Map, Monitor as _, Problem, Urn, Value,
    event::{Op, Outcome, Role},
    hook::Hook,
    monitor::{Goal, Options, Registration, Sort},
};
use plumb_state::{Entry, Journal, Snapshot};
use tokio_util::sync::CancellationToken;

use super::world::{Fault, World};
use crate::{
    Approval, Ending, Mode, Purpose, Run, Selection, Settings, Stacks, Summary, UrnPattern,
};

/// One resource of a program.
#[derive(Clone)]
pub(super) struct Thing {
    pub(super) goal: Goal,
    /// Each input takes the drawn or given name of an earlier resource.
    pub(super) uses: Vec<String>,
    /// Earlier resources that it only waits for.
    pub(super) awaits: Vec<String>,
}

/// Short enough to read in a failing property test.
impl fmt::Debug for Thing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Goal { name, inputs, options, .. }, uses) = (&self.goal, &self.uses);
        let defaults = format!("{:?}", Options::default());
        let options = format!("{options:?}");
        let set: Vec<_> = options.split(", ").filter(|it| !defaults.contains(it)).collect();
        write!(
            f,
            "{name} {} uses {uses:?} {}",
            Value::Object(inputs.clone()).to_masked_json(),
            set.join(" ")
        )
    }
}

pub(super) fn thing(name: &str) -> Thing {
    Thing {
        goal: Goal::new("test:index:Thing".parse().unwrap(), name, Sort::Custom),
        uses: Vec::new(),
        awaits: Vec::new(),
    }
}

/// A thing with no identity.
pub(super) fn plain(name: &str) -> Thing {
    let mut plain = thing(name);
    plain.goal.token = "test:index:Plain".parse().unwrap();
    plain
}

pub(super) fn named(names: &[&str]) -> Vec<UrnPattern> {
    names.iter().map(|name| format!("**::{name}").parse().unwrap()).collect()
}

struct NoStacks;

#[async_trait]
impl Stacks for NoStacks {
    async fn outputs(&self, name: &str) -> Result<Arc<Map>, Problem> {
        Err(Problem::new(format!("no stack named {name}")))
    }
}

/// The URN of a resource under the root.
pub(super) fn urn(of: &Thing) -> Urn {
    Urn::new("dev", "shop", None, &of.goal.token, &of.goal.name)
}

impl Thing {
    pub(super) fn option(mut self, set: impl FnOnce(&mut Options)) -> Self {
        set(&mut self.goal.options);
        self
    }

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
    pub(super) entries: Mutex<Vec<Entry>>,
    pub(super) broken: Mutex<bool>,
}

#[async_trait]
impl Journal for MemoryJournal {
    fn append(&self, entry: Entry) {
        self.entries.lock().unwrap().push(entry.clone());
        self.snapshot.lock().unwrap().apply(entry);
    }

    async fn sync(&self) -> Result<(), Problem> {
        if *self.broken.lock().unwrap() { Err(Problem::new("the disk is full")) } else { Ok(()) }
    }

    async fn confirm(&self) -> Result<(), Problem> {
        self.sync().await
    }
}

/// What came of a run.
pub(super) struct Report {
    pub(super) summary: Summary,
    /// The steps other than "same", as `<op> <name>`, sorted.
    pub(super) steps: Vec<String>,
    /// The world's writes, in order.
    pub(super) writes: Vec<String>,
    pub(super) dangling: Vec<String>,
    /// The dependents that were deleted to make way for a replacement.
    pub(super) cleared: Vec<String>,
    pub(super) errors: String,
}

pub(super) struct Stack {
    pub(super) world: World,
    pub(super) journal: Arc<MemoryJournal>,
    pub(super) config: Config,
    pub(super) parallel: usize,
    pub(super) ending: Ending,
    pub(super) purpose: Purpose,
    pub(super) selection: Selection,
    pub(super) continue_on_error: bool,
    pub(super) hooks: Vec<Hook>,
    seed: u64,
}

impl Stack {
    pub(super) fn new() -> Self {
        let (world, journal, config, selection, continue_on_error, hooks) = Default::default();
        let (ending, purpose) = (Ending::Complete, Purpose::Update);
        Self {
            world,
            journal,
            config,
            parallel: 8,
            ending,
            purpose,
            selection,
            continue_on_error,
            hooks,
            seed: 0,
        }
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
            planning: crate::Planning::Free,
            project: "shop".parse().unwrap(),
            stack: "dev".parse().unwrap(),
            config: self.config.clone(),
            parallel: NonZeroUsize::new(self.parallel).unwrap(),
            seed: self.seed,
            mode,
            purpose: self.purpose,
            selection: self.selection.clone(),
            continue_on_error: self.continue_on_error,
            stacks: Arc::new(NoStacks),
        };
        let run = Run::new(settings, self.snapshot(), Arc::new(self.world.clone()), events, &stop);
        self.hooks.iter().for_each(|hook| run.register_hook(hook.clone()));
        declare(&run, program).await;
        let summary = run.finish(self.ending).await;

        let (mut steps, mut cleared, mut errors) = (Vec::new(), Vec::new(), String::new());
        for event in log.lock().unwrap().iter() {
            match event {
                Event::Started(step)
                    if step.op != Op::Same && step.subject.role == Role::Managed =>
                {
                    if step.reasons.concat().contains("is deleted before it is replaced") {
                        cleared.push(step.subject.urn.name().to_owned());
                    }
                    steps.push(format!("{} {}", step.op.name(), step.subject.urn.name()));
                }
                Event::Ended { subject, outcome: Outcome::Failed(problem), .. } => {
                    errors += &format!("{}: {problem}\n", subject.urn.name());
                }
                _ => {}
            }
        }
        steps.sort();
        errors.extend(summary.problem.as_ref().map(Problem::to_string));
        let mut things = self.world.things();
        let (writes, dangling) =
            (std::mem::take(&mut things.writes), std::mem::take(&mut things.dangling));
        Report { summary, steps, writes, dangling, cleared, errors }
    }
}

/// Registers each resource once those that it uses have been answered, well or badly.
async fn declare(run: &Run, program: &[Thing]) {
    let root = Goal::new("pulumi:pulumi:Stack".parse().unwrap(), "shop-dev", Sort::Component);
    let root: Urn = run.register(root).await.urn;
    let (mut by_name, mut all) = (HashMap::new(), Vec::new());
    for Thing { goal, uses, awaits } in program {
        let used: Vec<_> =
            uses.iter().chain(awaits).filter_map(|name| by_name.get(name)).cloned().collect();
        let mut goal = Goal { parent: Some(root.clone()), ..goal.clone() };
        // Through a channel, so that a long chain does not poll itself recursively.
        let (tell, told) = oneshot::channel();
        by_name.insert(goal.name.clone(), told.map(Result::unwrap).shared());
        all.push(async move {
            for answer in join_all(used).await {
                let Registration { urn, state } = answer;
                let name = state.and_then(|state| state.outputs.get("name").cloned());
                let key = format!("uses {}", urn.name());
                if uses.iter().any(|name| name == urn.name()) {
                    goal.inputs.insert(key.clone(), name.unwrap_or(Value::Unknown));
                    goal.sources.insert(key, vec![urn.clone()]);
                }
                goal.dependencies.push(urn);
            }
            let _ = tell.send(run.register(goal).await);
        });
    }
    let count = join_all(all).await.len() as f64;
    run.register_outputs(root, Map::from([("count".into(), Value::Number(count))])).await;
}
