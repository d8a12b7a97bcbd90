//! Temporary folders that may hold secrets, and so must not outlast a plumb that was killed.

use std::{
    fs::{File, Permissions},
    io,
    os::unix::fs::PermissionsExt as _,
    path::Path,
    sync::Once,
};

use tempfile::TempDir;

const PREFIX: &str = "plumb-";
/// Made once the folder is locked. A folder that has it and no lock is abandoned.
const MARK: &str = ".scratch";

/// A folder that only this user can enter. It goes when it is dropped or, after a kill, when another
/// plumb makes its first.
#[derive(Debug)]
pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    /// One in the usual folder for temporary files.
    pub fn new() -> io::Result<Self> {
        Self::new_in(&std::env::temp_dir())
    }

    /// One in `parent`.
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        static SWEPT: Once = Once::new();
        SWEPT.call_once(|| sweep(&std::env::temp_dir()));
        let private = Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?;
        let lock = File::open(folder.path())?;
        if lock.try_lock().is_ok() {
            File::create(folder.path().join(MARK))?;
        }
        Ok(Self { folder, _lock: lock })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn sweep(parent: &Path) {
    for entry in std::fs::read_dir(parent).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|it| it.is_dir())
            && path.join(MARK).exists()
            && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            let _ = std::fs::remove_dir_all(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_whose_process_is_gone_is_swept() {
        let parent = tempfile::tempdir().unwrap();
        let (used, left) =
            (Scratch::new_in(parent.path()).unwrap(), Scratch::new_in(parent.path()).unwrap());
        // Other tests fork, and a child shares the lock for a moment.
        left._lock.unlock().unwrap();
        let foreign = parent.path().join("plumb-notes");
        fs_err::create_dir(&foreign).unwrap();
        sweep(parent.path());
        assert_eq!([used.path(), left.path(), &foreign].map(Path::exists), [true, false, true]);
    }
}
