//! One preview or update, from its first goal to its summary.

use std::sync::{Arc, atomic::Ordering};

use async_trait::async_trait;
use plumb_core::{
    Event, Events, Map, Monitor, Problem, Urn,
    event::{Diagnostic, Severity},
    hook::Hook,
    monitor::{Goal, Invocation, Registration, Returned},
    provider::{Hindsight, ProviderSource},
};
use plumb_state::Snapshot;
use tokio::sync::OnceCell;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Purpose, Settings, Standstill, Summary, blueprint, component, declare, hidden, invoke,
    managed::provisional,
    refresh::{self, Voice},
    review,
    shared::Shared,
    teardown,
};

/// How the program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It ran to its end, so it has declared all that it wants. Also if there was no program.
    Complete,
    /// It failed, ended early or was stopped.
    Incomplete,
}

/// One preview or update. Clones share it.
#[derive(Clone)]
pub struct Run {
    shared: Arc<Shared>,
    tasks: TaskTracker,
    stop: CancellationToken,
    conclusion: Arc<OnceCell<Result<(), Problem>>>,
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
        // A secret of one resource may turn up in what is said of another, and earlier.
        prior.records.values().filter_map(|it| it.inputs()).for_each(|it| events.conceal_all(it));
        let shared = Arc::new(Shared::new(settings, prior, providers, events, stop.child_token()));
        Self { shared, tasks: TaskTracker::new(), stop: stop.clone(), conclusion: Arc::default() }
    }

    /// Brings the records up to date with the world, before the program starts.
    ///
    /// With `stale_credentials`, objects that have identities wait for their providers' new settings.
    pub async fn refresh_first(&self, stale_credentials: bool) {
        self.shared.refreshes_late.store(stale_credentials, Ordering::SeqCst);
        refresh::all(&self.shared, Voice::Notes).await;
    }

    /// Gives the records as they are whenever it is called. It keeps no provider alive.
    pub fn records(&self) -> impl Fn() -> Snapshot + Send + Sync + use<> {
        let ledger = self.shared.shared_ledger();
        move || plumb_core::lock(&ledger.0).snapshot().clone()
    }

    /// Sets aside what the goals are not to touch, before the first of them.
    pub fn set_aside(&self, standstill: &Standstill) {
        standstill.impose(&self.shared);
    }

    /// Ends the run, once the program has exited. It must be called, also after a failure.
    ///
    /// What was not declared is removed only if the program was complete and nothing has failed.
    /// When this returns, the journal holds everything that was done.
    pub async fn finish(&self, ending: Ending) -> Summary {
        let run = &self.shared;
        if ending == Ending::Incomplete {
            run.halt.cancel();
        }
        self.tasks.close();
        self.tasks.wait().await;
        if ending == Ending::Incomplete && !run.step_failed.load(Ordering::SeqCst) {
            self.stop.run_until_cancelled(review::all(run, Hindsight::ProgramFailed)).await;
        }

        let problem = self.conclusion().await.and(run.sync().await).err();
        let succeeded = run.is_healthy() && problem.is_none();
        let snapshot = run.ledger().snapshot().clone();
        let outputs = snapshot.outputs();
        run.summary().approval.memos = run.memos.settled();
        Summary { succeeded, problem, outputs, snapshot, ..std::mem::take(&mut run.summary()) }
    }

    /// Does what comes after the last goal, once.
    async fn conclusion(&self) -> Result<(), Problem> {
        let run = &*self.shared;
        let conclude = || async {
            if !run.is_healthy() {
                return Ok(());
            }
            let known = run.ledger().urns();
            for pattern in run.settings.selection.check(&known)? {
                run.events.say(Severity::Warning, format!("`{pattern}` matches no resource"));
            }
            blueprint::close(run)?;
            component::publish_stack_outputs(run);
            match run.settings.purpose {
                Purpose::Update | Purpose::Destroy => {
                    hidden::spare(run);
                    teardown::remove_undeclared(run).await?;
                    forget_obsolete_memos(run);
                }
                Purpose::Refresh | Purpose::Drift => refresh::all(run, Voice::Steps).await,
                Purpose::Rollback => teardown::remove_undeclared(run).await?,
                Purpose::Import => {}
            }
            if run.is_healthy() {
                provisional::finalise_all(run).await;
                run.halt.run_until_cancelled(review::all(run, Hindsight::Deployed)).await;
            }
            Ok(())
        };
        self.conclusion.get_or_init(conclude).await.clone()
    }

    /// Runs `work` as a task of its own, so that a write is recorded even if the program hangs up.
    async fn detached<T, F>(&self, work: impl FnOnce(Self) -> F) -> Option<T>
    where
        T: Send + 'static,
        F: Future<Output = T> + Send + 'static,
    {
        self.tasks.spawn(work(self.clone())).await.ok()
    }
}

/// Only a run that has left nothing out can tell which memos are no longer needed.
fn forget_obsolete_memos(run: &Shared) {
    if run.is_healthy() && run.settings.selection.is_whole() {
        let all = run.settings.purpose == Purpose::Destroy;
        run.memos.obsolete(all).into_iter().for_each(|entry| run.commit(entry));
    }
}

#[async_trait]
impl Monitor for Run {
    async fn register(&self, goal: Goal) -> Registration {
        self.shared.events.conceal_all(&goal.inputs);
        let urn = self.shared.urn_of(&goal);
        let answer = self.detached(|run| async move { declare::register(&run.shared, goal).await });
        answer.await.unwrap_or(Registration { urn, state: None })
    }

    async fn register_outputs(&self, urn: Urn, outputs: Map) {
        self.shared.events.conceal_all(&outputs);
        self.detached(
            |run| async move { component::take_outputs(&run.shared, urn, outputs).await },
        )
        .await;
    }

    async fn invoke(&self, call: Invocation) -> Result<Returned, Problem> {
        let run = &self.shared;
        run.events.conceal_all(&call.args);
        let Some(mut result) = run.halt.run_until_cancelled(invoke::invoke(run, &call)).await
        else {
            return Err(Problem::new("the run is stopping"));
        };
        match &mut result {
            Ok(Returned::Values(values, _)) => run.events.conceal_all(values),
            Ok(Returned::Error(_)) => {}
            Err(problem) => {
                run.events.mask(problem);
                self.log(Diagnostic {
                    severity: Severity::Error,
                    urn: None,
                    message: problem.to_string(),
                });
            }
        }
        result
    }

    fn log(&self, diagnostic: Diagnostic) {
        if diagnostic.severity == Severity::Error {
            self.shared.fail();
        }
        self.shared.events.emit(Event::Diagnostic(diagnostic));
    }

    async fn room(&self) {
        drop(self.shared.intake.acquire().await);
    }

    fn register_hook(&self, hook: Hook) {
        self.shared.hooks.register(hook);
    }

    async fn conclude(&self) {
        // `finish` reports the result.
        self.detached(|run| async move { run.conclusion().await }).await;
    }
}
