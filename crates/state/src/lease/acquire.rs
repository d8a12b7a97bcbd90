//! Taking a stack's lease.

use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use plumb_core::{Problem, event::Severity};
use tokio::time::{Instant, sleep};

use super::{
    Lease,
    holder::{self, Presence, Sighting, Verdict},
    log::{Log, Moment},
    salvage,
};
use crate::{
    Holder, Stack,
    cipher::random,
    envelope::{self, Unreadable},
    format::{Group, Line},
    layout::{Kind, Listing},
    stack::Contents,
};

/// How often the log of a silent holder is looked at.
const WATCH_POLL: Duration = Duration::from_millis(250);

/// What the end of the log says of the lease.
enum End {
    Free,
    Held(Holder, Timestamp),
    /// The last group is torn, damaged or has just been compacted away.
    Illegible,
}

/// From whom a lease is taken.
#[derive(Debug, PartialEq, Eq)]
enum Predecessor {
    Nobody,
    Dead(Holder),
    /// One that may come back.
    Silent(Option<Holder>),
}

impl Stack {
    /// Takes the right to write. A holder that has died or let its term pass is no obstacle.
    pub async fn lock(&self) -> Result<Lease, Problem> {
        self.acquire(false).await
    }

    /// As [`Self::lock`], also if the state is damaged: to replace or to remove it.
    pub async fn seize(&self) -> Result<Lease, Problem> {
        self.acquire(true).await
    }

    /// Who has the lease, as far as one look tells.
    pub async fn holder(&self) -> Result<Option<Holder>, Problem> {
        let End::Held(holder, written) = self.end(&self.list().await?).await? else {
            return Ok(None);
        };
        let is_over = holder::remaining(&holder, written, Timestamp::now()).is_zero();
        Ok((!is_over && Presence::of(&holder) != Sighting::Dead).then_some(holder))
    }

    async fn acquire(&self, damaged_too: bool) -> Result<Lease, Problem> {
        // This process may have only just dropped it.
        self.tenant.releases.close();
        self.tenant.releases.wait().await;
        let mut is_contested = false;
        loop {
            let (listing, contents) = self.load().await?;
            if let Contents::Unreadable(file, why) = &contents
                && (!damaged_too || matches!(why, Unreadable::OtherFormat(_)))
            {
                return Err(self.unreadable(file, why));
            }
            if let Some(predecessor) = self.predecessor(&listing, is_contested).await?
                && let Some(log) = self.take(&listing, contents, &predecessor).await?
            {
                return self.move_in(Lease::start(log), predecessor, &listing).await;
            }
            is_contested = true;
        }
    }

    async fn end(&self, listing: &Listing) -> Result<End, Problem> {
        if !listing.has(Kind::Log, listing.end()) {
            return Ok(End::Free);
        }
        Ok(match self.fetch(Kind::Log, listing.end()).await? {
            Ok(Group { holder: None, .. }) => End::Free,
            Ok(Group { holder: Some(holder), written, .. }) => End::Held(holder, written),
            Err(_) => End::Illegible,
        })
    }

    /// `None` if the log has moved on. It `is_contested` if it has done so before.
    async fn predecessor(
        &self,
        listing: &Listing,
        is_contested: bool,
    ) -> Result<Option<Predecessor>, Problem> {
        let (holder, patience) = match self.end(listing).await? {
            End::Free => return Ok(Some(Predecessor::Nobody)),
            End::Illegible => (None, holder::grace(holder::renewal(&self.applicant()?))),
            End::Held(holder, written) => {
                match holder::judge(&holder, Presence::of(&holder), written, Timestamp::now()) {
                    Verdict::Dead => return Ok(Some(Predecessor::Dead(holder))),
                    Verdict::Expired => return Ok(Some(Predecessor::Silent(Some(holder)))),
                    Verdict::Watch(patience) if !is_contested => (Some(holder), patience),
                    Verdict::Watch(_) | Verdict::Active => return Err(self.locked(&holder)),
                }
            }
        };
        let whom = holder.as_ref().map_or("the last holder".into(), Holder::to_string);
        let _waiting = self.tenant.events.activity(format!("waiting to hear from {whom}"));
        let deadline = Instant::now() + patience;
        while Instant::now() < deadline {
            sleep(WATCH_POLL).await;
            if self.list().await?.end() != listing.end() {
                return Ok(None);
            }
        }
        Ok(Some(Predecessor::Silent(holder)))
    }

    /// Writes the next group of the log. `None` if somebody else was quicker.
    async fn take(
        &self,
        listing: &Listing,
        contents: Contents,
        predecessor: &Predecessor,
    ) -> Result<Option<Log>, Problem> {
        let (holder, position) = (self.applicant()?, listing.end() + 1);
        if matches!(predecessor, Predecessor::Silent(_)) {
            self.folder.put(&Kind::Fence.file(position), envelope::wrap(&())?).await?;
        }
        let (began, presence) = (Moment::now(), Presence::show(&holder));
        let group = envelope::wrap(&Group {
            written: holder.since,
            holder: Some(holder.clone()),
            takeover: *predecessor != Predecessor::Nobody,
            lines: Vec::new(),
        })?;
        if !self.folder.claim(&Kind::Log.file(position), &group).await?
            || !self.follows(listing, group).await?
        {
            Presence::forget(&holder);
            return Ok(None);
        }
        let unfolded = position - listing.base();
        Ok(Some(Log::new(self.clone(), holder, presence, began, contents, position, unfolded)))
    }

    /// Whether the `group` that was just written after `before` is the end of the log. Its position
    /// may also have been vacant because others have long since passed and compacted it.
    async fn follows(&self, before: &Listing, group: Bytes) -> Result<bool, Problem> {
        let (last, name) = (before.end(), Kind::Log.file(before.end() + 1));
        let overwrites =
            async { Ok(!self.folder.is_local() && self.folder.create(&name, group).await?) };
        let (now, overwrites) = futures::try_join!(self.list(), overwrites)?;
        let follows =
            now.end() == last + 1 && now.has(Kind::Log, last) == before.has(Kind::Log, last);
        if follows && overwrites {
            return Err(Problem::new(format!(
                "{} ignores conditional writes",
                self.folder.locate("")
            ))
            .detail("Without them, two runs could change one stack at the same time.")
            .hint("use a store that honours `If-None-Match`, or a newer version of this one"));
        }
        Ok(follows)
    }

    /// Clears up after the predecessor.
    async fn move_in(
        &self,
        lease: Lease,
        predecessor: Predecessor,
        listing: &Listing,
    ) -> Result<Lease, Problem> {
        let mut log = lease.log().await?;
        if predecessor != Predecessor::Nobody {
            self.folder.remove_unfinished();
            // A snapshot of ours hides any that the predecessor may still write.
            log.compact().await?;
        }
        if let Predecessor::Dead(holder) | Predecessor::Silent(Some(holder)) = &predecessor {
            Presence::forget(holder);
            let notice = format!("taking over '{}' from {holder}, which did not finish", self.name);
            self.tenant.events.say(Severity::Warning, notice);
        }
        if let Contents::Stack(stored) = &log.contents
            && stored.renaming.is_some()
        {
            match self.is_leftover(stored).await? {
                true => log.reset(Contents::Vacant).await?,
                false => log.append(vec![Line::Renaming(None)]).await?,
            }
        }
        salvage::take_in(&mut log, listing).await?;
        drop(log);
        Ok(lease)
    }

    fn applicant(&self) -> Result<Holder, Problem> {
        Ok(Holder {
            // Small enough for any reader of JSON.
            token: u64::from_be_bytes(random()?) >> 11,
            name: self.tenant.name.clone(),
            process: std::process::id(),
            since: Timestamp::now(),
            seconds: self.tenant.seconds,
        })
    }

    fn locked(&self, holder: &Holder) -> Problem {
        Problem::new(format!("the stack is currently locked by {holder}"))
            .detail(format!("Another plumb is working on `{}`. Nothing was changed.", self.name))
            .hint("wait for it to end, or stop it with `plumb cancel`")
            .hint(format!("if it hangs, its lease ends by itself within {} s", holder.seconds))
    }
}
