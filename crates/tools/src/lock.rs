//! Locks between processes, which the kernel releases however their holder ends.

use std::{fs::TryLockError, io, os::unix::fs::MetadataExt, path::Path, time::Duration};

use fs_err::os::unix::fs::OpenOptionsExt;

/// Waiting polls, because a blocking `flock` could not be cancelled.
const POLL: Duration = Duration::from_millis(25);

/// An exclusive lock on a file, held until it is dropped. The file itself stays.
#[derive(Debug)]
#[must_use = "the lock is released when this is dropped"]
pub struct FileLock(std::fs::File);

impl FileLock {
    /// Takes the lock unless somebody holds it. The file is made if it is missing.
    pub fn try_acquire(path: &Path) -> io::Result<Option<Self>> {
        let mut options = fs_err::OpenOptions::new();
        let file = options.write(true).create(true).mode(0o600).open(path)?.into_file();
        Ok(granted(file.try_lock(), path)?.then(|| Self(file)))
    }

    /// Waits for the lock. It is safe to cancel.
    pub async fn acquire(path: &Path) -> io::Result<Self> {
        loop {
            if let Some(lock) = Self::try_acquire(path)? {
                return Ok(lock);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Whether somebody holds the lock. Others who only ask are not mistaken for holders.
    pub fn is_held(path: &Path) -> io::Result<bool> {
        match fs_err::File::open(path) {
            Ok(file) => Ok(!granted(file.into_file().try_lock_shared(), path)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Whether the file has been deleted, so that the lock keeps nobody out any more.
    pub fn is_void(&self) -> bool {
        self.0.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started shares the descriptor.
        let _ = self.0.unlock();
    }
}

fn granted(attempt: Result<(), TryLockError>, path: &Path) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => {
            Err(io::Error::new(error.kind(), format!("cannot lock `{}`: {error}", path.display())))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_lock_keeps_others_out_until_it_is_dropped() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("lock");
        assert!(!FileLock::is_held(&path).unwrap());

        let lock = FileLock::acquire(&path).await.unwrap();
        assert!(FileLock::is_held(&path).unwrap());
        assert!(FileLock::try_acquire(&path).unwrap().is_none());

        drop(lock);
        assert!(!FileLock::is_held(&path).unwrap());
    }

    #[tokio::test]
    async fn a_lock_is_void_once_its_file_is_deleted() {
        let dir = tempfile::tempdir().unwrap();
        let lock = FileLock::acquire(&dir.path().join("lock")).await.unwrap();
        assert!(!lock.is_void());
        drop(dir);
        assert!(lock.is_void());
    }
}
