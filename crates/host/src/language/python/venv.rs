//! Interpreters and virtual environments.

use std::{
    env,
    path::{Path, PathBuf},
};

use plumb_core::{Events, Problem};

use super::INSTALLING;
use crate::{install::tool, language::Executable, program::folder_of};

/// The interpreter that the user's shell would run.
pub(super) fn ambient() -> Result<PathBuf, Problem> {
    let Some(chosen) = env::var_os("PULUMI_PYTHON_CMD").filter(|it| !it.is_empty()) else {
        let fix = "install Python 3, or set `PULUMI_PYTHON_CMD` to an interpreter";
        return tool::find(&["python3", "python"], fix);
    };
    let chosen = chosen.to_string_lossy();
    tool::on_path(&chosen).ok_or_else(|| {
        Problem::new(format!("cannot find the interpreter `{chosen}`"))
            .hint("set `PULUMI_PYTHON_CMD` to an interpreter that exists, or unset it")
    })
}

/// Whether `package` is in the usual place for `python`. It starts no process.
pub(super) fn shows_package(python: &Path, package: &str) -> bool {
    let versions = fs_err::read_dir(folder_of(folder_of(python)).join("lib"));
    let mut sites =
        versions.into_iter().flatten().flatten().map(|it| it.path().join("site-packages"));
    python.is_file() && sites.any(|site| site.join(package).join("__init__.py").is_file())
}

/// Whether `python` can import the SDK. It is asked only when its files do not show that.
pub(super) async fn has_sdk(python: &Path, dir: &Path) -> bool {
    // A folder that happens to be called `pulumi` is found too, but has no origin.
    const PROBE: &str = "import importlib.util as u; assert u.find_spec('pulumi').origin";
    shows_package(python, "pulumi")
        || tool::ask(tool::command(python, &["-c", PROBE], dir)).await.is_some()
}

/// The folder of a virtual environment, which may not exist yet.
#[derive(Clone, Debug)]
pub(super) struct Venv(PathBuf);

impl Venv {
    pub(super) fn at(dir: &Path) -> Self {
        Self(dir.components().collect())
    }

    pub(super) fn dir(&self) -> &Path {
        &self.0
    }

    pub(super) fn python(&self) -> PathBuf {
        self.0.join("bin/python")
    }

    pub(super) fn exists(&self) -> bool {
        self.python().is_file()
    }

    pub(super) async fn has_sdk(&self) -> bool {
        self.exists() && has_sdk(&self.python(), &self.0).await
    }

    /// Refuses a folder that holds anything but a working virtual environment, or the start of one.
    pub(super) fn check_writable(&self) -> Result<(), Problem> {
        let dir = self.0.display();
        if self.python().is_symlink() && !self.exists() {
            return Err(Problem::new(format!(
                "the interpreter that `{dir}` was made from is gone"
            ))
            .hint("delete that virtual environment, and plumb makes a new one"));
        }
        let entries = fs_err::read_dir(&self.0).into_iter().flatten().flatten();
        let holds_files =
            entries.into_iter().any(|it| it.path().is_file() && it.file_name() != ".gitignore");
        if (self.exists() || holds_files) && !self.0.join("pyvenv.cfg").is_file() {
            return Err(Problem::new(format!("cannot install into `{dir}`"))
                .detail("It is not a virtual environment, and plumb installs nowhere else.")
                .hint("set the runtime option `virtualenv` to a new folder, such as `venv`"));
        }
        Ok(())
    }

    /// Makes the environment if it is not there, with the interpreter that is current in `dir`.
    pub(super) async fn create(&self, dir: &Path, events: &Events) -> Result<(), Problem> {
        self.check_writable()?;
        if self.exists() {
            return Ok(());
        }
        let mut create = tool::command(ambient()?, &["-m", "venv"], dir);
        create.arg(&self.0);
        tool::run(INSTALLING, create, events).await
    }

    /// Its interpreter, as it runs once the environment is activated.
    pub(super) fn activated(&self) -> Executable {
        Executable {
            path: self.python(),
            env: vec![("VIRTUAL_ENV", Some(self.0.clone().into())), ("PYTHONHOME", None)],
            bin: Some(self.0.join("bin")),
            ..Executable::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::project;

    #[test]
    fn only_a_virtual_environment_or_a_new_folder_is_installed_into() {
        let cases: [(&[_], _); 5] = [
            (&[], true),
            (&[("env/pyvenv.cfg", "")], true),
            (&[("env/pyvenv.cfg", ""), ("env/bin/python", "")], true),
            (&[("env/bin/python", "")], false),
            (&[("env/__main__.py", "")], false),
        ];
        for (files, writable) in cases {
            let (root, _) = project(files, ".");
            let verdict = Venv::at(&root.path().join("env")).check_writable();
            assert_eq!(verdict.is_ok(), writable, "{files:?}");
        }
    }

    #[tokio::test]
    async fn the_sdk_is_seen_without_running_the_interpreter() {
        let sdk = ("lib/python3.12/site-packages/pulumi/__init__.py", "");
        let (root, _) = project(&[("bin/python", "not a program"), sdk], ".");
        assert!(Venv::at(root.path()).has_sdk().await);
    }
}
