//! The stack that commands mean when they name none, remembered for each project folder.

use std::path::{Component, PathBuf};

use plumb_core::{Problem, StackName};

use super::Stacks;
use crate::{
    home::Home,
    project::{self, Project},
};

/// A file that holds one stack's name.
pub(super) struct Selection(PathBuf);

impl Selection {
    /// The sandbox has its own, so that choosing a rehearsal never redirects a real run.
    pub(super) fn new(home: &Home, project: &Project, sandbox: bool) -> Self {
        let below = project.root.components().filter(|part| matches!(part, Component::Normal(_)));
        let file = format!("{}.{}", project.name, if sandbox { "sandbox" } else { "stack" });
        Self(home.selections().join(below.collect::<PathBuf>()).join(file))
    }

    pub(super) fn get(&self) -> Result<Option<StackName>, Problem> {
        let unreadable = |error: &dyn std::error::Error| {
            Problem::caused(
                format!("cannot read the selected stack from {}", self.0.display()),
                error,
            )
            .hint("run `plumb stack select <name>`")
        };
        match std::fs::read_to_string(&self.0) {
            Ok(name) => name.trim().parse().map(Some).map_err(|error| unreadable(&error)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(unreadable(&error)),
        }
    }

    pub(super) fn set(&self, name: &StackName) -> Result<(), Problem> {
        project::save(&self.0, &format!("{name}\n"))
    }

    pub(super) fn clear(&self) -> Result<(), Problem> {
        project::remove(&self.0)
    }
}

impl Stacks {
    pub(crate) fn select(&self, name: &StackName) -> Result<(), Problem> {
        self.selection(true).clear()?;
        self.selection(self.in_sandbox()).set(name)
    }

    pub(crate) fn deselect(&self, name: &StackName) -> Result<(), Problem> {
        let selection = self.selection(self.in_sandbox());
        if selection.get().is_ok_and(|selected| selected.as_ref() == Some(name)) {
            selection.clear()?;
        }
        Ok(())
    }

    /// Makes the selection follow a stack that has been renamed.
    pub(crate) fn reselect(&self, old: &StackName, new: &StackName) -> Result<(), Problem> {
        let selection = self.selection(self.in_sandbox());
        match selection.get() {
            Ok(Some(selected)) if selected == *old => selection.set(new),
            // The real selection is the sandbox's too, until that has its own.
            Ok(None) if self.in_sandbox() => selection.set(new),
            _ => Ok(()),
        }
    }

    pub(super) fn selection(&self, sandbox: bool) -> Selection {
        Selection::new(&self.home, &self.project, sandbox)
    }
}
