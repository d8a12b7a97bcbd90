//! Python: the SDK has no runner, so our launcher is one.

mod pip;
mod poetry;
mod uv;
mod venv;

use std::path::PathBuf;

use plumb_core::Problem;

use super::{Executable, Launcher, options::Options, source};
use crate::{
    install::{Installer, When, tool},
    program::Location,
};

const LAUNCHER: Launcher = Launcher {
    script: ("launcher.py", source!("python.py").1),
    tunings: &[
        source!("plumb_tuning/__init__.py"),
        source!("plumb_tuning/children.py"),
        source!("plumb_tuning/collector.py"),
        source!("plumb_tuning/outputs.py"),
        source!("plumb_tuning/probe.py"),
        source!("plumb_tuning/reflection.py"),
        source!("plumb_tuning/requests.py"),
        source!("plumb_tuning/values.py"),
    ],
    cache: None,
};

/// The activity of every toolchain's install.
const INSTALLING: &str = "installing Python dependencies";

#[derive(Clone, Debug)]
pub(crate) struct Python {
    toolchain: Option<Toolchain>,
    virtualenv: Option<PathBuf>,
    typechecker: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Toolchain {
    Pip,
    Poetry,
    Uv,
}

impl Toolchain {
    fn detect(location: &Location) -> Self {
        let locks = [("uv.lock", Self::Uv), ("poetry.lock", Self::Poetry)];
        let locked = locks.into_iter().find(|(file, _)| location.nearest(file).is_some());
        locked.map_or(Self::Pip, |(_, toolchain)| toolchain)
    }
}

impl Python {
    pub(crate) fn parse(options: &mut Options) -> Result<Self, Problem> {
        let toolchains = [
            ("auto", None),
            ("pip", Some(Toolchain::Pip)),
            ("poetry", Some(Toolchain::Poetry)),
            ("uv", Some(Toolchain::Uv)),
        ];
        Ok(Self {
            toolchain: options.choice("toolchain", &toolchains)?.flatten(),
            virtualenv: options.text("virtualenv")?.map(PathBuf::from),
            typechecker: options
                .choice("typechecker", &[("mypy", "mypy"), ("pyright", "pyright")])?,
        })
    }

    /// The interpreter, with the program's dependencies in place.
    pub(crate) async fn interpreter(
        &self,
        location: &Location,
        installer: &Installer<'_>,
    ) -> Result<Executable, Problem> {
        let named = self.virtualenv.as_ref().map(|dir| venv::Venv::at(&location.root.join(dir)));
        match (self.toolchain.unwrap_or_else(|| Toolchain::detect(location)), named) {
            (Toolchain::Pip, None) => pip::ambient_or_cached(location, installer).await,
            (Toolchain::Pip, Some(venv)) => pip::ready(&venv, location, installer).await,
            (Toolchain::Poetry, named) => poetry::ready(named, location, installer).await,
            (Toolchain::Uv, named) => uv::ready(named, location, installer).await,
        }
    }

    pub(crate) async fn ready(
        &self,
        location: &Location,
        installer: &Installer<'_>,
    ) -> Result<Executable, Problem> {
        if location.entry == "." && !location.dir.join("__main__.py").is_file() {
            return Err(Problem::new(format!(
                "there is no __main__.py in `{}`",
                location.dir.display()
            ))
            .hint("write the program in __main__.py, or name its file as `main` in Pulumi.yaml"));
        }
        let python = self.interpreter(location, installer).await?;
        if let (Some(checker), When::Needed) = (self.typechecker, installer.when) {
            let mut check = python.command(&[]);
            check.args(["-m", checker, "."]).current_dir(&location.dir);
            check.stdin(std::process::Stdio::null());
            tool::run("checking the program's types", check, installer.events).await?;
        }
        // Unbuffered, so that prints arrive when they are made.
        Ok(Executable { args: vec!["-u".to_owned()], launcher: Some(LAUNCHER), ..python })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::project;

    #[test]
    fn a_lock_file_in_or_above_the_program_picks_the_toolchain() {
        let cases = [
            ("app/requirements.txt", Toolchain::Pip),
            ("app/poetry.lock", Toolchain::Poetry),
            ("uv.lock", Toolchain::Uv),
        ];
        for (file, toolchain) in cases {
            let (_root, location) = project(&[("app/__main__.py", ""), (file, "")], "app");
            assert_eq!(Toolchain::detect(&location), toolchain);
        }
    }
}
