//! Fetches one commit with the user's `git`, so that their keys and credential helpers work.

use std::{ffi::OsStr, io, path::Path};

use plumb_core::Problem;
use plumb_tools::process;
use tokio::process::Command;

use super::remote::{Reading, Remote};

/// Answers from the environment, which keeps a password out of every process's arguments.
const HELPER: &str =
    r#"!f() { printf 'username=%s\npassword=%s\n' "$PLUMB_GIT_USER" "$PLUMB_GIT_PASSWORD"; }; f"#;

/// A program under which git asks no questions, and ignores the repository of a hook that runs plumb.
pub(super) fn unattended(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for name in
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"]
    {
        command.env_remove(name);
    }
    if std::env::var_os("SSH_ASKPASS").is_none() {
        command.env("SSH_ASKPASS", "false");
    }
    command.env("GIT_TERMINAL_PROMPT", "0").env("SSH_ASKPASS_REQUIRE", "force").env("LC_ALL", "C");
    command
}

pub(super) fn is_hex(text: &str) -> bool {
    text.bytes().all(|it| it.is_ascii_hexdigit())
}

/// Fills the empty `folder` with the files at `reference`, and returns their commit.
pub(super) async fn fetch(
    remote: &Remote,
    reading: &Reading,
    reference: &str,
    folder: &Path,
) -> Result<String, Problem> {
    let git = Git { remote, folder };
    git.run(&["init", "--quiet", "--template="]).await?;
    git.run(&["remote", "add", "--", "origin", &reading.repository]).await?;
    let mut fetched = "FETCH_HEAD";
    match git.run(&["fetch", "--quiet", "--no-tags", "--depth=1", "--", "origin", reference]).await
    {
        // Not every server gives a commit by its id, and none by a part of it.
        Err(_) if is_hex(reference) => {
            fetched = reference;
            git.run(&["fetch", "--quiet", "--tags", "origin"]).await?
        }
        Err(problem) if problem.to_string().contains("shallow") => {
            git.run(&["fetch", "--quiet", "--no-tags", "--", "origin", reference]).await?
        }
        other => other?,
    };
    let commit = git.run(&["rev-parse", "--verify", &format!("{fetched}^{{commit}}")]).await;
    let commit = commit.map_err(|_| {
        Problem::new(format!("cannot fetch `{remote}`"))
            .detail(format!("It has no commit {reference}."))
    })?;
    git.run(&["checkout", "--quiet", "--detach", &commit]).await?;
    if remote.submodules && folder.join(".gitmodules").exists() {
        git.run(&["submodule", "update", "--quiet", "--init", "--recursive"]).await?;
    }
    Ok(commit)
}

struct Git<'a> {
    remote: &'a Remote,
    folder: &'a Path,
}

impl Git<'_> {
    /// Returns what it has printed.
    async fn run(&self, arguments: &[&str]) -> Result<String, Problem> {
        let (mut command, remote) = (unattended("git"), self.remote);
        command.current_dir(self.folder);
        command.args([
            "-c",
            "core.autocrlf=false",
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "gc.auto=0",
        ]);
        if let Some([user, password]) = remote.login.as_ref().map(|it| it.expose()) {
            let setting = format!("credential.{}.helper=", remote.server.trim_end_matches('/'));
            command.args(["-c", &setting, "-c", &format!("{setting}{HELPER}")]);
            command.env("PLUMB_GIT_USER", user).env("PLUMB_GIT_PASSWORD", password);
        }
        command.args(arguments);
        let output = process::output(command, &[]);
        let output = match remote.timeout {
            Some(limit) => {
                tokio::time::timeout(limit, output).await.unwrap_or_else(|it| Err(it.into()))
            }
            None => output.await,
        };
        let failed = format!("cannot fetch `{remote}`");
        match output {
            Ok(it) if it.status.success() => Ok(String::from_utf8_lossy(&it.stdout).trim().into()),
            Ok(it) => Err(Problem::new(failed).detail(String::from_utf8_lossy(&it.stderr).trim())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(Problem::new(failed).hint("install git, and put it on PATH"))
            }
            Err(error) => Err(Problem::caused(failed, &error)),
        }
    }
}
