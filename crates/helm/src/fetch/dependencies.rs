//! Adds the dependencies that a local chart lacks, in memory alone.

use std::path::PathBuf;

use futures::{
    FutureExt as _,
    future::{BoxFuture, try_join_all},
};
use plumb_core::Problem;

use super::{Remote, Want, location, range, unreadable};
use crate::{
    Helm, Repository, Source,
    chart::{Package, Requirement},
};

enum Found {
    Files(Package),
    Digest(String),
}

impl Helm {
    /// Reads and completes the last of `chain`, in which each chart depends on the next.
    pub(super) fn assemble<'a>(
        &'a self,
        chain: &'a [PathBuf],
        source: &'a Source,
        want: Want<'a>,
    ) -> BoxFuture<'a, Result<Package, Problem>> {
        let assemble = async move {
            let path = chain.last().unwrap_or(&self.root);
            let shown = path.strip_prefix(&self.root).unwrap_or(path).display();
            let failed = |error| unreadable(&shown, &error);
            let mut package = super::read(path.clone()).await.map_err(failed)?;
            let mut missing = package.missing().map_err(failed)?;
            if !missing.is_empty() && !source.dependency_update {
                missing = match package.locked().map_err(failed)? {
                    // Helm asks only the outermost chart to be complete.
                    None if chain.len() > 1 => Vec::new(),
                    lock => as_locked(&package.metadata.name, &missing, lock.as_deref())?,
                };
            }
            let of = package.metadata.name.clone();
            let all = missing.iter().map(|it| self.find_dependency(it, &of, chain, source, want));
            for found in try_join_all(all).await? {
                match found {
                    Found::Files(dependency) => package.dependencies.push(dependency),
                    Found::Digest(digest) => package.absent.push(digest),
                }
            }
            Ok(package)
        };
        assemble.boxed()
    }

    async fn find_dependency(
        &self,
        Requirement { name, version, repository }: &Requirement,
        of: &str,
        chain: &[PathBuf],
        source: &Source,
        want: Want<'_>,
    ) -> Result<Found, Problem> {
        let context = |it: Problem| it.detail(format!("It is the dependency `{name}` of `{of}`."));
        let Some(address) = repository.as_deref().filter(|it| !it.is_empty()) else {
            return Err(Problem::new(format!("the chart `{of}` lacks its dependency `{name}`"))
                .hint("put it under `charts/`, or give it a `repository`"));
        };
        let version = version.clone().filter(|it| !it.is_empty());
        if let Some(path) = address.strip_prefix("file://") {
            let chain = extended(chain, path).map_err(context)?;
            let package = self.assemble(&chain, source, want).await.map_err(context)?;
            let has = &package.metadata;
            if has.name != *name || version.is_some_and(|it| range::excludes(&it, &has.version)) {
                let text = format!("`{address}` holds `{}` {}", has.name, has.version);
                return Err(context(Problem::new(text + ", which is not what is asked for"))
                    .hint("correct `Chart.yaml`, and run `helm dependency update`"));
            }
            return Ok(Found::Files(package));
        }

        let address = alias(address).unwrap_or(address);
        let remote = Remote::within(address, name).map_err(context)?;
        // Credentials go only to the repository that they were given for.
        let given = source.repository.address.as_deref();
        let repository =
            match given.is_some_and(|it| it == address || location::is_under(address, it)) {
                true => source.repository.clone(),
                false => Repository::default(),
            };
        let (plain_http, folders) = (source.plain_http, source.folders.clone());
        let source = Source { version, repository, plain_http, folders, ..Source::default() };
        let found = match want {
            Want::Pins(memos) => {
                self.pin_remote(&remote, &source, memos).await.map(|pin| Found::Digest(pin.digest))
            }
            Want::Files => self.load_remote(&remote, &source, None).await.map(Found::Files),
        };
        found.map_err(context)
    }
}

/// The repository's name, if that is how a dependency gives it.
fn alias(repository: &str) -> Option<&str> {
    repository.strip_prefix('@').or(repository.strip_prefix("alias:"))
}

/// `chain`, and then the folder at `path` from its last.
fn extended(chain: &[PathBuf], path: &str) -> Result<Vec<PathBuf>, Problem> {
    let from = chain.last().cloned().unwrap_or_default();
    let next = fs_err::canonicalize(from.join(path)).map_err(|error| unreadable(path, &error))?;
    match chain.contains(&next) {
        true => Err(Problem::new(format!("the chart at `{path}` depends on itself"))),
        false => Ok([chain, &[next]].concat()),
    }
}

/// The entries of `lock` for the dependencies that the chart `of` lacks.
fn as_locked(
    of: &str,
    missing: &[Requirement],
    lock: Option<&[Requirement]>,
) -> Result<Vec<Requirement>, Problem> {
    let hint = "run `helm dependency update` in its folder, or set `dependencyUpdate`";
    let Some(lock) = lock else {
        let names = Vec::from_iter(missing.iter().map(|it| format!("`{}`", it.name))).join(", ");
        return Err(Problem::new(format!("the chart `{of}` lacks dependencies: {names}"))
            .detail("They are not under `charts/`, and it has no `Chart.lock`.")
            .hint(hint));
    };
    let entry = |wanted: &Requirement| {
        let address = wanted.repository.as_deref().unwrap_or_default();
        let fits = |it: &&Requirement| {
            let [locked, version, range] = [&it.repository, &it.version, &wanted.version]
                .map(|it| it.as_deref().unwrap_or(""));
            // The lock has the URL in place of a repository's name.
            let is_same_place = alias(address).is_some()
                || locked.trim_end_matches('/') == address.trim_end_matches('/');
            it.name == wanted.name && is_same_place && !range::excludes(range, version)
        };
        lock.iter().find(fits).cloned().ok_or_else(|| {
            Problem::new(format!("the `Chart.lock` of `{of}` is out of date"))
                .detail(format!("It lacks `{}` as `Chart.yaml` asks for it.", wanted.name))
                .hint(hint)
        })
    };
    missing.iter().map(entry).collect()
}
