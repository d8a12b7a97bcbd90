//! The folder of fetched packages, which any number of processes share.
//!
//! A package's folder appears by one rename, after its archive has been checked and unpacked.

use std::{
    io::{self, Seek},
    path::{Path, PathBuf},
};

use plumb_core::Events;

use crate::{
    FileLock,
    catalog::{Build, Package},
    channel::{Channel, Error},
    unpack,
};

/// One build's place in the cache.
pub(crate) struct Slot {
    dir: PathBuf,
    package: Package,
    build: Build,
}

impl Slot {
    pub(crate) fn new(cache: &Path, package: Package, build: Build) -> Self {
        // With the hash in the name, releases of plumb that pin different builds don't collide.
        let name = format!("{}-{}-{:.12}", package.name, package.version, build.sha256);
        Self { dir: cache.join(name), package, build }
    }

    /// The folder that holds the package's programs, fetched first if need be.
    pub(crate) async fn fill(self, channel: &Channel, events: &Events) -> Result<PathBuf, Error> {
        if self.is_full() {
            return Ok(self.dir);
        }
        let label = format!("{} {}", self.package.name, self.package.version);
        let cache = self.dir.parent().unwrap_or(&self.dir);
        fs_err::create_dir_all(cache)?;
        let lock_path = self.dir.with_added_extension("lock");
        let lock = match FileLock::try_acquire(&lock_path)? {
            Some(lock) => lock,
            None => {
                let _waiting = events.activity(format!("waiting for another download of {label}"));
                FileLock::acquire(&lock_path).await?
            }
        };
        if self.is_full() {
            return Ok(self.dir);
        }

        // The file has no name, so nothing is left of it however this process ends.
        let mut archive = tempfile::tempfile_in(cache)?;
        let downloading = events.activity(format!("downloading {label}"));
        channel.download(&self.build, &mut archive, &downloading).await?;
        drop(downloading);

        let _unpacking = events.activity(format!("unpacking {label}"));
        let install = tokio::task::spawn_blocking(move || {
            // The thread goes on if the caller is cancelled, so it is the one to hold the lock.
            let _lock = lock;
            self.install(archive).map(|()| self.dir)
        });
        Ok(install.await.map_err(io::Error::other)??)
    }

    fn is_full(&self) -> bool {
        self.package.programs.iter().all(|program| self.dir.join(program).is_file())
    }

    fn install(&self, mut archive: std::fs::File) -> io::Result<()> {
        let partial = self.dir.with_added_extension("partial");
        for leftover in [&partial, &self.dir] {
            if leftover.exists() {
                fs_err::remove_dir_all(leftover)?;
            }
        }
        fs_err::create_dir(&partial)?;
        archive.rewind()?;
        unpack::programs(self.build.file, archive, self.package.programs, &partial)?;
        fs_err::rename(&partial, &self.dir)
    }
}

#[cfg(test)]
mod tests {
    use std::{
        sync::{Arc, Mutex},
        time::Duration,
    };

    use plumb_core::{Event, Problem, event::Progress};

    use super::*;
    use crate::testing::{Mirror, Reply, archive, names_in, package};

    async fn fill(cache: &Path, channel: &Channel, events: &Events) -> Result<PathBuf, Error> {
        let package = package();
        Slot::new(cache, package, package.builds[0]).fill(channel, events).await
    }

    #[tokio::test]
    async fn many_callers_at_once_cause_one_download() {
        let cache = tempfile::tempdir().unwrap();
        let mirror = Mirror::start(Reply::ok(archive())).await;
        let events = Events::discard();
        let calls = (0..8).map(|_| fill(cache.path(), &mirror.channel, &events));
        for dir in futures::future::join_all(calls).await {
            assert_eq!(fs_err::read_to_string(dir.unwrap().join("etcd")).unwrap(), "fetched");
        }
        assert_eq!(mirror.requests(), ["GET /forge/linux-64/etcd.tar.bz2 HTTP/1.1"]);
    }

    #[tokio::test]
    async fn progress_reaches_the_total_and_ends() {
        let cache = tempfile::tempdir().unwrap();
        let mirror = Mirror::start(Reply::ok(archive())).await;
        let seen = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&seen);
        let events = Events::new(move |event| match event {
            Event::Activity { name, progress } if name == "downloading etcd 3.4.16" => {
                sink.lock().unwrap().push(progress);
            }
            _ => {}
        });
        fill(cache.path(), &mirror.channel, &events).await.unwrap();
        let total = archive().len() as u64;
        let end = [Progress::Bytes { done: total, total }, Progress::Ended];
        assert!(seen.lock().unwrap().ends_with(&end));
    }

    #[tokio::test]
    async fn a_bad_download_is_explained_and_leaves_only_the_lock() {
        let (good, size) = (archive(), archive().len());
        let cut = || good[..10].to_vec();
        for (reply, expected) in [
            (Reply::ok(vec![0; size]), "not the pinned"),
            (Reply::ok(vec![0; size + 1]), "larger than the pinned"),
            (Reply::ok(cut()), "ended after 10 of"),
            (Reply { length: size, ..Reply::ok(cut()) }, "the download from http://127.0.0.1"),
            (Reply { length: size, stall: true, ..Reply::ok(cut()) }, "timed out"),
            (Reply { status: 404, ..Reply::ok(cut()) }, "404 Not Found for etcd.tar.bz2"),
        ] {
            let cache = tempfile::tempdir().unwrap();
            let stall = reply.stall;
            let mut mirror = Mirror::start(reply).await;
            if stall {
                mirror.channel.patience = Duration::from_millis(200);
            }
            let error = fill(cache.path(), &mirror.channel, &Events::discard()).await.unwrap_err();
            let text = Problem::caused("", &error).to_string();
            assert!(text.contains(expected), "{text}");
            let names = names_in(cache.path());
            assert!(matches!(&names[..], [name] if name.ends_with(".lock")), "{names:?}");
        }
    }

    #[tokio::test]
    async fn a_damaged_or_half_unpacked_package_is_fetched_again() {
        let cache = tempfile::tempdir().unwrap();
        let mirror = Mirror::start(Reply::ok(archive())).await;
        let dir = fill(cache.path(), &mirror.channel, &Events::discard()).await.unwrap();
        let partial = dir.with_added_extension("partial");
        fs_err::create_dir(&partial).unwrap();
        fs_err::rename(dir.join("etcd"), partial.join("etcd")).unwrap();

        fill(cache.path(), &mirror.channel, &Events::discard()).await.unwrap();
        assert_eq!(names_in(&dir), ["etcd"]);
        assert!(!partial.exists());
    }
}
