//! A program on disk, and making it ready to run.

use std::path::{Path, PathBuf};

use plumb_core::{Events, Problem};

use crate::{
    Prepared, Runtime,
    install::{Installer, When},
    prepared::Runner,
    runtime::Interpreter,
};

/// A project's program.
#[derive(Clone, Debug)]
pub struct Program {
    location: Location,
    runtime: Runtime,
}

/// Where a program is. The paths are absolute.
#[derive(Clone, Debug)]
pub(crate) struct Location {
    /// The folder of `Pulumi.yaml`.
    pub(crate) root: PathBuf,
    /// The folder that the program runs in.
    pub(crate) dir: PathBuf,
    /// A file in `dir`, or `.` for the language's usual entry point.
    pub(crate) entry: String,
}

impl Program {
    /// The program of the project in `root`. `main` is the file or folder that `Pulumi.yaml` names.
    pub fn new(root: PathBuf, main: Option<&str>, runtime: Runtime) -> Result<Self, Problem> {
        Ok(Self { location: Location::new(&root, main)?, runtime })
    }

    /// Installs the program's dependencies, whether or not they seem to be in place.
    pub async fn install(&self, cache: &Path, events: &Events) -> Result<(), Problem> {
        self.ready(cache, events, When::Always).await.map(drop)
    }

    /// Installs what is missing or out of date, and compiles what must be compiled.
    ///
    /// Dropping the future ends any installer, and the next call starts it again.
    pub async fn prepare(&self, cache: &Path, events: &Events) -> Result<Prepared, Problem> {
        self.ready(cache, events, When::Needed).await.map(Prepared)
    }

    /// Its interpreter, if it has one. Only its dependencies need be sound, and not its code.
    pub(crate) async fn interpreter(
        &self,
        cache: &Path,
        events: &Events,
    ) -> Result<Option<Interpreter>, Problem> {
        let installer = Installer::new(cache, events, When::Needed)?;
        self.runtime.interpreter(&self.location, &installer).await
    }

    /// The folder that it runs in.
    pub(crate) fn folder(&self) -> &Path {
        &self.location.dir
    }

    async fn ready(&self, cache: &Path, events: &Events, when: When) -> Result<Runner, Problem> {
        self.runtime.ready(&self.location, &Installer::new(cache, events, when)?).await
    }
}

impl Location {
    pub(crate) fn new(root: &Path, main: Option<&str>) -> Result<Self, Problem> {
        let root = fs_err::canonicalize(root)
            .map_err(|error| Problem::caused("cannot open the project's folder", &error))?;
        let main = main.unwrap_or(".");
        let path = root.join(main);
        let missing = |error| {
            Problem::caused(format!("cannot find the program `{main}`"), &error)
                .hint("set `main` in Pulumi.yaml to a file or folder, relative to Pulumi.yaml")
        };
        let is_file = !fs_err::metadata(&path).map_err(missing)?.is_dir();
        let (dir, entry) = match path.parent().zip(path.file_name()) {
            Some((dir, file)) if is_file => (dir, file.to_string_lossy()),
            _ => (path.as_path(), ".".into()),
        };
        Ok(Self { dir: fs_err::canonicalize(dir).map_err(missing)?, entry: entry.into(), root })
    }

    /// The nearest file of this name, in the program's folder or above.
    pub(crate) fn nearest(&self, name: &str) -> Option<PathBuf> {
        self.dir.ancestors().map(|dir| dir.join(name)).find(|path| path.is_file())
    }
}

/// The folder that holds `file`.
pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// A project with these files, and its location.
#[cfg(test)]
pub(crate) fn project(files: &[(&str, &str)], main: &str) -> (tempfile::TempDir, Location) {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs_err::create_dir_all(folder_of(&path)).unwrap();
        fs_err::write(path, text).unwrap();
    }
    let location = Location::new(root.path(), Some(main)).unwrap();
    (root, location)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_runs_in_the_folder_that_main_names_or_that_holds_it() {
        for (main, dir, entry) in
            [(".", "", "."), ("src/", "src", "."), ("src/a.py", "src", "a.py")]
        {
            let (_root, location) = project(&[("src/a.py", "")], main);
            assert_eq!((location.dir, location.entry.as_str()), (location.root.join(dir), entry));
        }
    }

    #[test]
    fn a_missing_main_is_named() {
        let (root, _) = project(&[], ".");
        let problem = Location::new(root.path(), Some("app.py")).unwrap_err();
        assert_eq!(problem.message, "cannot find the program `app.py`");
    }
}
