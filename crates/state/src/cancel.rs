//! Asking the holder of a stack's lock to stop.
//!
//! The request is a file that quotes the holder's own description from the lock file. So it can't
//! strike a later run, and needs no process id, which means nothing in another container.

use std::fs::TryLockError;

use plumb_core::Problem;

use crate::{Stack, disk, store::LOCK};

const CANCEL: &str = "cancel";

impl Stack {
    /// Whether some process holds the lock.
    pub fn is_locked(&self) -> Result<bool, Problem> {
        let failed = |error| Problem::caused("cannot tell whether the stack is locked", &error);
        let lock = disk::unless_missing(fs_err::File::open(self.folder.join(LOCK)));
        match lock.map_err(failed)?.map(|lock| lock.file().try_lock_shared()) {
            None | Some(Ok(())) => Ok(false),
            Some(Err(TryLockError::WouldBlock)) => Ok(true),
            Some(Err(TryLockError::Error(error))) => Err(failed(error)),
        }
    }

    /// Asks whoever holds the lock to stop. Returns false if nobody does.
    pub fn request_cancel(&self) -> Result<bool, Problem> {
        if !self.is_locked()? {
            return Ok(false);
        }
        fs_err::read(self.folder.join(LOCK))
            .and_then(|holder| disk::replace(&self.folder.join(CANCEL), &holder))
            .map(|()| true)
            .map_err(|error| Problem::caused("cannot ask the run to stop", &error))
    }

    /// Whether the last to take the lock has been asked to stop.
    pub fn is_cancel_requested(&self) -> bool {
        let read = |name| std::fs::read(self.folder.join(name)).ok();
        read(CANCEL).is_some_and(|request| Some(request) == read(LOCK))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Store;

    #[test]
    fn a_request_reaches_only_the_present_holder() {
        let folder = tempfile::tempdir().unwrap();
        let stack = Store::new(folder.path().into())
            .stack(&"shop".parse().unwrap(), &"dev".parse().unwrap());
        assert!(!stack.request_cancel().unwrap());
        let lease = stack.lock().unwrap();
        fs_err::write(stack.folder.join(CANCEL), "an earlier holder").unwrap();
        assert!(!stack.is_cancel_requested());
        assert!(stack.request_cancel().unwrap() && stack.is_cancel_requested());
        drop(lease);
        assert!(!stack.request_cancel().unwrap());
    }
}
