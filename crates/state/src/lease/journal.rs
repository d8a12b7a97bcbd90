//! The task that writes a run's entries in groups, and renews the lease when there are none.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use plumb_core::Problem;
use tokio::{
    sync::{Mutex, mpsc, oneshot, watch},
    time::{Instant, timeout_at},
};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    holder,
    log::{Log, Pulse},
};
use crate::{Cipher, Entry, format::Line};

/// How long an entry that nobody waits for may wait for company.
const LINGER: Duration = Duration::from_millis(100);

/// Where a run's changes to the records go.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Queues an entry. Entries are stored in the order of the calls.
    fn append(&self, entry: Entry);

    /// Returns once every entry queued so far would survive a power cut. After one failure, every
    /// later call fails too.
    async fn sync(&self) -> Result<(), Problem>;

    /// Fails unless the stack is still this run's to change. As a rule it costs nothing.
    async fn confirm(&self) -> Result<(), Problem>;
}

enum Request {
    Append(Entry, Cipher),
    /// Asks for a group even if it is empty.
    Renew,
    Sync(oneshot::Sender<()>),
    /// The token is held until the lease has been given up.
    Release(TaskTrackerToken),
}

/// The way to the task. Concurrent calls of `sync` share one write.
#[derive(Clone)]
pub(super) struct Queue {
    requests: mpsc::UnboundedSender<Request>,
    pulse: watch::Receiver<Pulse>,
    renewal: Duration,
}

impl Queue {
    pub(super) fn start(
        log: Arc<Mutex<Log>>,
        pulse: watch::Receiver<Pulse>,
        renewal: Duration,
    ) -> Self {
        let (requests, received) = mpsc::unbounded_channel();
        tokio::spawn(serve(log, received, renewal));
        Self { requests, pulse, renewal }
    }

    pub(super) fn journal(&self, cipher: Cipher) -> Arc<dyn Journal> {
        Arc::new(Sealing(self.clone(), cipher))
    }

    pub(super) async fn sync(&self) -> Result<(), Problem> {
        let (reply, answer) = oneshot::channel();
        self.send(Request::Sync(reply));
        answer.await.map_err(|_| Problem::new("the stack's lease has been given up"))?;
        self.loss().map_or(Ok(()), Err)
    }

    pub(super) async fn confirm(&self) -> Result<(), Problem> {
        let renewed = self.pulse.borrow().clone()?;
        if renewed.elapsed() < holder::grace(self.renewal) {
            return Ok(());
        }
        self.send(Request::Renew);
        self.sync().await
    }

    pub(super) fn loss(&self) -> Option<Problem> {
        self.pulse.borrow().clone().err()
    }

    /// Ends when nothing more can be written.
    pub(super) fn lost(&self) -> impl Future<Output = ()> + use<> {
        let mut pulse = self.pulse.clone();
        async move { drop(pulse.wait_for(Result::is_err).await) }
    }

    pub(super) fn release(&self, token: TaskTrackerToken) {
        self.send(Request::Release(token));
    }

    fn send(&self, request: Request) {
        // If the task is gone, the next `sync` says so.
        let _ = self.requests.send(request);
    }
}

struct Sealing(Queue, Cipher);

#[async_trait]
impl Journal for Sealing {
    fn append(&self, entry: Entry) {
        self.0.send(Request::Append(entry, self.1.clone()));
    }

    async fn sync(&self) -> Result<(), Problem> {
        self.0.sync().await
    }

    async fn confirm(&self) -> Result<(), Problem> {
        self.0.confirm().await
    }
}

/// The requests that one group answers.
#[derive(Default)]
struct Batch {
    entries: Vec<(Entry, Cipher)>,
    renews: bool,
    waiters: Vec<oneshot::Sender<()>>,
    release: Option<TaskTrackerToken>,
}

impl Batch {
    /// Collects requests until one can't wait, or until it is time to `renew`.
    async fn gather(
        requests: &mut mpsc::UnboundedReceiver<Request>,
        renew: Instant,
    ) -> Option<Self> {
        let (mut batch, mut due) = (Self::default(), renew);
        while batch.waiters.is_empty() && batch.release.is_none() && !batch.renews {
            match timeout_at(due, requests.recv()).await {
                Ok(request) => batch.add(request?),
                Err(_) => batch.renews = true,
            }
            due = due.min(Instant::now() + LINGER);
        }
        std::iter::from_fn(|| requests.try_recv().ok()).for_each(|request| batch.add(request));
        Some(batch)
    }

    fn add(&mut self, request: Request) {
        match request {
            Request::Append(entry, cipher) => self.entries.push((entry, cipher)),
            Request::Renew => self.renews = true,
            Request::Sync(reply) => self.waiters.push(reply),
            Request::Release(token) => self.release = Some(token),
        }
    }
}

async fn serve(
    log: Arc<Mutex<Log>>,
    mut requests: mpsc::UnboundedReceiver<Request>,
    renewal: Duration,
) {
    let mut renew = Instant::now() + renewal;
    while let Some(batch) = Batch::gather(&mut requests, renew).await {
        let mut log = log.lock().await;
        if batch.renews || !batch.entries.is_empty() {
            renew = Instant::now() + renewal;
            let lines = batch.entries.iter().map(|(entry, cipher)| Line::seal(entry, cipher));
            // Waiters learn of a failure from the pulse.
            let _ = match lines.collect() {
                Ok(lines) => log.append(lines).await,
                Err(problem) => Err(log.fail(problem)),
            };
        }
        for waiter in batch.waiters {
            let _ = waiter.send(());
        }
        if let Some(_until_done) = batch.release {
            return log.release().await;
        }
        log.keep_short().await;
    }
}
