//! A helm whose credentials are in files that only this user can read, and never in its arguments.

use std::{
    path::{Path, PathBuf},
    process::Output,
};

use plumb_core::{Problem, Secret};
use plumb_tools::Scratch;
use regex_lite::Regex;
use tokio::process::Command;

use crate::{
    Helm, Source,
    program::{self, Program, unprepared},
};

/// The user of a URL, and its query.
const URL_SECRETS: &str = r#"(://)(?:[^/\s"]*@)?([^?\s"]*)(?:\?[^\s"]*)?"#;

pub(super) struct Private<'a> {
    program: &'a Program,
    root: &'a Path,
    pub(super) source: &'a Source,
    folder: Scratch,
}

impl<'a> Private<'a> {
    pub(super) async fn new(helm: &'a Helm, source: &'a Source) -> Result<Self, Problem> {
        let (program, folder) = (helm.program().await?, Scratch::new());
        Ok(Self { program, root: &helm.root, source, folder: folder.map_err(unprepared)? })
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<PathBuf, Problem> {
        fs_err::write(self.path(name), bytes).map_err(unprepared)?;
        Ok(self.path(name))
    }

    /// With the user's settings, or those that the program names.
    pub(super) fn command(&self) -> Command {
        let (mut command, folders) = (self.program.command(), &self.source.folders);
        command.current_dir(self.root).env("HELM_CONTENT_CACHE", self.path("content"));
        for (name, path) in [
            ("HELM_PLUGINS", &folders.plugins),
            ("HELM_REGISTRY_CONFIG", &folders.registry_config),
            ("HELM_REPOSITORY_CONFIG", &folders.repository_config),
            ("HELM_REPOSITORY_CACHE", &folders.repository_cache),
        ] {
            command.envs(path.as_ref().map(|path| (name, path)));
        }
        command
    }

    /// Where a command would look for one of helm's settings.
    pub(super) async fn setting(&self, name: &str) -> Result<PathBuf, Problem> {
        let mut command = self.command();
        command.args(["env", name]);
        let output = self.run(command, "cannot read helm's settings").await?;
        Ok(self.root.join(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n')))
    }

    /// The files for TLS that the program gives, by helm's flag and by the key in its settings.
    pub(super) fn tls_files(&self) -> Result<Vec<(&'static str, &'static str, PathBuf)>, Problem> {
        let repository = &self.source.repository;
        let given = [
            ("--ca-file", "caFile", repository.authorities.as_ref()),
            ("--cert-file", "certFile", repository.certificate.as_ref()),
            ("--key-file", "keyFile", repository.key.as_ref().map(Secret::expose)),
        ];
        let given = given.into_iter().filter_map(|(flag, key, pem)| Some((flag, key, pem?)));
        given.map(|(flag, key, pem)| Ok((flag, key, self.write(key, pem)?))).collect()
    }

    pub(super) fn add_keyring(&self, command: &mut Command) -> Result<(), Problem> {
        if let Some(keyring) = &self.source.keyring {
            command.arg("--keyring").arg(self.write("keyring", keyring)?);
        }
        Ok(())
    }

    /// Runs a command that must succeed. If it does not, `failure` is the message.
    pub(super) async fn run(&self, command: Command, failure: &str) -> Result<Output, Problem> {
        let output = program::run(command, &[]).await?;
        match output.status.success() {
            true => Ok(output),
            false => Err(self.problem(failure, &program::complaint(&output))),
        }
    }

    /// With helm's own words, as far as they can be shown.
    pub(super) fn problem(&self, failure: &str, complaint: &str) -> Problem {
        let mut text = without_secrets(complaint);
        if let Some(password) = &self.source.repository.password {
            text = text.replace(password.expose(), Secret::<()>::MASK);
        }
        let problem = Problem::new(failure).detail(text.trim());
        let says = |words: &[&str]| words.iter().any(|it| text.to_lowercase().contains(it));
        if says(&["unauthorized", "forbidden", "credential not found"]) {
            problem.hint("check `username` and `password`, or helm's own login")
        } else if says(&["unknown authority"]) {
            problem.hint("give the server's authority as `caFile`")
        } else if says(&["http response to https client"]) {
            problem.hint("for a registry without TLS, set `plainHttp`")
        } else if says(&["not found", "no chart version"]) {
            problem.hint("check the chart's name, its `version` and the repository's address")
        } else {
            problem
        }
    }
}

fn without_secrets(text: &str) -> String {
    Regex::new(URL_SECRETS).map(|urls| urls.replace_all(text, "$1$2").into()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_their_users_and_queries() {
        let text = r#"Get "https://me:p@w@h/a?sig=1&b=2": oci://h/web@sha256:0a (http://t@h) why?"#;
        let expected = r#"Get "https://h/a": oci://h/web@sha256:0a (http://h) why?"#;
        assert_eq!(without_secrets(text), expected);
    }
}
