//! What differs between languages: options, installing, and the command that starts a program.

pub(crate) mod dotnet;
pub(crate) mod go;
pub(crate) mod java;
pub(crate) mod node;
pub(crate) mod options;
pub(crate) mod python;
#[cfg(test)]
mod testing;

use std::{
    env,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use plumb_core::Problem;
use tempfile::TempDir;
use tokio::process::Command;

use crate::{
    install::tool,
    program::{Location, folder_of},
};

/// How to start a program that is ready.
#[derive(Debug, Default)]
pub(crate) struct Executable {
    pub(crate) path: PathBuf,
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
#[derive(Clone, Debug)]
pub(crate) struct Launcher {
    script: Source,
    /// What the script loads to lower the SDK's CPU time.
    tunings: &'static [Source],
    /// The file in which they keep compiled code from run to run.
    pub(crate) cache: Option<PathBuf>,
}

/// The relative path that a file is written to, and its text.
type Source = (&'static str, &'static str);

/// A file under `launchers/`.
macro_rules! source {
    ($path:literal) => {
        ($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/launchers/", $path)))
    };
}
use source;

impl Launcher {
    /// Writes its files into `folder`, and returns the script.
    pub(crate) fn write(&self, folder: &Path) -> io::Result<PathBuf> {
        for (path, text) in self.tunings {
            let file = folder.join(path);
            fs_err::create_dir_all(folder_of(&file))?;
            fs_err::write(file, text)?;
        }
        let (name, text) = self.script;
        let script = folder.join(name);
        fs_err::write(&script, text)?;
        Ok(script)
    }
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
    local.into_iter().find(|path| path.is_file()).or_else(|| tool::on_path(name))
}
