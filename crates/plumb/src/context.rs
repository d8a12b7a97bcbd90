//! What every command starts from.

use std::path::Path;

use plumb_core::Problem;

use crate::{commands::Globals, display::Ui, project::Project, prompt::Prompt, signals::Signals};

pub(crate) struct Context {
    pub(crate) ui: Ui,
    pub(crate) signals: Signals,
    pub(crate) globals: Globals,
}

impl Context {
    /// The project in or above the working folder, or the one that `--cwd` names.
    pub(crate) fn project(&self) -> Result<Project, Problem> {
        let start = self.globals.cwd.as_deref().unwrap_or(Path::new("."));
        // Joining a dot makes a path that names a file fail.
        let start = std::fs::canonicalize(start.join(".")).map_err(|error| {
            Problem::caused(format!("cannot enter the folder {}", start.display()), &error)
        })?;
        Project::find(&start)
    }

    /// `None` if there is nobody to ask.
    pub(crate) fn prompt(&self) -> Option<Prompt<'_>> {
        Prompt::new(&self.ui, &self.signals).filter(|_| !self.globals.non_interactive)
    }
}
