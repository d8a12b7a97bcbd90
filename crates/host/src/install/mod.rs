//! When to install a program's dependencies.
//!
//! Each place that is installed into has a folder in the cache, with a lock and a stamp. The stamp
//! holds a digest of the manifests as they were when the last install ended well.

pub(crate) mod tool;

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use aws_lc_rs::digest::{Context, SHA256};
use plumb_core::{Events, Problem};
use plumb_tools::FileLock;

/// The stamp while an installer runs, and so also after it was cut short.
const UNDER_WAY: &str = "under way";
/// The stamp after an installer gave up by itself, which lets it tidy up.
const FAILED: &str = "failed";

const LOCK_RETRY: Duration = Duration::from_millis(100);

/// Whether dependencies that seem to be in place are installed all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    Needed,
    Always,
}

/// How an install starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// From what is there.
    Incremental,
    /// The last one was cut short, so a package that looks installed may be half written.
    Afresh,
}

/// What is known of the last install.
#[derive(Clone, Copy, Debug)]
enum Last {
    /// There was none: whatever is there, somebody else put there.
    Never,
    Current,
    /// It failed, or the manifests have changed since.
    Stale,
    Interrupted,
}

fn decide(when: When, last: Last, present: bool) -> Option<Start> {
    match last {
        Last::Interrupted => Some(Start::Afresh),
        Last::Never | Last::Current if present && when == When::Needed => None,
        _ => Some(Start::Incremental),
    }
}

/// Runs installers when they are due.
pub(crate) struct Installer<'a> {
    cache: PathBuf,
    pub(crate) events: &'a Events,
    pub(crate) when: When,
}

impl<'a> Installer<'a> {
    pub(crate) fn new(cache: &Path, events: &'a Events, when: When) -> Result<Self, Problem> {
        Ok(Self { cache: std::path::absolute(cache).map_err(cache_problem)?, events, when })
    }

    /// The folder in the cache that belongs to `place`. It may not exist yet.
    pub(crate) fn folder(&self, place: &Path) -> PathBuf {
        self.cache.join("programs").join(digest([place.as_os_str().as_encoded_bytes()]))
    }

    /// Makes the folder of `place`, and keeps other plumb processes out until the lock is dropped.
    pub(crate) async fn lock(&self, place: &Path) -> Result<FileLock, Problem> {
        let folder = self.folder(place);
        fs_err::create_dir_all(&folder).map_err(cache_problem)?;
        let (file, mut waiting) = (folder.join("lock"), None);
        // Not `FileLock::acquire`, so that a wait is announced, unless it is over at once.
        loop {
            if let Some(lock) = FileLock::try_acquire(&file).map_err(cache_problem)? {
                return Ok(lock);
            }
            tokio::time::sleep(LOCK_RETRY).await;
            waiting.get_or_insert_with(|| {
                self.events.activity("waiting for another plumb that is preparing this program")
            });
        }
    }

    /// Runs `install` unless `place` is `present` and up to date with its `manifests`, which need
    /// not exist. What somebody else installed is trusted until the manifests change.
    pub(crate) async fn ensure<F: Future<Output = Result<(), Problem>>>(
        &self,
        place: &Path,
        manifests: &[PathBuf],
        present: impl Future<Output = bool>,
        install: impl FnOnce(Start) -> F,
    ) -> Result<(), Problem> {
        let _lock = self.lock(place).await?;
        // Projects that share an environment each have a stamp, named for their main manifest.
        let name = digest(manifests.first().map(|path| path.as_os_str().as_encoded_bytes()));
        let stamp = self.folder(place).join(format!("{name}.stamp"));
        let write = |text: &str| fs_err::write(&stamp, text).map_err(cache_problem);
        let contents = || digest(manifests.iter().map(|it| fs_err::read(it).unwrap_or_default()));

        let last = match fs_err::read_to_string(&stamp) {
            Err(_) => Last::Never,
            Ok(text) if text == UNDER_WAY => Last::Interrupted,
            Ok(text) if text == contents() => Last::Current,
            Ok(_) => Last::Stale,
        };
        match (decide(self.when, last, present.await), last) {
            (None, Last::Current) => return Ok(()),
            (None, _) => {}
            (Some(start), _) => {
                write(UNDER_WAY)?;
                if let Err(problem) = install(start).await {
                    if start == Start::Incremental {
                        write(FAILED)?;
                    }
                    return Err(problem);
                }
            }
        }
        // Read anew, since installers write lock files.
        write(&contents())
    }
}

pub(crate) fn cache_problem(error: io::Error) -> Problem {
    Problem::caused("cannot write to plumb's cache", &error)
        .hint("set `PLUMB_CACHE` to a folder that you can write to")
}

fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&part.as_ref().len().to_le_bytes());
        context.update(part.as_ref());
    }
    hex::encode(&context.finish().as_ref()[..16])
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, future};

    use tempfile::TempDir;

    use super::*;

    struct Project(TempDir);

    impl Project {
        fn new() -> Self {
            Self(tempfile::tempdir().unwrap())
        }

        fn manifest(&self) -> PathBuf {
            self.0.path().join("manifest")
        }

        /// How the installer was started, if it was. It is dropped if it does not end at once.
        async fn ensure(
            &self,
            when: When,
            present: bool,
            installer: impl Future<Output = Result<(), Problem>>,
        ) -> Option<Start> {
            let (events, started) = (Events::discard(), Cell::new(None));
            let subject = Installer::new(self.0.path(), &events, when).unwrap();
            let manifests = [self.manifest()];
            let (cut, was_cut) = tokio::sync::oneshot::channel();
            let ensure = subject.ensure(self.0.path(), &manifests, async { present }, |start| {
                started.set(Some(start));
                cut.send(()).unwrap();
                installer
            });
            tokio::select! { biased; _ = ensure => {}, Ok(()) = was_cut => {} }
            started.get()
        }

        async fn prepare(&self, present: bool) -> Option<Start> {
            self.ensure(When::Needed, present, async { Ok(()) }).await
        }
    }

    #[tokio::test]
    async fn an_install_is_repeated_only_when_its_manifest_changes_or_its_result_is_gone() {
        let project = Project::new();
        assert_eq!(project.prepare(false).await, Some(Start::Incremental));
        assert_eq!(project.prepare(true).await, None);
        fs_err::write(project.manifest(), "more").unwrap();
        assert_eq!(project.prepare(true).await, Some(Start::Incremental));
        assert_eq!(project.prepare(true).await, None);
        assert_eq!(project.prepare(false).await, Some(Start::Incremental));
    }

    #[tokio::test]
    async fn somebody_elses_install_is_trusted_until_the_manifest_changes() {
        let project = Project::new();
        assert_eq!(project.prepare(true).await, None);
        fs_err::write(project.manifest(), "more").unwrap();
        assert_eq!(project.prepare(true).await, Some(Start::Incremental));
    }

    #[tokio::test]
    async fn an_interrupted_install_is_redone_afresh_until_it_succeeds() {
        let project = Project::new();
        project.ensure(When::Needed, false, future::pending()).await;
        let failing = async { Err(Problem::new("offline")) };
        assert_eq!(project.ensure(When::Needed, true, failing).await, Some(Start::Afresh));
        assert_eq!(project.prepare(true).await, Some(Start::Afresh));
        assert_eq!(project.prepare(true).await, None);
    }

    #[tokio::test]
    async fn a_failed_install_is_tried_again() {
        let project = Project::new();
        project.ensure(When::Needed, false, async { Err(Problem::new("offline")) }).await;
        assert_eq!(project.prepare(true).await, Some(Start::Incremental));
    }

    #[tokio::test]
    async fn an_install_that_is_asked_for_always_runs() {
        let project = Project::new();
        project.prepare(false).await;
        let started = project.ensure(When::Always, true, async { Ok(()) }).await;
        assert_eq!(started, Some(Start::Incremental));
    }

    #[tokio::test]
    async fn a_lock_shuts_others_out_until_it_is_dropped() {
        let (project, events) = (Project::new(), Events::discard());
        let installer = Installer::new(project.0.path(), &events, When::Needed).unwrap();
        let place = Path::new("/place");
        let held = installer.lock(place).await.unwrap();
        tokio::time::timeout(Duration::ZERO, installer.lock(place)).await.unwrap_err();
        drop(held);
        drop(installer.lock(place).await.unwrap());
    }
}
