//! The right to write one stack.
//!
//! The lease lives in the stack's log. Whoever writes the file at the next position has the last
//! word, and a store lets only one writer create a file. So taking the lease, renewing it, recording
//! a step and giving it up are all the same write, and a holder that has been displaced finds its
//! next position taken. Clocks decide only when a takeover is tried, never whether a write counts.

mod acquire;
mod holder;
mod journal;
mod log;
mod rewrite;
mod salvage;

use std::{fmt, sync::Arc, time::Duration};

use plumb_core::{Events, Problem};
use tokio::sync::{Mutex, MutexGuard};
use tokio_util::task::TaskTracker;

pub use self::journal::Journal;
use self::{journal::Queue, log::Log};
use crate::{
    Bucket, Cipher, Entry, Header, Holder, Stack, Stored, format::Line, layout::Kind,
    stack::Contents,
};

/// How soon a holder notices a request to stop, in a local folder and in an object store.
const CANCEL_POLL: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

/// This process, as one that takes leases. Clones share what is still to be given up.
#[derive(Clone)]
pub struct Tenant {
    /// Who runs it and where, for others to read.
    pub name: String,
    /// How long a lease lasts unless it is renewed.
    pub seconds: u32,
    /// A folder on this machine, for what can't be recorded while a store is away.
    pub spool: Bucket,
    /// Where waits and warnings are told.
    pub events: Events,
    /// The leases that have been dropped, and are being given up. Wait for them before exiting.
    pub releases: TaskTracker,
}

impl fmt::Debug for Tenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tenant").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Why a holder must stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// Somebody has asked it to.
    Cancelled,
    /// It can record nothing more. [`Lease::loss`] says why.
    Lost,
}

/// The right to write one stack. It is renewed until it is dropped, and then given up.
pub struct Lease {
    stack: Stack,
    holder: Holder,
    log: Arc<Mutex<Log>>,
    queue: Queue,
}

impl Lease {
    fn start(log: Log) -> Self {
        let (stack, holder, pulse) = (log.stack.clone(), log.holder.clone(), log.pulse());
        let log = Arc::new(Mutex::new(log));
        Self {
            queue: Queue::start(log.clone(), pulse, holder::renewal(&holder)),
            stack,
            holder,
            log,
        }
    }

    /// The stack that it is for.
    pub fn stack(&self) -> &Stack {
        &self.stack
    }

    /// The stack with all that was recorded so far. `None` if there is none, or it was
    /// [seized](Stack::seize) damaged.
    pub async fn stored(&self) -> Result<Option<Stored>, Problem> {
        Ok(match &self.log().await?.contents {
            Contents::Stack(stored) => Some(Stored::clone(stored)),
            Contents::Vacant | Contents::Unreadable(..) => None,
        })
    }

    /// Creates the stack, with no records.
    pub async fn create(&self, header: Header) -> Result<Stored, Problem> {
        self.make_vacant().await?;
        let stored = Stored::empty(header);
        self.replace(stored.clone()).await.map(|()| stored)
    }

    /// Makes `stored` the whole of the stack in one step, whatever was there. The history stays.
    pub async fn replace(&self, stored: Stored) -> Result<(), Problem> {
        self.log().await?.reset(Contents::Stack(stored.into())).await
    }

    /// Forgets the stack and its history.
    pub async fn remove(self) -> Result<(), Problem> {
        self.log().await?.reset(Contents::Vacant).await?;
        self.forget_history().await
    }

    /// Changes what the stack has besides its records.
    pub async fn edit_header(&self, edit: impl FnOnce(&mut Header)) -> Result<(), Problem> {
        let mut header = self.existing().await?.header;
        edit(&mut header);
        self.log().await?.append(vec![Line::Header(header.into())]).await
    }

    /// Stores `entries` in one step.
    pub async fn commit(&self, entries: &[Entry], cipher: &Cipher) -> Result<(), Problem> {
        let lines = entries.iter().map(|it| Line::seal(it, cipher)).collect::<Result<_, _>>()?;
        self.log().await?.append(lines).await
    }

    /// Where a run stores its entries as they come.
    pub fn journal(&self, cipher: Cipher) -> Arc<dyn Journal> {
        self.queue.journal(cipher)
    }

    /// Ends when the holder must stop.
    pub fn interruption(&self) -> impl Future<Output = Interruption> + use<> {
        let (stack, holder, lost) = (self.stack.clone(), self.holder.clone(), self.queue.lost());
        let cancelled = async move {
            let [local, remote] = CANCEL_POLL;
            while !stack.is_cancel_requested(&holder).await {
                tokio::time::sleep(if stack.folder.is_local() { local } else { remote }).await;
            }
        };
        async {
            tokio::select! {
                () = lost => Interruption::Lost,
                () = cancelled => Interruption::Cancelled,
            }
        }
    }

    /// Why nothing more can be recorded, if that is so.
    pub fn loss(&self) -> Option<Problem> {
        self.queue.loss()
    }

    /// Fails unless the lease is still held.
    pub(crate) async fn confirm(&self) -> Result<(), Problem> {
        self.queue.confirm().await
    }

    /// The log, with everything that was queued in it.
    pub(crate) async fn log(&self) -> Result<MutexGuard<'_, Log>, Problem> {
        self.queue.sync().await?;
        Ok(self.log.lock().await)
    }

    pub(crate) async fn existing(&self) -> Result<Stored, Problem> {
        let missing = || Problem::new(format!("no stack named '{}' found", self.stack.name));
        self.stored().await?.ok_or_else(missing)
    }

    /// Fails if there is a stack, and clears away what an interrupted removal or rename has left.
    async fn make_vacant(&self) -> Result<(), Problem> {
        if !matches!(self.log().await?.contents, Contents::Vacant) {
            return Err(Problem::new(format!("stack '{}' already exists", self.stack.name))
                .hint(format!("to use it, run `plumb stack select {}`", self.stack.name)));
        }
        self.forget_history().await
    }

    async fn forget_history(&self) -> Result<(), Problem> {
        let listing = self.stack.list().await?;
        let files =
            [Kind::Update, Kind::Deployed, Kind::Unrecorded].map(|kind| listing.beyond(kind, 0));
        self.confirm().await?;
        self.stack.folder.delete(files.concat()).await
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.queue.release(self.stack.tenant.releases.token());
    }
}

#[cfg(test)]
impl Lease {
    /// Ends as a killed process does.
    pub(crate) async fn kill(self) {
        self.log().await.unwrap().die();
    }

    /// Makes the holder look like one on another machine.
    pub(crate) fn hide(&self) {
        holder::Presence::forget(&self.holder);
    }
}
