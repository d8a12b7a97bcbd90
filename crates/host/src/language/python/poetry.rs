//! Dependencies through Poetry.

use std::path::Path;

use plumb_core::Problem;
use tokio::process::Command;

use super::{INSTALLING, venv::Venv};
use crate::{
    install::{Installer, cache_problem, tool},
    language::Executable,
    program::{Location, folder_of},
};

pub(super) async fn ready(
    named: Option<Venv>,
    location: &Location,
    installer: &Installer<'_>,
) -> Result<Executable, Problem> {
    let project = location.nearest("pyproject.toml").ok_or_else(|| {
        Problem::new(format!("there is no pyproject.toml in `{}` or above", location.dir.display()))
            .hint("run `poetry init` there, or set the runtime option `toolchain` to `pip`")
    })?;
    let dir = folder_of(&project);
    let poetry = Poetry { dir, named, installer };
    let present = async {
        match poetry.environment().await {
            Ok(venv) => venv.has_sdk().await,
            Err(_) => false,
        }
    };
    let manifests = [project.clone(), dir.join("poetry.lock")];
    installer.ensure(dir, &manifests, present, |_| poetry.install()).await?;
    Ok(poetry.environment().await?.activated())
}

struct Poetry<'a> {
    dir: &'a Path,
    named: Option<Venv>,
    installer: &'a Installer<'a>,
}

impl Poetry<'_> {
    fn command(&self, args: &[&str]) -> Result<Command, Problem> {
        let program = tool::find(&["poetry"], "install Poetry: https://python-poetry.org/docs")?;
        let mut command = tool::command(program, args, self.dir);
        // Left to itself, Poetry installs into whichever environment is active, or the system's.
        command.env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX");
        command.env("POETRY_VIRTUALENVS_CREATE", "true");
        command.envs(self.named.iter().map(|venv| ("VIRTUAL_ENV", venv.dir())));
        Ok(command)
    }

    async fn install(&self) -> Result<(), Problem> {
        let install = self.command(&["install", "--no-interaction", "--no-ansi"])?;
        if let Some(venv) = &self.named {
            venv.create(self.dir, self.installer.events).await?;
        }
        tool::run(INSTALLING, install, self.installer.events).await?;
        if self.named.is_none() {
            self.locate().await?;
        }
        Ok(())
    }

    /// Poetry takes a second to say where the environment is, so its last answer is kept.
    async fn environment(&self) -> Result<Venv, Problem> {
        let remembered = || {
            let path = fs_err::read_to_string(self.memo()).ok()?;
            Some(Venv::at(Path::new(&path))).filter(Venv::exists)
        };
        match self.named.clone().or_else(remembered) {
            Some(venv) => Ok(venv),
            None => self.locate().await,
        }
    }

    async fn locate(&self) -> Result<Venv, Problem> {
        let path = tool::ask(self.command(&["env", "info", "--path"])?).await.ok_or_else(|| {
            Problem::new("Poetry has no environment for the program")
                .hint(format!("run `poetry env info` in `{}` to see why", self.dir.display()))
        })?;
        fs_err::write(self.memo(), &path).map_err(cache_problem)?;
        Ok(Venv::at(Path::new(&path)))
    }

    fn memo(&self) -> std::path::PathBuf {
        self.installer.folder(self.dir).join("poetry-environment")
    }
}
