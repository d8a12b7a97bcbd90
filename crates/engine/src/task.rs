//! One piece of work on one resource: its work slot, its clock and its events.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher},
    sync::{Arc, Mutex, atomic::Ordering},
    time::Duration,
};

use plumb_core::{
    Event, Map, Problem, Urn,
    diff::{Change, Drift},
    event::{Op, Outcome, Role, Step, Subject},
    lock,
    monitor::ResourceState,
    provider::{Context, Failure, Object},
};
use plumb_state::Record;
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{Instant, sleep, timeout},
};

use crate::{Activity, Span, blueprint, shared::Shared, timeline::Stopwatch};

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);

/// Why work ended before its goal.
#[derive(Debug)]
pub(crate) enum Stop {
    /// It failed, and what was written is known.
    Failed(Problem),
    /// It failed, and a write may or may not have happened.
    Unsure(Problem),
    /// Nothing was written, as the plan no longer fits the world.
    Outdated(Problem),
    /// It failed halfway, and left the object like this.
    Partial(Box<Object>, Problem),
    /// Nothing was written, as the run is stopping or something that it needs has failed.
    Skipped,
    /// The run is stopping, between a write and its effect.
    Unfinished,
}

impl Stop {
    /// For work that has no outcome of its own to show.
    pub(crate) fn into_problem(self) -> Problem {
        match self {
            Self::Failed(it) | Self::Unsure(it) | Self::Outdated(it) | Self::Partial(_, it) => it,
            Self::Skipped | Self::Unfinished => Problem::new("the run is stopping"),
        }
    }
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem)
    }
}

/// How long a step may take.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    /// The program said so, which also overrides a provider's shorter patience.
    Custom(Duration),
    /// The provider said so.
    Default(Duration),
}

impl Limit {
    pub(crate) fn new(custom: Option<Duration>, default: Duration) -> Self {
        custom.map_or(Self::Default(default), Self::Custom)
    }

    fn whole(self) -> Duration {
        let (Self::Custom(limit) | Self::Default(limit)) = self;
        limit
    }
}

/// What is shown of a step besides its kind.
#[derive(Clone, Default)]
pub(crate) struct Details {
    pub(crate) changes: Vec<Change>,
    pub(crate) reasons: Vec<String>,
    pub(crate) drift: Vec<Drift>,
    pub(crate) old_inputs: Option<Arc<Map>>,
    pub(crate) old_state: Option<ResourceState>,
    pub(crate) new_inputs: Option<Arc<Map>>,
}

impl Details {
    /// The details of a step that starts from `record`.
    pub(crate) fn of(record: &Record) -> Self {
        Self { old_inputs: record.inputs().cloned(), old_state: record.state(), ..Self::default() }
    }

    /// Puts a reason before the others.
    pub(crate) fn because(mut self, reason: impl Into<String>) -> Self {
        self.reasons.insert(0, reason.into());
        self
    }
}

pub(crate) struct Task<'run> {
    pub(crate) run: &'run Shared,
    pub(crate) cx: Context,
    /// Whether only a failure is announced and counted.
    pub(crate) quiet: bool,
    /// See [`Span::needs`].
    pub(crate) needs: Option<Vec<Urn>>,
    pub(crate) stopwatch: Stopwatch,
    began: Instant,
    admission: Mutex<Option<OwnedSemaphorePermit>>,
    op: Mutex<Option<Op>>,
    /// How the announced step departs from the saved plan.
    departure: Mutex<Option<Problem>>,
}

impl<'run> Task<'run> {
    pub(crate) fn new(run: &'run Shared, urn: Urn, parent: Option<Urn>, role: Role) -> Self {
        let seed = BuildHasherDefault::<DefaultHasher>::new().hash_one((run.settings.seed, &urn));
        let subject = Arc::new(Subject { serial: run.next_serial(), urn, parent, role });
        let (events, memos) = (run.events.clone(), run.memos.clone());
        let cx = Context::new(subject, events, run.shared_ledger(), memos, seed, run.is_preview());
        Self {
            run,
            cx,
            quiet: false,
            needs: None,
            stopwatch: Stopwatch::default(),
            began: Instant::now(),
            admission: Mutex::default(),
            op: Mutex::default(),
            departure: Mutex::default(),
        }
    }

    /// Work on a resource that only a record speaks for.
    pub(crate) fn of_record(run: &'run Shared, record: &Record) -> Self {
        let parent = record.parent.and_then(|id| run.ledger().get(id));
        let parent = parent.map(|parent| parent.record.urn.clone());
        let mut task = Self::new(run, record.urn.clone(), parent, record.role());
        task.cx.timeouts = record.terms.timeouts;
        task.cx.ignored = record.terms.ignored.iter().flat_map(|path| path.parse()).collect();
        task
    }

    /// Begins `work` once few enough steps are under way. So thousands that come at once take little
    /// memory, and the first are answered without waiting for the last to be planned.
    ///
    /// A step that waits [steps aside](Self::step_aside), so this can't shut out what it waits for.
    pub(crate) async fn admitted<F: Future>(&self, work: impl FnOnce() -> F) -> F::Output {
        let queueing = self.stopwatch.time(Activity::Queue);
        let admission = self.run.intake.clone().acquire_owned().await.ok();
        *lock(&self.admission) = admission;
        drop(queueing);
        Box::pin(work()).await
    }

    /// Lets another step begin in place of this one.
    pub(crate) fn step_aside(&self) {
        lock(&self.admission).take();
    }

    /// The step that was announced.
    pub(crate) fn op(&self) -> Option<Op> {
        *lock(&self.op)
    }

    pub(crate) fn urn(&self) -> &Urn {
        self.cx.urn()
    }

    /// Announces the step that was planned.
    pub(crate) fn start(&self, op: Op, details: Details) {
        if self.quiet {
            return;
        }
        let Details { changes, reasons, drift, old_inputs, old_state, new_inputs } = details;
        let subject = self.cx.subject().clone();
        *lock(&self.op) = Some(op);
        let step = Step { subject, op, changes, reasons, drift, old_inputs, old_state, new_inputs };
        *lock(&self.departure) = blueprint::step(self, &step).err();
        self.run.events.emit(Event::Started(Arc::new(step)));
    }

    /// Refuses to go on with a step that the saved plan does not have.
    pub(crate) fn keeps_to_plan(&self) -> Result<(), Problem> {
        lock(&self.departure).clone().map_or(Ok(()), Err)
    }

    /// Ends the work on a resource that stays, and returns its state if all went well.
    pub(crate) fn end(self, result: Result<ResourceState, Stop>) -> Option<ResourceState> {
        self.end_with(result.map(Some))
    }

    /// Ends work that leaves no state to tell of.
    pub(crate) fn close<T>(self, result: Result<T, Stop>) -> Option<T> {
        let mut value = None;
        self.end_with(result.map(|it| value = Some(it)).map(|()| None));
        value
    }

    /// Announces and counts the end of the work.
    pub(crate) fn end_with(
        mut self,
        result: Result<Option<ResourceState>, Stop>,
    ) -> Option<ResourceState> {
        self.clock_out(self.op().filter(|_| !matches!(result, Err(Stop::Skipped))));
        let (outcome, state) = match result {
            // No step was taken, as for a resource that is left out and does not exist.
            Ok(state) if self.op().is_none() => return state,
            Ok(state) => (Outcome::Done, state),
            Err(Stop::Skipped) => (Outcome::Skipped, None),
            Err(Stop::Unfinished) => (Outcome::Unfinished, None),
            Err(stop) => (Outcome::Failed(stop.into_problem()), None),
        };
        if outcome != Outcome::Done {
            self.run.fail();
        }
        let subject = self.cx.subject().clone();
        if subject.role == Role::Managed && matches!(outcome, Outcome::Failed(_)) {
            self.run.step_failed.store(true, Ordering::SeqCst);
        }
        self.run.summary().count(subject.role, self.op(), &outcome);
        self.run.events.emit(Event::Ended { subject, outcome, state: state.clone() });
        state
    }

    fn clock_out(&mut self, op: Option<Op>) {
        let Subject { urn, parent, .. } = &**self.cx.subject();
        let (urn, parent, needs) = (urn.clone(), parent.clone(), self.needs.take());
        let (began, spent) = (self.began - self.run.began, self.stopwatch.spent());
        // Under the lock, so that the spans are in the order of their ends.
        let spans = &mut self.run.summary().timeline.0;
        spans.push(Span { urn, parent, op, began, ended: self.run.began.elapsed(), spent, needs });
    }

    /// As [`Self::write`], for a call that changes nothing and so can be dropped at any moment.
    pub(crate) async fn read<T, F>(&self, limit: Limit, call: impl Fn() -> F) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        self.unless_halted(self.call(Activity::Plan, limit, call), Stop::Skipped).await?
    }

    /// Makes a provider call in a work slot, and repeats it while the answer is "not yet".
    ///
    /// The slot is free between tries: what is missing may need it.
    pub(crate) async fn write<T, F>(&self, limit: Limit, call: impl Fn() -> F) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        self.call(Activity::Write, limit, call).await
    }

    async fn call<T, F>(
        &self,
        activity: Activity,
        limit: Limit,
        call: impl Fn() -> F,
    ) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        self.keeps_to_plan()?;
        let in_slot = || async {
            let queueing = self.stopwatch.time(Activity::Queue);
            let slot = self.unless_halted(self.run.slots.acquire(), Stop::Skipped).await;
            drop(queueing);
            let _calling = self.stopwatch.time(activity);
            match slot {
                // The wait may have outlasted the lease.
                Ok(_slot) if self.run.may_write().await => call().await.map(Ok),
                Ok(_) => Ok(Err(Stop::Skipped)),
                Err(stop) => Ok(Err(stop)),
            }
        };
        self.insist(limit, in_slot, |reason| self.cx.waiting(reason)).await?
    }

    /// Repeats a call while the answer is "not yet", and `tell`s why. It takes no work slot.
    pub(crate) async fn insist<T, F>(
        &self,
        limit: Limit,
        call: impl Fn() -> F,
        mut tell: impl FnMut(String),
    ) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let mut backoff = FIRST_BACKOFF;
        // Patience runs from when its cause was first met, however late in the step that is.
        let mut met = BTreeMap::new();
        loop {
            match call().await {
                Ok(value) => return Ok(value),
                Err(Failure::Refused(problem)) => return Err(Stop::Failed(problem)),
                Err(Failure::Partial(object, problem)) => {
                    return Err(Stop::Partial(object, problem));
                }
                Err(Failure::Outdated(problem)) => return Err(Stop::Outdated(problem)),
                Err(Failure::Unsure(problem)) => return Err(Stop::Unsure(problem)),
                Err(Failure::NotYet { reason, patience, problem }) => {
                    let patience = patience.filter(|_| matches!(limit, Limit::Default(_)));
                    let patience =
                        patience.map(|it| (it, *met.entry(it).or_insert_with(Instant::now)));
                    let rest = |(limit, since): (Duration, Instant)| {
                        (limit.saturating_sub(since.elapsed()), limit)
                    };
                    let whole = rest((limit.whole(), self.began));
                    let (left, limit) = patience.map_or(whole, |it| rest(it).min(whole));
                    if left.is_zero() {
                        return Err(problem.detail(format!("Gave up after {limit:?}.")).into());
                    }
                    tell(reason);
                    // What is missing may be last in line, and must not queue behind the retries.
                    self.run.intake.close();
                    let _waiting = self.stopwatch.time(Activity::Wait);
                    self.unless_halted(sleep(backoff.min(left)), Stop::Skipped).await?;
                    backoff = LONGEST_BACKOFF.min(backoff * 2);
                }
            }
        }
    }

    /// Waits for the effect of a write, without a work slot. `expired` words the error.
    pub(crate) async fn wait<T>(
        &self,
        limit: Limit,
        effect: impl Future<Output = Result<T, Problem>>,
        expired: impl FnOnce(Duration) -> Problem,
    ) -> Result<T, Stop> {
        self.step_aside();
        let (limit, _waiting) = (limit.whole(), self.stopwatch.time(Activity::Wait));
        let left = limit.saturating_sub(self.began.elapsed());
        match self.unless_halted(timeout(left, effect), Stop::Unfinished).await? {
            Ok(result) => Ok(result?),
            Err(_) => {
                let mut problem = expired(limit);
                if let Some(reason) = self.cx.waiting_for() {
                    problem.details.insert(0, format!("Last seen: {reason}."));
                }
                Err(problem.hint("to wait longer, set the resource's `customTimeouts`").into())
            }
        }
    }

    pub(crate) async fn unless_halted<T>(
        &self,
        work: impl Future<Output = T>,
        stop: Stop,
    ) -> Result<T, Stop> {
        tokio::select! {
            biased;
            () = self.run.halt.cancelled() => Err(stop),
            value = work => Ok(value),
        }
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        // A resource whose task died must not look as if the program had dropped it.
        if std::thread::panicking() {
            self.run.fail();
        }
    }
}
