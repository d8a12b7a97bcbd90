//! Dependencies through uv.

use std::env;

use plumb_core::Problem;

use super::{INSTALLING, pip, venv::Venv};
use crate::{
    install::{Installer, Start, tool},
    language::Executable,
    program::{Location, folder_of},
};

const ENVIRONMENT: &str = "UV_PROJECT_ENVIRONMENT";

pub(super) async fn ready(
    named: Option<Venv>,
    location: &Location,
    installer: &Installer<'_>,
) -> Result<Executable, Problem> {
    let project = location.nearest("pyproject.toml");
    // In a workspace, the lock file and the environment are above the member's own manifest.
    let lock = location.nearest("uv.lock");
    let home =
        lock.as_ref().or(project.as_ref()).map_or(location.root.as_path(), |it| folder_of(it));
    let venv = named.unwrap_or_else(|| {
        let dir = env::var_os(ENVIRONMENT).filter(|it| !it.is_empty());
        Venv::at(&home.join(dir.unwrap_or_else(|| ".venv".into())))
    });
    let manifests = match (&project, pip::requirements(location)) {
        (Some(project), _) => vec![project.clone(), home.join("uv.lock")],
        (None, Some(requirements)) => pip::with_includes(&requirements),
        (None, None) if venv.has_sdk().await => return Ok(venv.activated()),
        (None, None) => return Err(pip::no_sdk(&venv.python())),
    };
    let manifest = &manifests[0];

    let install = async |start| {
        venv.check_writable()?;
        let program = tool::find(&["uv"], "install uv: https://docs.astral.sh/uv")?;
        let uv = |args| {
            let mut command = tool::command(&program, args, folder_of(manifest));
            command.env(ENVIRONMENT, venv.dir()).env("VIRTUAL_ENV", venv.dir());
            command
        };
        let mut install = if project.is_some() {
            uv(&["sync", "--inexact"])
        } else {
            if !venv.exists() {
                let mut create = uv(&["venv", "--allow-existing"]);
                create.arg(venv.dir());
                tool::run(INSTALLING, create, installer.events).await?;
            }
            let mut install = uv(&["pip", "install", "-r"]);
            install.arg(manifest).arg("--python").arg(venv.python());
            install
        };
        install.args((start == Start::Afresh).then_some("--reinstall"));
        tool::run(INSTALLING, install, installer.events).await
    };
    installer.ensure(venv.dir(), &manifests, venv.has_sdk(), install).await?;
    Ok(venv.activated())
}
