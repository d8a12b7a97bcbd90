//! Has helm download a chart.
//!
//! Whatever is not in a registry is pulled from a repository in private settings, because that is
//! the one way to give helm a URL and a password without arguments.

use std::path::PathBuf;

use base64::{Engine as _, engine::general_purpose::STANDARD};
use plumb_core::Problem;
use serde_json::{Value as Json, json};
use tokio::process::Command;
use url::Url;

use super::{Remote, private::Private, range, settings::Repositories, unreadable};
use crate::{
    Helm, Source,
    chart::Package,
    program::{self, unprepared},
};

/// The repository's name in the private settings, and the file of its index.
const REPOSITORY: &str = "repository";
const INDEX: &str = "repository-index.yaml";
/// Docker Hub's hosts, and the name that their logins go by.
const DOCKER_HUB: ([&str; 2], &str) =
    (["docker.io", "registry-1.docker.io"], "https://index.docker.io/v1/");

struct Download<'a> {
    helm: Private<'a>,
    version: Option<&'a str>,
    /// The message if it fails.
    failure: String,
}

impl Helm {
    /// Downloads `remote` at a version or the newest of a range, and keeps it in the cache.
    pub(super) async fn download(
        &self,
        remote: &Remote,
        source: &Source,
        version: Option<&str>,
    ) -> Result<Package, Problem> {
        let helm = Private::new(self, source).await?;
        let _activity = self.events.activity(format!("downloading the chart {remote}"));
        let at = version.map(|version| format!(" at version `{version}`")).unwrap_or_default();
        let failure = format!("cannot download the chart `{remote}`{at}");
        let archive = Download { helm, version, failure };
        let path = archive.fetch(remote).await?;

        let package = super::read(path.clone()).await.map_err(|it| unreadable(remote, &it))?;
        let pin = package.pin();
        if let Some(lacked) = package.missing().map_err(|it| unreadable(remote, &it))?.first() {
            let text = format!("`{remote}` was published without its dependency `{}`", lacked.name);
            return Err(Problem::new(text).hint("choose another version, or use it from a folder"));
        }
        if !remote.has_versions() && version.is_some_and(|it| range::excludes(it, &pin.version)) {
            let text = format!("`{remote}` is version {}, and is asked for{at}", pin.version);
            return Err(Problem::new(text).hint("correct `version`, or leave it out"));
        }
        self.fetcher.cache.put(&pin, &path)?;
        Ok(package)
    }
}

impl Download<'_> {
    /// The archive's path.
    async fn fetch(&self, remote: &Remote) -> Result<PathBuf, Problem> {
        let (helm, version) = (&self.helm, self.version);
        let name = match remote {
            Remote::Registry(reference) => return self.pull_from_registry(reference).await,
            Remote::Archive(url) => {
                self.add_repository_at(url).await?;
                let entry = json!({"name": "archive", "version": "1.0.0", "urls": [url.as_str()]});
                let index = json!({"apiVersion": "v1", "entries": {"archive": [entry]}});
                helm.write(INDEX, index.to_string())?;
                return self.pull_from_repository("archive", None).await;
            }
            Remote::Indexed { repository, name } => {
                self.add_repository_at(repository).await?;
                name
            }
            Remote::Named { repository, name } => {
                self.add_repository(Repositories::read(helm).await?.named(repository)?)?;
                // The index that the user has may be old, which is no harm if it has this version.
                let indexes = helm.setting("HELM_REPOSITORY_CACHE").await?;
                let known = indexes.join(format!("{repository}-index.yaml"));
                if version.is_some_and(range::is_exact)
                    && fs_err::copy(known, helm.path(INDEX)).is_ok()
                {
                    match self.pull_from_repository(name, version).await {
                        Ok(path) => return Ok(path),
                        Err(_) => fs_err::remove_file(helm.path(INDEX)).map_err(unprepared)?,
                    }
                }
                name
            }
        };
        self.fetch_index().await?;
        self.pull_from_repository(name, version).await
    }

    /// With the login that the user has given helm for that address, if any.
    async fn add_repository_at(&self, url: &Url) -> Result<(), Problem> {
        let known = Repositories::read(&self.helm).await?.around(url.as_str());
        let mut entry = known.unwrap_or(json!({}));
        entry["url"] = url.as_str().into();
        self.add_repository(entry)
    }

    fn add_repository(&self, mut entry: Json) -> Result<(), Problem> {
        entry["name"] = REPOSITORY.into();
        let given = &self.helm.source.repository;
        if let Some(username) = &given.username {
            entry["username"] = username.as_str().into();
        }
        if let Some(password) = &given.password {
            entry["password"] = password.expose().as_str().into();
        }
        for (_, key, path) in self.helm.tls_files()? {
            entry[key] = path.to_string_lossy().into();
        }
        let settings = plumb_core::yaml::from_json(&json!({"repositories": [entry]}));
        self.helm.write("repositories.yaml", settings).map(drop)
    }

    fn command_for_repository(&self) -> Command {
        let mut command = self.helm.command();
        command.env("HELM_REPOSITORY_CONFIG", self.helm.path("repositories.yaml"));
        command.env("HELM_REPOSITORY_CACHE", self.helm.path(""));
        command
    }

    async fn fetch_index(&self) -> Result<(), Problem> {
        let mut command = self.command_for_repository();
        command.args(["repo", "update"]);
        let output = program::run(command, &[]).await?;
        if output.status.success() && self.helm.path(INDEX).exists() {
            return Ok(());
        }
        // The reason is an indented line of its report, and Helm 3 may even call that a success.
        let report = String::from_utf8_lossy(&output.stdout);
        let reason = report.lines().find_map(|line| line.strip_prefix('\t')).map(str::to_owned);
        Err(self.helm.problem(&self.failure, &reason.unwrap_or(program::complaint(&output))))
    }

    async fn pull_from_repository(
        &self,
        name: &str,
        version: Option<&str>,
    ) -> Result<PathBuf, Problem> {
        let mut command = self.command_for_repository();
        command.arg("pull");
        let pulled = self.pull(command, &format!("{REPOSITORY}/{name}"), version).await;
        pulled.map_err(|mut problem| {
            // The index is as new as it can be.
            for detail in &mut problem.details {
                *detail = detail.replace(". (try 'helm repo update')", "");
            }
            problem
        })
    }

    async fn pull_from_registry(&self, reference: &Url) -> Result<PathBuf, Problem> {
        let (mut command, source) = (self.helm.command(), self.helm.source);
        command.arg("pull").args(source.plain_http.then_some("--plain-http"));
        for (flag, _, path) in self.helm.tls_files()? {
            command.arg(flag).arg(path);
        }
        if let Some(password) = &source.repository.password {
            let username = source.repository.username.as_deref().unwrap_or_default();
            let login =
                json!({"auth": STANDARD.encode(format!("{username}:{}", password.expose()))});
            let (host, (hub, hub_login)) = (reference.authority(), DOCKER_HUB);
            let mut logins = json!({host: login});
            if hub.contains(&host) {
                logins[hub_login] = login;
            }
            let settings = self.helm.write("logins.json", json!({"auths": logins}).to_string())?;
            command.env("HELM_REGISTRY_CONFIG", settings);
        }
        self.pull(command, reference.as_str(), self.version).await
    }

    async fn pull(
        &self,
        mut command: Command,
        reference: &str,
        version: Option<&str>,
    ) -> Result<PathBuf, Problem> {
        let source = self.helm.source;
        let into = tempfile::tempdir_in(self.helm.path("")).map_err(unprepared)?.keep();
        command.args(version.map(|version| format!("--version={version}")));
        // Helm would take it for a version, which a reference's own tag contradicts.
        let has_tag = reference.rsplit('/').next().is_some_and(|it| it.contains([':', '@']));
        command.args((source.devel && !has_tag).then_some("--devel"));
        if source.verify {
            self.helm.add_keyring(command.arg("--verify"))?;
        }
        command.arg("--destination").arg(&into).args(["--", reference]);
        self.helm.run(command, &self.failure).await?;

        let saved = fs_err::read_dir(into).map_err(unprepared)?.flatten().map(|it| it.path());
        // The other file is its provenance, whose name is longer.
        saved.min().ok_or_else(|| Problem::new(&self.failure).detail("Helm has saved no file."))
    }
}
