//! What all the tasks of a run share.

use std::{
    collections::BTreeSet,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use plumb_core::{Events, Problem, Urn, lock, monitor::Goal, provider::ProviderSource};
use plumb_state::{Entry, Record, RecordId, Snapshot};
use tokio::{sync::Semaphore, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{
    Mode, Purpose, Settings, Summary, component::Components, hooks::Hooks, inventory::SharedLedger,
    ledger::Ledger, memos::MemoBook, providers::Providers,
};

/// How many steps may be on their way to a work slot. Many, so that their intents share a write.
const LOBBY: usize = 256;

pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) began: Instant,
    pub(crate) events: Events,
    pub(crate) providers: Providers,
    pub(crate) components: Components,
    pub(crate) hooks: Hooks,
    pub(crate) memos: Arc<MemoBook>,
    pub(crate) slots: Semaphore,
    /// See [`Task::admitted`](crate::task::Task::admitted).
    pub(crate) intake: Arc<Semaphore>,
    /// Once cancelled, no write begins and every wait ends. Writes in flight finish.
    pub(crate) halt: CancellationToken,
    /// Held while a replacement deletes objects that no resource has claimed, so that none does.
    pub(crate) clearing: tokio::sync::Mutex<()>,
    /// The records whose update ends only once the program has.
    pub(crate) provisional: Mutex<Vec<RecordId>>,
    /// The records that their providers want to see when the run ends.
    pub(crate) to_review: Mutex<Vec<RecordId>>,
    /// Whether a step on one of the stack's objects has failed.
    pub(crate) step_failed: AtomicBool,
    /// Whether an object that has an identity is refreshed only once the program declares it.
    pub(crate) refreshes_late: AtomicBool,
    /// The records that stay as they are if only a replacement would reach their goals.
    pub(crate) irreplaceable: Mutex<BTreeSet<RecordId>>,
    ledger: Arc<SharedLedger>,
    summary: Mutex<Summary>,
    failed: AtomicBool,
    serials: AtomicU64,
}

impl Shared {
    pub(crate) fn new(
        settings: Settings,
        mut prior: Snapshot,
        providers: Arc<dyn ProviderSource>,
        events: Events,
        halt: CancellationToken,
    ) -> Self {
        let (journal, previewed) = match &settings.mode {
            Mode::Update { journal, approval } if settings.purpose == Purpose::Update => {
                (Some(journal.clone()), approval.as_ref().map(|it| it.memos.clone()))
            }
            _ => (None, settings.planning.memos()),
        };
        let stored = std::mem::take(&mut prior.memos);
        let memos = Arc::new(MemoBook::new(stored, previewed.unwrap_or_default(), journal));
        let mut ledger = Ledger::new(prior);
        if settings.purpose == Purpose::Import {
            ledger.declare_recorded();
        }
        let slots = settings.parallel.get().min(Semaphore::MAX_PERMITS - LOBBY);
        Self {
            slots: Semaphore::new(slots),
            intake: Arc::new(Semaphore::new(slots + LOBBY)),
            settings,
            began: Instant::now(),
            events,
            providers: Providers::new(providers),
            components: Components::default(),
            hooks: Hooks::default(),
            memos,
            halt,
            clearing: tokio::sync::Mutex::default(),
            provisional: Mutex::default(),
            to_review: Mutex::default(),
            step_failed: AtomicBool::new(false),
            irreplaceable: Mutex::default(),
            refreshes_late: AtomicBool::new(false),
            ledger: Arc::new(SharedLedger(Mutex::new(ledger))),
            summary: Mutex::default(),
            failed: AtomicBool::new(false),
            serials: AtomicU64::new(0),
        }
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger.0)
    }

    pub(crate) fn shared_ledger(&self) -> Arc<SharedLedger> {
        self.ledger.clone()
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

    /// Whether goals lead to steps. In a destroy or a refresh they are answered from the records.
    pub(crate) fn follows_goals(&self) -> bool {
        matches!(self.settings.purpose, Purpose::Update | Purpose::Import | Purpose::Rollback)
    }

    /// Whether nothing has failed and the run is not stopping.
    pub(crate) fn is_healthy(&self) -> bool {
        !self.failed.load(Ordering::SeqCst) && !self.halt.is_cancelled()
    }

    /// Marks the run as failed. An update stops; a preview goes on, to show every error at once.
    pub(crate) fn fail(&self) {
        self.failed.store(true, Ordering::SeqCst);
        if !self.is_preview() && !self.settings.continue_on_error {
            self.halt.cancel();
        }
    }

    /// Whether the object of record `id` may be destroyed. A preview notes that it showed so.
    pub(crate) fn may_destroy(&self, id: RecordId) -> bool {
        match &self.settings.mode {
            Mode::Preview => {
                self.summary().approval.doomed.insert(id);
                true
            }
            Mode::Update { approval, .. } => {
                approval.as_ref().is_none_or(|it| it.doomed.contains(&id))
            }
        }
    }

    pub(crate) fn put(&self, id: RecordId, record: Record) {
        self.commit(Entry::Put(id, Arc::new(record)));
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

    /// Whether the stack is still this run's to change. If not, the run stops, and its last
    /// [`Self::sync`] says why.
    pub(crate) async fn may_write(&self) -> bool {
        let Mode::Update { journal, .. } = &self.settings.mode else { return true };
        journal.confirm().await.inspect_err(|_| self.halt.cancel()).is_ok()
    }
}
