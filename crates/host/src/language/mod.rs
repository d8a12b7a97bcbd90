//! What differs between languages: options, installing, and the command that starts a program.

pub(crate) mod dotnet;
pub(crate) mod go;
pub(crate) mod java;
pub(crate) mod node;
pub(crate) mod options;
pub(crate) mod python;
#[cfg(test)]
mod testing;

use std::{env, ffi::OsString, path::PathBuf};

use plumb_core::Problem;
use tempfile::TempDir;
use tokio::process::Command;

use crate::{install::tool, program::Location};

/// How to start a program that is ready.
#[derive(Debug, Default)]
pub(crate) struct Executable {
    path: PathBuf,
    args: Vec<String>,
    /// Variables to set or, with `None`, to unset.
    env: Vec<(&'static str, Option<OsString>)>,
    /// A folder to put first in `PATH`.
    bin: Option<PathBuf>,
    /// The script that is to be the last argument, unless the program starts by itself.
    pub(crate) launcher: Option<Launcher>,
    /// Its SDK cannot dial a Unix socket.
    pub(crate) needs_loopback: bool,
    /// Holds `path`, if that is ours alone.
    _home: Option<TempDir>,
}

/// A script of ours that runs the program in its own process, and reports how it ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launcher {
    pub(crate) file_name: &'static str,
    pub(crate) source: &'static str,
}

impl Executable {
    /// A program of the Java or .NET SDK.
    fn over_loopback(path: PathBuf, args: Vec<String>, location: &Location) -> Self {
        // The .NET SDK refuses to start without the first, though it has no use for it.
        let env = vec![
            ("PULUMI_QUERY_MODE", Some("false".into())),
            ("PULUMI_PWD", Some(location.dir.clone().into())),
        ];
        Self { path, args, env, needs_loopback: true, ..Self::default() }
    }

    /// The command, with `extra` added to the inherited environment.
    pub(crate) fn command(&self, extra: &[(OsString, OsString)]) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.args).envs(extra.iter().cloned());
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(bin) = &self.bin {
            let given = extra.iter().rfind(|(name, _)| name == "PATH").map(|(_, it)| it.clone());
            let mut path = bin.clone().into_os_string();
            if let Some(rest) = given.or_else(|| env::var_os("PATH")) {
                path.extend([":".into(), rest]);
            }
            command.env("PATH", path);
        }
        command
    }
}

/// What the option `binary` names.
fn prebuilt(name: &str, location: &Location) -> Result<PathBuf, Problem> {
    in_project_or_on_path(name, location).ok_or_else(|| {
        Problem::new(format!("cannot find the binary `{name}` in the project or on PATH"))
            .hint("build it, or remove the runtime option `binary` to have plumb build the program")
    })
}

/// What the option `use-executor` names.
fn executor(name: &str, location: &Location) -> Result<PathBuf, Problem> {
    in_project_or_on_path(name, location).ok_or_else(|| {
        options::invalid(format!("cannot find the executor `{name}` in the project or on PATH"))
    })
}

fn in_project_or_on_path(name: &str, location: &Location) -> Option<PathBuf> {
    let local = [&location.dir, &location.root].map(|dir| dir.join(name));
    local.into_iter().find(|path| path.is_file()).or_else(|| tool::find(&[name], "").ok())
}
