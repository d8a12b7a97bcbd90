//! Stacks in a local folder: `<root>/<project>/<stack>/`.

mod rename;

use std::{
    collections::BTreeMap,
    fs::TryLockError,
    io::{self, Write as _},
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use plumb_core::{Problem, ProjectName, StackName};

use crate::{Cipher, FileJournal, Header, Stored, disk, format::Unreadable};

const SNAPSHOT: &str = "snapshot.json";
const JOURNAL: &str = "journal.log";
pub(crate) const LOCK: &str = "lock";

/// How many milliseconds a writer waits for those who only look at the lock.
const GLANCE_MILLIS: u32 = 2000;

/// A folder of stacks.
#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// The store under `root`, which is created with the first stack.
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// The projects that have a folder here, sorted.
    pub fn projects(&self) -> Result<Vec<ProjectName>, Problem> {
        names_in(&self.root)
    }

    /// The stacks of `project`, sorted.
    pub fn stacks(&self, project: &ProjectName) -> Result<Vec<StackName>, Problem> {
        let mut names = names_in(&self.root.join(project.as_str()))?;
        names.retain(|name| self.stack(project, name).exists());
        Ok(names)
    }

    /// One stack, which need not exist.
    pub fn stack(&self, project: &ProjectName, name: &StackName) -> Stack {
        Stack { name: name.clone(), folder: self.root.join(project.as_str()).join(name.as_str()) }
    }
}

/// The place of one stack in a [`Store`].
#[derive(Clone, Debug)]
pub struct Stack {
    name: StackName,
    pub(crate) folder: PathBuf,
}

impl Stack {
    /// Whether the stack has been created.
    pub fn exists(&self) -> bool {
        self.folder.join(SNAPSHOT).exists()
    }

    /// The stack as it stands, or `None` if there is none. Needs no lock, even during an update.
    pub fn read(&self) -> Result<Option<Stored>, Problem> {
        let read = |path: &Path| disk::read(path).map_err(|error| self.failed("read", &error));
        let (snapshot_path, journal_path) = (self.folder.join(SNAPSHOT), self.folder.join(JOURNAL));
        // In this order: if a compaction comes between the two, the snapshot holds the journal.
        let journal = read(&journal_path)?;
        let renamed = read(&self.folder.join(rename::STAGED))?;
        let Some(snapshot) = read(&snapshot_path)?.map(|found| renamed.unwrap_or(found)) else {
            let lost = Unreadable::Damaged("it is missing, although there is a journal".into());
            return journal.map_or(Ok(None), |_| Err(unreadable(&snapshot_path, &lost)));
        };
        let mut stored = Stored::decode(&snapshot).map_err(|e| unreadable(&snapshot_path, &e))?;
        stored.replay(&journal.unwrap_or_default()).map_err(|e| unreadable(&journal_path, &e))?;
        Ok(Some(stored))
    }

    /// Takes the right to write. The system releases it when this process ends, however it ends.
    pub fn lock(&self) -> Result<Lease, Problem> {
        let failed = |error| self.failed("lock", &error);
        let path = self.folder.join(LOCK);
        disk::make_folder(&self.folder).map_err(failed)?;
        let mut lock =
            fs_err::OpenOptions::new().create(true).append(true).open(&path).map_err(failed)?;
        match lock_alone(lock.file()) {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(failed(error)),
            Err(TryLockError::WouldBlock) => {
                let holder = fs_err::read_to_string(&path).ok().filter(|text| !text.is_empty());
                let holder = holder.unwrap_or_else(|| "another process".into());
                return Err(Problem::new(format!("the stack is currently locked by {holder}"))
                    .detail(format!("Another plumb is working on `{}`.", self.name))
                    .hint("wait for it to end; the lock goes with the process"));
            }
        }
        lock.set_len(0).map_err(failed)?;
        write!(lock, "process {} since {:.0}", std::process::id(), Timestamp::now())
            .map_err(failed)?;
        let lease = Lease { stack: self.clone(), _lock: lock };
        lease.finish_rename().map(|()| lease)
    }

    fn failed(&self, verb: &str, error: &io::Error) -> Problem {
        Problem::caused(format!("cannot {verb} the state of stack `{}`", self.name), error)
    }
}

/// The entries of `folder` whose names are valid, sorted.
fn names_in<T: std::str::FromStr + Ord>(folder: &Path) -> Result<Vec<T>, Problem> {
    let failed = |error| Problem::caused("cannot list the stacks", &error);
    let mut names = Vec::new();
    for entry in
        disk::unless_missing(fs_err::read_dir(folder)).map_err(failed)?.into_iter().flatten()
    {
        let entry = entry.map_err(failed)?;
        names.extend(
            entry.file_name().to_string_lossy().parse().ok().filter(|_| entry.path().is_dir()),
        );
    }
    names.sort();
    Ok(names)
}

/// Fails at once if a writer has the lock, and waits out [`Stack::is_locked`], which shares it.
fn lock_alone(lock: &std::fs::File) -> Result<(), TryLockError> {
    for _ in 0..GLANCE_MILLIS {
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => lock.try_lock_shared()?,
            taken => return taken,
        }
        lock.unlock().map_err(TryLockError::Error)?;
        std::thread::sleep(Duration::from_millis(1));
    }
    lock.try_lock()
}

fn unreadable(path: &Path, why: &Unreadable) -> Problem {
    let problem = Problem::new(format!("cannot read {}: {why}", path.display()));
    problem.detail("Nothing was changed.").hint(match why {
        Unreadable::OtherFormat(_) => "use the release of plumb that wrote it, or a later one",
        Unreadable::Damaged(_) => "restore the stack's folder from a backup",
    })
}

/// The right to write one stack.
#[derive(Debug)]
pub struct Lease {
    pub(crate) stack: Stack,
    _lock: fs_err::File,
}

impl Lease {
    /// Creates the stack, with no records.
    pub fn create(&self, header: Header) -> Result<Stored, Problem> {
        self.make_vacant()?;
        let stored = Stored::empty(header);
        self.write_snapshot(&stored).map(|()| stored)
    }

    /// Forgets the stack and all its files. The lock file stays, as others may have it open.
    pub fn remove(self) -> Result<(), Problem> {
        [JOURNAL, SNAPSHOT].into_iter().try_for_each(|file| self.remove_file(file))?;
        self.sweep()
    }

    /// Replaces the stack's tags.
    pub fn set_tags(&self, tags: BTreeMap<String, String>) -> Result<(), Problem> {
        let mut stored = self.compacted()?;
        stored.header.tags = tags;
        self.write_snapshot(&stored)
    }

    /// Starts a journal. Call [`Self::compact`] when its last `sync` has returned.
    pub fn journal(&self, cipher: Cipher) -> Result<FileJournal, Problem> {
        // What a killed run left may end in half a line.
        let stored = self.compacted()?;
        FileJournal::start(self.stack.folder.join(JOURNAL), stored.journal_start()?, cipher)
    }

    /// Folds the journal into the snapshot. Nothing is lost if this is skipped or interrupted.
    pub fn compact(&self) -> Result<(), Problem> {
        if self.has_journal() { self.compacted().map(drop) } else { Ok(()) }
    }

    fn compacted(&self) -> Result<Stored, Problem> {
        let missing = || Problem::new(format!("no stack named '{}' found", self.stack.name));
        let mut stored = self.stack.read()?.ok_or_else(missing)?;
        if self.has_journal() {
            stored.advance(Timestamp::now());
            self.write_snapshot(&stored)?;
            self.remove_file(JOURNAL)?;
        }
        Ok(stored)
    }

    /// Fails if there is a stack, and clears away what an interrupted removal or rename has left.
    fn make_vacant(&self) -> Result<(), Problem> {
        if self.stack.read()?.is_some() {
            return Err(Problem::new(format!("stack '{}' already exists", self.stack.name))
                .hint(format!("to use it, run `plumb stack select {}`", self.stack.name)));
        }
        self.sweep()
    }

    fn sweep(&self) -> Result<(), Problem> {
        self.files()?.iter().try_for_each(|file| self.remove_file(file))
    }

    /// The names of all files of the stack but the lock.
    fn files(&self) -> Result<Vec<String>, Problem> {
        let list = || {
            let mut names = Vec::new();
            for entry in fs_err::read_dir(&self.stack.folder)? {
                let entry = entry?;
                let name = entry.file_name().into_string().ok();
                names.extend(name.filter(|name| name != LOCK && entry.path().is_file()));
            }
            Ok(names)
        };
        list().map_err(|error| self.stack.failed("read", &error))
    }

    fn has_journal(&self) -> bool {
        self.stack.folder.join(JOURNAL).exists()
    }

    fn write_snapshot(&self, stored: &Stored) -> Result<(), Problem> {
        let bytes = stored.encode().map_err(io::Error::from);
        bytes
            .and_then(|bytes| disk::replace(&self.stack.folder.join(SNAPSHOT), &bytes))
            .map_err(|error| self.stack.failed("write", &error))
    }

    fn remove_file(&self, name: &str) -> Result<(), Problem> {
        disk::remove(&self.stack.folder.join(name)).map_err(|e| self.stack.failed("write", &e))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use plumb_core::Value;
    use tempfile::TempDir;

    use super::*;
    use crate::{
        Encryption, Entry, Journal as _, RecordId,
        codec::tests::{cipher, stack_with},
    };

    pub(super) fn new_stack() -> (TempDir, Stack, Lease) {
        let root = tempfile::tempdir().unwrap();
        let (project, name) = ("shop".parse().unwrap(), "dev".parse().unwrap());
        let stack = Store::new(root.path().into()).stack(&project, &name);
        let lease = stack.lock().unwrap();
        let encryption = Encryption::KeyFile { check: String::new() };
        lease.create(Header::new(&project, &name, encryption).unwrap()).unwrap();
        (root, stack, lease)
    }

    pub(super) async fn record(lease: &Lease, id: u64) {
        let journal = lease.journal(cipher()).unwrap();
        journal.append(Entry::Put(RecordId(id), Arc::new(stack_with(Value::Null))));
        journal.sync().await.unwrap();
    }

    pub(super) fn ids(stack: &Stack) -> Vec<u64> {
        let snapshot = stack.read().unwrap().unwrap().open(&cipher()).unwrap();
        snapshot.records.keys().map(|id| id.0).collect()
    }

    #[tokio::test]
    async fn a_run_that_was_killed_mid_line_loses_only_that_line() {
        let (_root, stack, lease) = new_stack();
        record(&lease, 1).await;
        let journal = stack.folder.join(JOURNAL);
        let mut file = fs_err::OpenOptions::new().append(true).open(&journal).unwrap();
        file.write_all(b"0123abcd {\"put\":[9,").unwrap();
        assert_eq!(ids(&stack), [1]);

        record(&lease, 2).await;
        lease.compact().unwrap();
        assert_eq!(ids(&stack), [1, 2]);
        assert!(!journal.exists());
    }

    #[tokio::test]
    async fn a_run_with_no_entries_writes_nothing() {
        let (_root, stack, lease) = new_stack();
        let before = fs_err::read(stack.folder.join(SNAPSHOT)).unwrap();
        lease.journal(cipher()).unwrap().sync().await.unwrap();
        lease.compact().unwrap();
        assert_eq!(fs_err::read(stack.folder.join(SNAPSHOT)).unwrap(), before);
    }

    #[tokio::test]
    async fn a_failed_write_fails_every_later_sync() {
        let (_root, stack, lease) = new_stack();
        let journal = lease.journal(cipher()).unwrap();
        fs_err::create_dir(stack.folder.join(JOURNAL)).unwrap();
        journal.append(Entry::Remove(RecordId(1)));
        assert!(journal.sync().await.is_err());
        fs_err::remove_dir(stack.folder.join(JOURNAL)).unwrap();
        assert!(journal.sync().await.is_err());
    }

    #[tokio::test]
    async fn a_damaged_or_lost_snapshot_is_never_an_empty_stack() {
        let (_root, stack, lease) = new_stack();
        record(&lease, 1).await;
        fs_err::write(stack.folder.join(SNAPSHOT), "").unwrap();
        assert!(stack.read().unwrap_err().message.contains(SNAPSHOT));
        fs_err::remove_file(stack.folder.join(SNAPSHOT)).unwrap();
        assert!(stack.read().unwrap_err().message.contains("missing"));
    }

    #[test]
    fn a_second_writer_is_told_who_holds_the_stack() {
        let (_root, stack, lease) = new_stack();
        let holder = format!("locked by process {}", std::process::id());
        assert!(stack.lock().unwrap_err().message.contains(&holder));
        drop(lease);
        assert!(stack.lock().is_ok());
    }

    #[test]
    fn looking_at_the_lock_never_turns_a_writer_away() {
        let (_root, stack, lease) = new_stack();
        assert!(stack.is_locked().unwrap());
        drop(lease);
        assert!(!stack.is_locked().unwrap());
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| (0..200).all(|_| stack.lock().is_ok()));
            while !writer.is_finished() {
                stack.is_locked().unwrap();
            }
            assert!(writer.join().unwrap());
        });
    }

    #[tokio::test]
    async fn setting_tags_keeps_what_a_killed_run_recorded() {
        let (_root, stack, lease) = new_stack();
        record(&lease, 1).await;
        lease.set_tags([("team".into(), "web".into())].into()).unwrap();
        assert_eq!(stack.read().unwrap().unwrap().header.tags["team"], "web");
        assert_eq!(ids(&stack), [1]);
    }

    #[test]
    fn a_removed_stack_is_not_listed_and_leaves_only_its_lock() {
        let (root, stack, lease) = new_stack();
        fs_err::write(stack.folder.join("other"), "").unwrap();
        let list = || Store::new(root.path().into()).stacks(&"shop".parse().unwrap()).unwrap();
        assert_eq!(list(), ["dev".parse().unwrap()]);
        lease.remove().unwrap();
        assert_eq!(list(), []);
        assert_eq!(stack.folder.read_dir().unwrap().count(), 1);
    }
}
