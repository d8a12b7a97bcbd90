//! What every command starts from.

use std::path::{Path, PathBuf};

use plumb_core::Problem;
use tokio_util::task::TaskTracker;

use crate::{display::Ui, globals::Globals, project::Project, prompt::Prompt, signals::Signals};

#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) ui: Ui,
    pub(crate) signals: Signals,
    pub(crate) globals: Globals,
    /// The leases that are being given up, which the process must wait for.
    pub(crate) releases: TaskTracker,
}

impl Context {
    /// The project in or above the working folder, or the one that `--cwd` names.
    pub(crate) fn project(&self) -> Result<Project, Problem> {
        let start = self.globals.cwd.as_deref().unwrap_or(Path::new("."));
        // Joining a dot makes a path that names a file fail.
        let start = std::fs::canonicalize(start.join(".")).map_err(|error| {
            Problem::caused(format!("cannot enter the folder {}", start.display()), &error)
        })?;
        let mut project = Project::find(&start)?;
        project.config_file = self.globals.config_file.as_ref().map(|file| start.join(file));
        Ok(project)
    }

    /// A path from the command line, which starts at the folder that `--cwd` names.
    pub(crate) fn path(&self, path: &Path) -> PathBuf {
        let path = self.globals.cwd.as_ref().map_or(path.to_owned(), |folder| folder.join(path));
        std::path::absolute(&path).unwrap_or(path)
    }

    /// `None` if there is nobody to ask.
    pub(crate) fn prompt(&self) -> Option<Prompt<'_>> {
        Prompt::new(&self.ui, &self.signals).filter(|_| !self.globals.non_interactive)
    }
}
