//! The holder's end of a stack's log.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use jiff::Timestamp;
use plumb_core::{Problem, event::Severity};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use super::{holder::Presence, salvage};
use crate::{
    Holder, Stack, envelope,
    format::{Group, Line},
    layout::{CANCEL, Kind},
    stack::Contents,
};

/// A run compacts after this many groups or, if the stack has more records, after as many as that.
/// So a step's share of the cost stays the same.
const LONG_LOG: u64 = 500;
/// How many groups that change nothing may stay after a run.
const IDLE_LOG: u64 = 16;
/// The pause before an object store is asked again.
const RETRY: Duration = Duration::from_millis(250);

/// A time by two clocks: one stands still while the machine sleeps, and the other can be set.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment(Instant, SystemTime);

impl Moment {
    pub(super) fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    pub(super) fn elapsed(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

/// When the last group that was stored was begun, or why no other will be.
pub(super) type Pulse = Result<Moment, Problem>;

pub(crate) struct Log {
    pub(super) stack: Stack,
    pub(super) holder: Holder,
    /// The stack as of `position`.
    pub(super) contents: Contents,
    position: u64,
    /// How many groups have come after the last snapshot.
    unfolded: u64,
    /// Whether this holder has changed anything since the last snapshot.
    is_changed: bool,
    /// The lines that came after a failure.
    lost: Vec<Line>,
    pulse: watch::Sender<Pulse>,
    _presence: Option<Presence>,
}

impl Log {
    pub(super) fn new(
        stack: Stack,
        holder: Holder,
        _presence: Option<Presence>,
        began: Moment,
        contents: Contents,
        position: u64,
        unfolded: u64,
    ) -> Self {
        let (pulse, is_changed, lost) = (watch::Sender::new(Ok(began)), false, Vec::new());
        Self { stack, holder, contents, position, unfolded, is_changed, lost, pulse, _presence }
    }

    pub(super) fn pulse(&self) -> watch::Receiver<Pulse> {
        self.pulse.subscribe()
    }

    /// Stores a group, which also renews the lease. After one failure, every later call fails too.
    pub(crate) async fn append(&mut self, lines: Vec<Line>) -> Result<(), Problem> {
        self.write(Some(self.holder.clone()), lines).await
    }

    /// Makes every later write fail.
    pub(super) fn fail(&self, problem: Problem) -> Problem {
        if self.is_sound() {
            self.pulse.send_modify(|pulse| *pulse = Err(problem.clone()));
        }
        problem
    }

    /// Puts other contents in the place of everything before.
    pub(super) async fn reset(&mut self, contents: Contents) -> Result<(), Problem> {
        self.append(Vec::new()).await?;
        self.contents = contents;
        self.snapshot().await.map_err(|problem| self.fail(problem))?;
        // Whoever had taken over in between would have hidden that snapshot.
        self.append(Vec::new()).await?;
        self.sweep(self.position - 1).await
    }

    /// Folds the log into a snapshot. Nothing is lost if this is skipped or interrupted.
    pub(super) async fn compact(&mut self) -> Result<(), Problem> {
        if matches!(self.contents, Contents::Unreadable(..)) {
            return Ok(());
        }
        self.snapshot().await?;
        self.sweep(self.position).await
    }

    /// Compacts if the log has grown long. A failure is met again by the next write, if it lasts.
    pub(super) async fn keep_short(&mut self) {
        let Contents::Stack(stored) = &self.contents else { return };
        if self.unfolded >= LONG_LOG.max(stored.record_count() as u64) && self.is_sound() {
            let _ = self.compact().await;
            self.unfolded = 0;
        }
    }

    /// Gives the lease up. Without that, the next writer takes it over.
    pub(super) async fn release(&mut self) {
        if !self.is_sound() {
            if let Contents::Stack(stored) = &self.contents {
                salvage::leave(&self.stack, stored, self.position + 1, &self.lost).await;
            }
            return;
        }
        let is_due = self.is_changed || self.unfolded >= IDLE_LOG;
        let compacted = if is_due { self.compact().await } else { Ok(()) };
        let released = self.write(None, Vec::new()).await;
        if released.is_ok() {
            Presence::forget(&self.holder);
        }
        if let Err(Problem { message, details, .. }) = compacted.and(released) {
            let notice = format!("{message}; no record is lost: {}", details.join(" "));
            self.stack.tenant.events.say(Severity::Warning, notice);
        }
    }

    fn is_sound(&self) -> bool {
        self.pulse.borrow().is_ok()
    }

    async fn write(&mut self, holder: Option<Holder>, lines: Vec<Line>) -> Result<(), Problem> {
        let (began, health) = (Moment::now(), self.pulse.borrow().clone());
        let group = Group { written: Timestamp::now(), holder, takeover: false, lines };
        let placed = async { self.place(&health.and_then(|_| envelope::wrap(&group))?).await };
        if let Err(problem) = placed.await {
            self.lost.extend(group.lines);
            return Err(self.fail(problem));
        }
        self.position += 1;
        self.unfolded += 1;
        self.is_changed |= !group.lines.is_empty();
        if let Contents::Stack(stored) = &mut self.contents {
            stored.replay(group);
        }
        self.pulse.send_modify(|pulse| *pulse = Ok(began));
        Ok(())
    }

    /// Writes the next file of the log. An object store that is away gets one term to come back.
    async fn place(&self, group: &Bytes) -> Result<(), Problem> {
        let (folder, position) = (&self.stack.folder, self.position + 1);
        let mut outage = None;
        loop {
            let problem = match folder.claim(&Kind::Log.file(position), group).await {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(self.displaced(position).await),
                Err(problem) => problem,
            };
            let announce = || self.stack.tenant.events.activity("waiting for the state's store");
            if folder.is_local()
                || outage.get_or_insert_with(|| (Instant::now(), announce())).0.elapsed()
                    > self.holder.term()
            {
                return Err(problem.detail("The next run finds out what could not be recorded."));
            }
            sleep(RETRY).await;
        }
    }

    async fn displaced(&self, position: u64) -> Problem {
        Presence::forget(&self.holder);
        let group = self.stack.fetch::<Group>(Kind::Log, position).await;
        let successor = group.ok().and_then(|group| group.ok()?.holder);
        let successor = successor.map_or("another run".into(), |it| it.to_string());
        Problem::new(format!("the lease on '{}' has passed to {successor}", self.stack.name))
            .detail(format!(
                "This run was silent for longer than its term of {} s. It has recorded nothing since.",
                self.holder.seconds
            ))
            .hint("run the command again, if the other run has not done the work")
    }

    async fn snapshot(&mut self) -> Result<(), Problem> {
        let (kind, bytes) = match &self.contents {
            Contents::Stack(stored) => (Kind::Snapshot, envelope::wrap(stored)?),
            Contents::Vacant | Contents::Unreadable(..) => (Kind::Removed, envelope::wrap(&())?),
        };
        self.stack.folder.put(&kind.file(self.position), bytes).await?;
        (self.unfolded, self.is_changed) = (0, false);
        Ok(())
    }

    /// Deletes what the snapshot at `position` holds. A former holder does no harm by that.
    async fn sweep(&self, position: u64) -> Result<(), Problem> {
        let mut files = self.stack.list().await?.superseded_by(position);
        files.extend(matches!(self.contents, Contents::Vacant).then(|| CANCEL.to_owned()));
        self.stack.folder.delete(files).await
    }
}

#[cfg(test)]
impl Log {
    pub(super) fn die(&mut self) {
        let _ = self.fail(Problem::new("killed"));
        self._presence = None;
    }
}
