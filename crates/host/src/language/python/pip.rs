//! Dependencies from requirements.txt.

use std::path::{Path, PathBuf};

use plumb_core::{Problem, event::Severity};

use super::{
    INSTALLING,
    venv::{self, Venv},
};
use crate::{
    install::{Installer, Start, When, tool},
    language::Executable,
    program::{Location, folder_of},
};

/// For a project that names no environment: the ambient interpreter, which is never modified, if
/// it has the SDK, and else an environment in the cache.
pub(super) async fn ambient_or_cached(
    location: &Location,
    installer: &Installer<'_>,
) -> Result<Executable, Problem> {
    let python = venv::ambient()?;
    let key = location.dir.join(python.strip_prefix("/").unwrap_or(&python));
    let cached = Venv::at(&installer.folder(&key).join("venv"));
    // That there is one in the cache saves asking the interpreter again.
    let use_ambient = if cached.exists() && requirements(location).is_some() {
        venv::shows_package(&python, "pulumi")
    } else {
        venv::has_sdk(&python, &location.dir).await
    };
    if !use_ambient {
        requirements(location).ok_or_else(|| no_sdk(&python))?;
        return ready(&cached, location, installer).await;
    }
    if installer.when == When::Always {
        let message = format!(
            "nothing was installed: the program runs with `{}`, which plumb does not modify; \
             set the runtime option `virtualenv` to give it an environment of its own",
            python.display()
        );
        installer.events.say(Severity::Warning, message);
    }
    Ok(Executable { path: python, ..Executable::default() })
}

pub(super) async fn ready(
    venv: &Venv,
    location: &Location,
    installer: &Installer<'_>,
) -> Result<Executable, Problem> {
    let Some(file) = requirements(location) else {
        return venv
            .has_sdk()
            .await
            .then(|| venv.activated())
            .ok_or_else(|| no_sdk(&venv.python()));
    };
    let install = async |start| {
        venv.create(&location.dir, installer.events).await?;
        let python = |args| {
            let mut command = tool::command(venv.python(), args, folder_of(&file));
            command.env_remove("PYTHONHOME").env("PIP_DISABLE_PIP_VERSION_CHECK", "1");
            command
        };
        if !venv::shows_package(&venv.python(), "pip") {
            tool::run(INSTALLING, python(&["-m", "ensurepip"]), installer.events).await?;
        }
        let mut pip = python(&["-m", "pip", "install", "--no-input", "-r"]);
        pip.arg(&file).args((start == Start::Afresh).then_some("--ignore-installed"));
        // A program uses little of its SDKs, so compiling on import is less work, if it is kept.
        if std::env::var_os("PYTHONDONTWRITEBYTECODE").is_none() {
            pip.arg("--no-compile");
        }
        tool::run(INSTALLING, pip, installer.events).await
    };
    installer.ensure(venv.dir(), &with_includes(&file), venv.has_sdk(), install).await?;
    Ok(venv.activated())
}

pub(super) fn no_sdk(python: &Path) -> Problem {
    Problem::new(format!("the Pulumi SDK is not installed for `{}`", python.display()))
        .hint("list `pulumi` and `pulumi-kubernetes` in a requirements.txt beside the program")
}

/// The requirements.txt beside the program, or else beside `Pulumi.yaml`.
pub(super) fn requirements(location: &Location) -> Option<PathBuf> {
    let candidates = [&location.dir, &location.root].map(|dir| dir.join("requirements.txt"));
    candidates.into_iter().find(|path| path.is_file())
}

/// `file`, and the files of requirements and constraints that it brings in.
pub(super) fn with_includes(file: &Path) -> Vec<PathBuf> {
    let mut files = vec![file.to_owned()];
    let mut next = 0;
    while let Some(file) = files.get(next).cloned() {
        next += 1;
        for name in fs_err::read_to_string(&file).unwrap_or_default().lines().filter_map(included) {
            let path = fs_err::canonicalize(folder_of(&file).join(name));
            files.extend(path.ok().filter(|path| !files.contains(path)));
        }
    }
    files
}

fn included(line: &str) -> Option<&str> {
    let flags = ["--requirement", "--constraint", "-r", "-c"];
    let rest = flags.iter().find_map(|flag| line.trim_start().strip_prefix(flag))?;
    rest.trim_start_matches('=').split_whitespace().next()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::project;

    #[test]
    fn included_files_are_followed_once_each() {
        let files = [
            ("requirements.txt", "pulumi\n-r more/base.txt  # shared\n"),
            ("more/base.txt", "--constraint=pins.txt\n-r ../requirements.txt\n"),
            ("more/pins.txt", ""),
        ];
        let (_root, location) = project(&files, ".");
        let found = with_includes(&requirements(&location).unwrap());
        assert_eq!(found, files.map(|(name, _)| location.root.join(name)));
    }
}
