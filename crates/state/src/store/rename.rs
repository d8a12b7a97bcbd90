//! Moving a stack to another name, so that at every moment it exists under exactly one.
//!
//! A stack exists where its snapshot file is. The new folder first gets all other files, and the
//! renamed records as [`STAGED`]. Then the old snapshot file moves over, which is the one step that
//! counts. From then on the staged records stand for it, until they take its place.

use plumb_core::Problem;

use super::{Lease, SNAPSHOT};
use crate::{Cipher, Entry, disk};

pub(super) const STAGED: &str = "renamed.json";

impl Lease {
    /// Moves the stack to the place that `target` holds, with `entries` applied to its records.
    pub fn rename(self, target: &Self, entries: &[Entry], cipher: &Cipher) -> Result<(), Problem> {
        self.stage(target, entries, cipher)?;
        self.hand_over(target)?;
        target.finish_rename()?;
        self.sweep()
    }

    fn stage(&self, target: &Self, entries: &[Entry], cipher: &Cipher) -> Result<(), Problem> {
        target.make_vacant()?;
        let mut stored = self.compacted()?;
        entries.iter().try_for_each(|entry| stored.apply(entry, cipher))?;
        let (files, from, to) = (self.files()?, &self.stack.folder, &target.stack.folder);
        let write = || {
            for file in files.iter().filter(|file| *file != SNAPSHOT) {
                disk::replace(&to.join(file), &fs_err::read(from.join(file))?)?;
            }
            disk::replace(&to.join(STAGED), &stored.encode()?)
        };
        write().map_err(|error| self.stack.failed("rename", &error))
    }

    fn hand_over(&self, target: &Self) -> Result<(), Problem> {
        disk::rename(&self.stack.folder.join(SNAPSHOT), &target.stack.folder.join(SNAPSHOT))
            .map_err(|error| self.stack.failed("rename", &error))
    }

    /// Takes the last step of a rename to this stack, if it is still to be taken.
    pub(super) fn finish_rename(&self) -> Result<(), Problem> {
        let staged = self.stack.folder.join(STAGED);
        if self.stack.exists() && staged.exists() {
            disk::rename(&staged, &self.stack.folder.join(SNAPSHOT))
                .map_err(|error| self.stack.failed("write", &error))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use plumb_core::Value;
    use tempfile::TempDir;

    use super::*;
    use crate::{
        RecordId, Stack, Store,
        codec::tests::{cipher, stack_with},
        store::tests::{ids, new_stack, record},
    };

    /// A stack with a record in its journal and a further file, and the place that it is to go.
    async fn old_and_new() -> (TempDir, Lease, Stack) {
        let (root, old, lease) = new_stack();
        record(&lease, 1).await;
        fs_err::write(old.folder.join("other"), "kept").unwrap();
        let store = Store::new(root.path().into());
        (root, lease, store.stack(&"shop".parse().unwrap(), &"prod".parse().unwrap()))
    }

    fn entries() -> [Entry; 1] {
        [Entry::Put(RecordId(2), Arc::new(stack_with(Value::Null)))]
    }

    #[tokio::test]
    async fn the_header_and_every_file_move_along() {
        let (_root, lease, new) = old_and_new().await;
        let old = lease.stack.clone();
        let owner = old.read().unwrap().unwrap().header.owner;
        lease.rename(&new.lock().unwrap(), &entries(), &cipher()).unwrap();
        assert_eq!((ids(&new), new.read().unwrap().unwrap().header.owner), (vec![1, 2], owner));
        assert_eq!(fs_err::read_to_string(new.folder.join("other")).unwrap(), "kept");
        assert_eq!(old.folder.read_dir().unwrap().count(), 1);
    }

    #[tokio::test]
    async fn a_crash_before_the_hand_over_leaves_the_old_stack_alone() {
        let (_root, lease, new) = old_and_new().await;
        lease.stage(&new.lock().unwrap(), &entries(), &cipher()).unwrap();
        assert_eq!(ids(&lease.stack), [1]);
        assert!(new.read().unwrap().is_none());

        new.lock().unwrap().create(lease.stack.read().unwrap().unwrap().header).unwrap();
        assert!(ids(&new).is_empty() && !new.folder.join("other").exists());
    }

    #[tokio::test]
    async fn a_crash_after_the_hand_over_leaves_the_new_stack_alone() {
        let (_root, lease, new) = old_and_new().await;
        let target = new.lock().unwrap();
        lease.stage(&target, &entries(), &cipher()).unwrap();
        lease.hand_over(&target).unwrap();
        drop(target);
        assert!(lease.stack.read().unwrap().is_none());
        assert_eq!(ids(&new), [1, 2]);

        let target = new.lock().unwrap();
        record(&target, 3).await;
        target.compact().unwrap();
        assert_eq!(ids(&new), [1, 2, 3]);
    }
}
