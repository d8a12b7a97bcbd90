//! From a source to a chart.
//!
//! `location` tells what a source names. What is on this machine is read each time. What is not is
//! `pinned` in a memo, downloaded by helm (`download`) and kept in the `cache`.

mod cache;
mod dependencies;
mod download;
mod location;
mod pinned;
mod private;
mod range;
mod settings;
#[cfg(test)]
mod tests;
mod verify;

use std::{
    collections::{HashMap, HashSet},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use plumb_core::{Problem, event::Severity, lock, provider::Memos};

use self::{
    cache::Cache,
    location::{Location, Remote},
};
use crate::{Chart, Helm, Pin, Source, chart::Package};

/// What the sources of one command share.
pub(crate) struct Fetcher {
    cache: Cache,
    upgrade: bool,
    /// By the memo's key. Whoever resolves or downloads a source holds its lock.
    pins: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<Pin>>>>>,
    said: Mutex<HashSet<String>>,
}

impl Fetcher {
    pub(crate) fn new(cache: &Path, upgrade: bool) -> Self {
        Self { cache: Cache::new(cache), upgrade, pins: Mutex::default(), said: Mutex::default() }
    }
}

/// What is wanted of the remote parts of a chart.
#[derive(Clone, Copy)]
enum Want<'a> {
    Pins(&'a dyn Memos),
    Files,
}

impl Helm {
    /// Finds out which chart `source` stands for. What a memo has pinned is not downloaded.
    pub async fn pin(&self, source: &Source, memos: &dyn Memos) -> Result<Pin, Problem> {
        let path = match Location::of(source, |path| self.root.join(path).exists())? {
            Location::Remote(remote) => return self.pin_remote(&remote, source, memos).await,
            Location::Local(path) => self.root.join(path),
        };
        if source.verify {
            self.verify(&path, source, memos).await?;
        }
        let package = self.assemble(&[path], source, Want::Pins(memos)).await?;
        let pin = package.pin();
        if package.metadata.deprecated == Some(true) {
            self.warn_of_deprecation(&pin);
        }
        if let Some(range) = source.version.as_ref().filter(|it| range::excludes(it, &pin.version))
        {
            let text = format!(
                "`version` is `{range}`, but the local chart `{}` is used at its own, {}",
                pin.name, pin.version
            );
            self.say_once(Severity::Warning, text);
        }
        Ok(pin)
    }

    /// The chart that [`Self::pin`] has pinned `source` to.
    pub async fn load(&self, source: &Source, pin: &Pin) -> Result<Chart, Problem> {
        let package = match Location::of(source, |path| self.root.join(path).exists())? {
            Location::Remote(remote) => self.load_remote(&remote, source, Some(pin)).await?,
            Location::Local(path) => {
                let package = self.assemble(&[self.root.join(path)], source, Want::Files).await?;
                if package.pin() != *pin {
                    let text = format!("the chart `{}` has changed during this run", source.chart);
                    return Err(Problem::new(text).hint("run the command again"));
                }
                package
            }
        };
        Ok(package.into_chart())
    }

    fn warn_of_deprecation(&self, Pin { name, version, .. }: &Pin) {
        self.say_once(Severity::Warning, format!("the chart `{name}` {version} is deprecated"));
    }

    fn say_once(&self, severity: Severity, text: String) {
        if lock(&self.fetcher.said).insert(text.clone()) {
            self.events.say(severity, text);
        }
    }
}

/// Reads a folder or an archive, off the threads that serve the run.
async fn read(path: PathBuf) -> io::Result<Package> {
    tokio::task::spawn_blocking(move || Package::read(&path)).await.map_err(io::Error::other)?
}

fn unreadable(chart: impl std::fmt::Display, error: &io::Error) -> Problem {
    Problem::caused(format!("cannot read the chart `{chart}`"), error)
}
