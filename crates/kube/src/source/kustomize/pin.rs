//! Which commit a URL stands for: the one that it first did, until `--upgrade`.

use std::{io, path::PathBuf};

use plumb_core::{Problem, Secret, digest, event::Severity, lock, provider::Memos};

use super::{
    git,
    remote::{Reading, Remote},
};
use crate::source::Sources;

const COMMIT_DIGITS: usize = 40;

impl Sources {
    /// The folder that `remote` names, in the cache.
    pub(super) async fn check_out(
        &self,
        remote: &Remote,
        memos: &dyn Memos,
    ) -> Result<PathBuf, Problem> {
        let key = format!("git {}", digest(remote.to_string()));
        let turn = lock(&self.kustomize.turns).entry(key.clone()).or_default().clone();
        let _turn = turn.lock().await;

        // Its text is the commit, and the folder that tells the URL's readings apart.
        let memo = memos.get(&key);
        let before = memo.as_ref().and_then(|it| it.text.expose().split_once(' '));
        let pinned =
            before.filter(|_| !self.renewal.upgrade || memo.as_ref().is_some_and(|it| it.settled));
        let mut readings = remote.readings();
        readings.retain(|it| pinned.is_none_or(|(_, folder)| it.folder == folder));
        let (reading, commit) = self.first_commit(remote, &readings, pinned.map(|it| it.0)).await?;

        let checkout = self.checkout(remote, reading, &commit);
        let folder = checkout.join(reading.folder.trim_start_matches('/')).canonicalize().ok();
        let is_inside = |it: &PathBuf| {
            it.is_dir() && checkout.canonicalize().is_ok_and(|root| it.starts_with(root))
        };
        let folder = folder.filter(is_inside).ok_or_else(|| {
            Problem::new(format!(
                "`{remote}` has no folder `{}` at commit {commit:.12}",
                reading.folder
            ))
        })?;
        memos.keep(&key, Secret::new(format!("{commit} {}", reading.folder).into()));
        let news = match before {
            Some((old, _)) if old != commit => {
                format!("moves from commit {old:.12} to {commit:.12}")
            }
            None if reading.reference != commit => {
                format!("is at commit {commit:.12}, and stays there until `--upgrade`")
            }
            _ => return Ok(folder),
        };
        self.events.say(Severity::Info, format!("`{remote}` {news}"));
        Ok(folder)
    }

    /// The first of the readings that can be had, with its commit, which is then in the cache.
    async fn first_commit<'a>(
        &self,
        remote: &Remote,
        readings: &'a [Reading],
        pinned: Option<&str>,
    ) -> Result<(&'a Reading, String), Problem> {
        for reading in readings {
            let commit = pinned.unwrap_or(&reading.reference).to_lowercase();
            let is_commit = commit.len() == COMMIT_DIGITS && git::is_hex(&commit);
            if is_commit && self.checkout(remote, reading, &commit).is_dir() {
                return Ok((reading, commit));
            }
        }
        let _activity = self.events.activity(format!("fetching {remote}"));
        let mut problems = Vec::new();
        for reading in readings {
            match self.fetch(remote, reading, pinned.unwrap_or(&reading.reference)).await {
                Ok(commit) => return Ok((reading, commit)),
                Err(problem) => problems.push(problem),
            }
        }
        // One that has found the repository says the most.
        problems.sort_by_key(|it| !it.to_string().contains("remote ref"));
        let problem = problems
            .into_iter()
            .next()
            .unwrap_or_else(|| Problem::new(format!("cannot fetch `{remote}`")));
        Err(match pinned {
            Some(commit) => problem.hint(format!(
                "the stack keeps commit {commit:.12}; if that is gone, use `--upgrade`"
            )),
            None => problem,
        })
    }

    /// A checkout appears by one rename, so any number of processes can share them.
    async fn fetch(
        &self,
        remote: &Remote,
        reading: &Reading,
        reference: &str,
    ) -> Result<String, Problem> {
        let unwritable = |error: io::Error| {
            Problem::caused(format!("cannot keep a copy of `{remote}`"), &error)
                .hint("set PLUMB_CACHE to a writable folder with room")
        };
        let checkouts = &self.kustomize.checkouts;
        fs_err::create_dir_all(checkouts).map_err(unwritable)?;
        let partial = tempfile::tempdir_in(checkouts).map_err(unwritable)?;
        let commit = git::fetch(remote, reading, reference, partial.path()).await?;
        fs_err::remove_dir_all(partial.path().join(".git")).map_err(unwritable)?;
        let checkout = self.checkout(remote, reading, &commit);
        match fs_err::rename(partial.path(), &checkout) {
            Err(error) if !checkout.is_dir() => Err(unwritable(error)),
            _ => Ok(commit),
        }
    }

    fn checkout(&self, remote: &Remote, reading: &Reading, commit: &str) -> PathBuf {
        let origin = digest(format!("{} {}", reading.repository, remote.submodules));
        self.kustomize.checkouts.join(format!("{origin:.16}-{commit}"))
    }
}
