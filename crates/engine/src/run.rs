//! One preview or update, from its first goal to its summary.

use std::{
    num::NonZeroUsize,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use async_trait::async_trait;
use plumb_core::{
    Config, Event, Events, Map, Monitor, Problem, ProjectName, StackName, Urn, Value,
    event::{Diagnostic, Severity},
    monitor::{Goal, Invocation, Registration},
    provider::ProviderSource,
};
use plumb_state::{Body, Entry, Journal, Record, RecordId, Snapshot};
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Approval, Summary, declare, ledger::Ledger, providers::Providers, teardown};

/// What a run is to do.
pub struct Settings {
    /// The project.
    pub project: ProjectName,
    /// The stack.
    pub stack: StackName,
    /// The stack's configuration, which feeds the default providers.
    pub config: Config,
    /// How many provider calls may be under way at once. Waiting does not count.
    pub parallel: NonZeroUsize,
    /// The source of auto-names. Draw it at random, and give a preview and its update the same.
    pub seed: u64,
    /// Whether to write.
    pub mode: Mode,
}

/// Whether a run writes.
pub enum Mode {
    /// It takes the same path as an update, with the writes left out.
    Preview,
    /// It writes.
    Update {
        /// Where the records' changes go.
        journal: Arc<dyn Journal>,
        /// From the accepted preview, if there was one. Nothing else is then deleted or replaced.
        approval: Option<Approval>,
    },
}

/// How the program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It ran to its end, so it has declared all that it wants. Also for a destroy.
    Complete,
    /// It failed, ended early or was stopped.
    Incomplete,
}

/// One preview or update. Clones share it.
#[derive(Clone)]
pub struct Run(Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) events: Events,
    pub(crate) providers: Providers,
    pub(crate) slots: Semaphore,
    /// Once cancelled, no write begins and every wait ends. Writes in flight finish.
    pub(crate) halt: CancellationToken,
    ledger: Mutex<Ledger>,
    summary: Mutex<Summary>,
    /// Held back until the run has succeeded, so that readers never get half of them.
    stack_outputs: Mutex<Option<(Urn, Map)>>,
    failed: AtomicBool,
    serials: AtomicU64,
    tasks: TaskTracker,
}

impl Run {
    /// A run that starts from the records in `prior`.
    ///
    /// Cancelling `stop` lets the writes in flight finish, and begins no more.
    pub fn new(
        settings: Settings,
        prior: Snapshot,
        providers: Arc<dyn ProviderSource>,
        events: Events,
        stop: &CancellationToken,
    ) -> Self {
        Self(Arc::new(Shared {
            slots: Semaphore::new(settings.parallel.get().min(Semaphore::MAX_PERMITS)),
            settings,
            events,
            providers: Providers::new(providers),
            halt: stop.child_token(),
            ledger: Mutex::new(Ledger::new(prior)),
            summary: Mutex::default(),
            stack_outputs: Mutex::default(),
            failed: AtomicBool::new(false),
            serials: AtomicU64::new(0),
            tasks: TaskTracker::new(),
        }))
    }

    /// Ends the run, once the program has exited. It must be called, also after a failure.
    ///
    /// What was not declared is removed only if the program was complete and nothing has failed.
    /// When this returns, the journal holds everything that was done.
    pub async fn finish(&self, ending: Ending) -> Summary {
        let run = &self.0;
        if ending == Ending::Incomplete {
            run.halt.cancel();
        }
        run.tasks.close();
        run.tasks.wait().await;

        let mut result = Ok(());
        if run.is_healthy() {
            let stack_outputs = lock(&run.stack_outputs).take();
            if let Some((root, outputs)) = stack_outputs {
                run.record_outputs(&root, outputs);
            }
            result = teardown::remove_undeclared(run).await;
        }
        let problem = result.and(run.sync().await).err();
        let succeeded = run.is_healthy() && problem.is_none();
        let outputs = run.ledger().snapshot().outputs();
        Summary { succeeded, problem, outputs, ..run.summary().clone() }
    }
}

#[async_trait]
impl Monitor for Run {
    async fn register(&self, goal: Goal) -> Registration {
        let run = self.0.clone();
        let urn = run.urn_of(&goal);
        goal.inputs.values().for_each(|input| run.events.conceal(input));
        // A task of its own, so that a write is recorded even if the program hangs up.
        let work = self.0.tasks.spawn({
            let urn = urn.clone();
            async move { declare::register(&run, urn, goal).await }
        });
        Registration { urn, state: work.await.unwrap_or_default() }
    }

    async fn register_outputs(&self, urn: Urn, outputs: Map) {
        outputs.values().for_each(|output| self.0.events.conceal(output));
        if urn.is_root() {
            *lock(&self.0.stack_outputs) = Some((urn, outputs));
        } else {
            self.0.record_outputs(&urn, outputs);
        }
    }

    async fn invoke(&self, call: Invocation) -> Result<Map, Problem> {
        let run = &self.0;
        call.args.values().for_each(|argument| run.events.conceal(argument));
        let (package, version) = (call.token.package(), call.version.as_deref());
        let work = async {
            let id = run.providers.select(run, call.provider.as_ref(), package, version)?;
            run.providers.get(run, id)?.invoke(&call.token, &call.args).await
        };
        let Some(mut result) = run.halt.run_until_cancelled(work).await else {
            return Err(Problem::new("the run is stopping"));
        };
        if let Err(problem) = &mut result {
            run.events.mask(problem);
            let message = problem.to_string();
            self.log(Diagnostic { severity: Severity::Error, urn: None, message });
        }
        result
    }

    fn log(&self, diagnostic: Diagnostic) {
        if diagnostic.severity == Severity::Error {
            self.0.fail();
        }
        self.0.events.emit(Event::Diagnostic(diagnostic));
    }
}

impl Shared {
    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    pub(crate) fn summary(&self) -> MutexGuard<'_, Summary> {
        lock(&self.summary)
    }

    pub(crate) fn urn_of(&self, goal: &Goal) -> Urn {
        let Settings { stack, project, .. } = &self.settings;
        Urn::new(stack.as_str(), project.as_str(), goal.parent.as_ref(), &goal.token, &goal.name)
    }

    pub(crate) fn next_serial(&self) -> u64 {
        self.serials.fetch_add(1, Ordering::Relaxed)
    }

    pub(crate) fn is_preview(&self) -> bool {
        matches!(self.settings.mode, Mode::Preview)
    }

    /// Whether nothing has failed and the run is not stopping: the condition for any deletion.
    pub(crate) fn is_healthy(&self) -> bool {
        !self.failed.load(Ordering::SeqCst) && !self.halt.is_cancelled()
    }

    /// Marks the run as failed. An update stops; a preview goes on, to show every error at once.
    pub(crate) fn fail(&self) {
        self.failed.store(true, Ordering::SeqCst);
        if !self.is_preview() {
            self.halt.cancel();
        }
    }

    /// Whether the object of record `id` may be destroyed. A preview notes that it showed so.
    pub(crate) fn may_destroy(&self, id: RecordId) -> bool {
        match &self.settings.mode {
            Mode::Preview => {
                self.summary().approval.0.insert(id);
                true
            }
            Mode::Update { approval, .. } => approval.as_ref().is_none_or(|it| it.0.contains(&id)),
        }
    }

    /// Changes the records. Only a real change reaches the journal.
    pub(crate) fn commit(&self, entry: Entry) {
        self.commit_in(&mut self.ledger(), entry);
    }

    /// As [`Self::commit`], under a lock that is already held. The lock orders the journal too.
    pub(crate) fn commit_in(&self, ledger: &mut Ledger, entry: Entry) {
        if ledger.apply(&entry)
            && let Mode::Update { journal, .. } = &self.settings.mode
        {
            journal.append(entry);
        }
    }

    /// Returns once every commit so far is durable.
    pub(crate) async fn sync(&self) -> Result<(), Problem> {
        match &self.settings.mode {
            Mode::Preview => Ok(()),
            Mode::Update { journal, .. } => journal.sync().await,
        }
    }

    fn record_outputs(&self, urn: &Urn, mut outputs: Map) {
        if !self.is_preview() {
            // These come from resources that failed.
            outputs.retain(|_, output| !Value::contains_unknown(output));
        }
        let mut ledger = self.ledger();
        let found = ledger.declared(urn).and_then(|declared| ledger.get(declared.id?));
        if let Some(found) = found
            && let Body::Component { .. } = found.record.body
        {
            let body = Body::Component { outputs: Arc::new(outputs) };
            let record = Record { body, ..Record::clone(&found.record) };
            self.commit_in(&mut ledger, Entry::Put(found.id, Arc::new(record)));
        }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
