//! Whether a holder is still there.

use std::{
    fs::{File, TryLockError},
    path::PathBuf,
    time::Duration,
};

use jiff::Timestamp;

use crate::Holder;

/// How often a lease is renewed in its term.
const RENEWALS: u32 = 6;

/// The time between a holder's groups, at most.
pub(super) fn renewal(holder: &Holder) -> Duration {
    holder.term() / RENEWALS
}

/// A locked file that shows to others on this machine that a holder lives. The system unlocks it
/// when the process ends, however it ends.
#[derive(Debug)]
pub(super) struct Presence {
    _locked: File,
}

/// What this machine knows of a holder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sighting {
    Alive,
    Dead,
    /// It is on another machine, or in another container.
    Unseen,
}

impl Presence {
    /// `None` if there is no room for the file. Others then go by the lease's term alone.
    pub(super) fn show(holder: &Holder) -> Option<Self> {
        let file = File::create_new(path(holder)).ok()?;
        if file.try_lock().is_err() {
            // Unlocked, it would say that the holder is dead.
            Self::forget(holder);
            return None;
        }
        Some(Self { _locked: file })
    }

    pub(super) fn of(holder: &Holder) -> Sighting {
        match File::open(path(holder)).map(|file| file.try_lock_shared()) {
            Ok(Ok(())) => Sighting::Dead,
            Ok(Err(TryLockError::WouldBlock)) => Sighting::Alive,
            Ok(Err(TryLockError::Error(_))) | Err(_) => Sighting::Unseen,
        }
    }

    /// Removes the file of a holder whose lease has ended.
    pub(super) fn forget(holder: &Holder) {
        let _ = std::fs::remove_file(path(holder));
    }
}

fn path(holder: &Holder) -> PathBuf {
    std::env::temp_dir().join(format!("plumb-lease-{:016x}", holder.token))
}

/// What one who wants a lease makes of its holder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// It will never write again.
    Dead,
    /// It has let its term pass, and may yet come back.
    Expired,
    Active,
    /// It has expired if it writes nothing for this long.
    Watch(Duration),
}

/// Judges a holder by its last group, which was `written` by the holder's own clock.
pub(super) fn judge(
    holder: &Holder,
    sighting: Sighting,
    written: Timestamp,
    now: Timestamp,
) -> Verdict {
    let left = remaining(holder, written, now);
    match sighting {
        Sighting::Dead => Verdict::Dead,
        Sighting::Alive if left.is_zero() => Verdict::Expired,
        Sighting::Alive => Verdict::Active,
        // Another machine's clock may be wrong, so it is given the time to renew in any case.
        Sighting::Unseen => Verdict::Watch(left.max(grace(renewal(holder)))),
    }
}

/// What is left of a holder's term.
pub(super) fn remaining(holder: &Holder, written: Timestamp, now: Timestamp) -> Duration {
    holder.term().saturating_sub(now.duration_since(written).try_into().unwrap_or_default())
}

/// How long after a holder's last group nobody takes over, whatever the clocks say.
pub(super) fn grace(renewal: Duration) -> Duration {
    renewal * 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holder_elsewhere_is_watched_whatever_its_clock_says() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let holder =
            Holder { token: 1, name: String::new(), process: 1, since: at(0), seconds: 30 };
        let watch = |seconds| Verdict::Watch(Duration::from_secs(seconds));
        for (sighting, age, verdict) in [
            (Sighting::Dead, 0, Verdict::Dead),
            (Sighting::Alive, 29, Verdict::Active),
            (Sighting::Alive, 30, Verdict::Expired),
            (Sighting::Unseen, 5, watch(25)),
            (Sighting::Unseen, 3600, watch(10)),
            (Sighting::Unseen, -3600, watch(30)),
        ] {
            assert_eq!(judge(&holder, sighting, at(0), at(age)), verdict, "{sighting:?} {age}");
        }
    }
}
