//! What differs between languages: options, installing, and the command that starts a program.

pub(crate) mod go;
pub(crate) mod node;
pub(crate) mod options;
pub(crate) mod python;

use std::{env, ffi::OsString, path::PathBuf};

use tempfile::TempDir;
use tokio::process::Command;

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
