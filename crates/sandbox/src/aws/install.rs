//! Finds moto, or installs the pinned one into a virtual environment in plumb's cache.

use std::{
    io,
    path::{Path, PathBuf},
};

use plumb_core::{Events, Problem};
use plumb_tools::{FileLock, process};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::layout::{self, if_present};

/// The path of a `moto_server` of the user's own.
const SETTING: &str = "PLUMB_MOTO";
const OWN_COPY: &str =
    "or install `moto[server]` yourself, and set PLUMB_MOTO to its `moto_server`";

const VERSION: &str = "5.2.7";
const REQUIREMENTS: &str = include_str!("requirements.txt");

/// The system's `python3` may be too old while a newer one is beside it.
const PYTHONS: [&str; 5] = ["python3", "python3.14", "python3.13", "python3.12", "python3.11"];
const IS_SUITABLE: &str = "import sys, venv, ensurepip; sys.exit(sys.version_info < (3, 11))";

/// How moto's server is run.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Program {
    pub(super) path: PathBuf,
    pub(super) arguments: Vec<String>,
}

pub(super) async fn find(cache: &Path, events: &Events) -> Result<Program, Problem> {
    if let Some(own) = std::env::var_os(SETTING).filter(|it| !it.is_empty()) {
        let path =
            std::path::absolute(&own).ok().filter(|path| path.is_file()).ok_or_else(|| {
                Problem::new(format!("{SETTING} names `{}`, which is no program", own.display()))
                    .hint("set it to the path of `moto_server`, or unset it")
            })?;
        return Ok(Program { path, arguments: Vec::new() });
    }
    let pins = format!("{:.8}", plumb_core::digest(REQUIREMENTS));
    let environment = Environment(cache.join(format!("moto-{VERSION}-{pins}")));
    if !environment.is_whole() {
        let _activity = events.activity(format!("installing moto {VERSION}, an emulator of AWS"));
        fs_err::create_dir_all(cache).map_err(on_disk)?;
        let lock = environment.0.with_added_extension("lock");
        let _turn = FileLock::acquire(&lock).await.map_err(on_disk)?;
        if !environment.is_whole() {
            environment.install().await?;
        }
    }
    let arguments = ["-m", "moto.server"].map(Into::into).into();
    Ok(Program { path: environment.python(), arguments })
}

/// It is made in place, since a virtual environment cannot be moved, and marked when it is whole.
struct Environment(PathBuf);

impl Environment {
    fn python(&self) -> PathBuf {
        self.0.join("bin/python")
    }

    fn mark(&self) -> PathBuf {
        self.0.join("installed")
    }

    /// Its `python` is a link, which an upgrade of the system may have broken.
    fn is_whole(&self) -> bool {
        self.mark().exists() && self.python().exists()
    }

    async fn install(&self) -> Result<(), Problem> {
        let mut create = Command::new(python().await?);
        if_present(fs_err::remove_dir_all(&self.0)).map_err(on_disk)?;
        create.args(["-I", "-m", "venv"]).arg(&self.0);
        run(create, "set PLUMB_CACHE to a writable folder with room").await?;

        let requirements = self.0.join("requirements.txt");
        layout::write(&requirements, REQUIREMENTS).map_err(on_disk)?;
        let mut install = Command::new(self.python());
        // Most of moto is never imported, and compiling it would take longer than the download.
        install.args(["-I", "-m", "pip", "install", "--quiet", "--no-input", "--no-compile"]);
        install.args(["--disable-pip-version-check", "--requirement"]).arg(requirements);
        run(install, "try again with a network, or set PIP_INDEX_URL to a mirror of PyPI").await?;
        layout::write(&self.mark(), "").map_err(on_disk)
    }
}

async fn python() -> Result<&'static str, Problem> {
    for name in PYTHONS {
        let mut probe = Command::new(name);
        probe.args(["-I", "-c", IS_SUITABLE]);
        if process::output(probe, b"").await.is_ok_and(|it| it.status.success()) {
            return Ok(name);
        }
    }
    Err(cannot_install()
        .detail(
            "PATH has no `python3` of version 3.11 or newer that can make a virtual environment.",
        )
        .hint("install one, with its `venv` module")
        .hint(OWN_COPY))
}

async fn run(command: Command, remedy: &str) -> Result<(), Problem> {
    let said = match process::output(command, b"").await {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
        Err(error) => error.to_string(),
    };
    let lines: Vec<_> = said.lines().collect();
    let end = lines[lines.len().saturating_sub(4)..].join("\n");
    Err(cannot_install().detail(end).hint(remedy).hint(OWN_COPY))
}

fn cannot_install() -> Problem {
    Problem::new(format!("cannot install moto {VERSION}, which stands in for AWS in the sandbox"))
}

fn on_disk(error: io::Error) -> Problem {
    cannot_install()
        .detail(error.to_string())
        .hint("set PLUMB_CACHE to a writable folder with room")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_requirement_is_pinned_and_moto_to_the_version_that_is_named() {
        let mut pins = REQUIREMENTS.lines().filter(|line| !line.starts_with('#'));
        assert!(pins.clone().all(|line| line.contains("==")));
        assert!(pins.any(|line| line == format!("moto=={VERSION}")));
    }
}
