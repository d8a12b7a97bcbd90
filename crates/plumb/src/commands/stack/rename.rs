use std::path::{Path, PathBuf};

use plumb_core::{Problem, StackName};
use plumb_state::{Snapshot, edit};

use crate::{
    context::Context,
    project::{self, Project},
    stacks::{Keys, Stacks, graph},
};

/// Give a stack another name, along with its file
///
/// Nothing in the cluster is touched. If the program builds names from the stack's name, the next
/// `up` replaces those resources. Under --sandbox only the rehearsal is renamed.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The new name
    name: String,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx).await?;
        let (old, new) = (stacks.current(None).await?, stacks.parse(&self.name)?);
        let (lease, stored) = stacks.lock(cx, &old).await?;
        if stacks.state(&new).read().await?.is_some() {
            return Err(Problem::new(format!("stack '{new}' already exists"))
                .hint("choose another name, or first remove that stack"));
        }
        let cipher = Keys::new(cx, &stacks.home).for_state(&stored.header.encryption).await?;
        let target = cx.signals.unless_stopped(stacks.state(&new).lock()).await?;

        let project = &stacks.project;
        let _turn = cx.signals.unless_stopped(async { Ok(project.take_turn().await) }).await?;
        // Both names have a file while the state moves, so a crash leaves no stack without one.
        let old_file = if stacks.in_sandbox() { None } else { double_file(project, &old, &new)? };
        let (name, records) = (&project.name, stored.open_masked()?);
        stacks.graph(&new).index(&records).await?;
        let readers = stacks.graph(&old).readers().await;
        if !readers.as_ref().is_ok_and(Vec::is_empty) {
            lease.edit_header(|header| header.formerly.push(old.to_string())).await?;
        }
        lease.rename(&target, &cipher, &|it| edit::rename_stack(it, name, &old, &new)).await?;
        stacks.graph(&old).prune(&records, &Snapshot::default()).await;
        stacks.reselect(&old, &new)?;
        old_file.as_deref().map_or(Ok(()), project::remove)?;
        cx.ui.note(format!("Renamed stack '{old}' to '{new}'{}.", stacks.suffix()));
        if let Some(readers) = readers.ok().filter(|it| !it.is_empty()) {
            let readers = graph::listed(readers.iter().map(|it| &it.id));
            cx.ui.note(format!("Give the new name to the `StackReference` in: {readers}."));
        }
        if stacks.in_sandbox() && project.stack_path(&old)?.exists() {
            cx.ui.note(format!("Its configuration is the real stack's, and stays with '{old}'."));
        }
        Ok(())
    }
}

/// Gives the new name a copy of the stack's file, if there is one, and returns the original.
fn double_file(
    project: &Project,
    old: &StackName,
    new: &StackName,
) -> Result<Option<PathBuf>, Problem> {
    let (from, to) = (project.stack_path(old)?, project.stack_path(new)?);
    if !from.exists() {
        return Ok(None);
    }
    if !to.exists() {
        let to = to.with_extension(from.extension().unwrap_or_default());
        // A link is made in one step, and keeps the file's permissions.
        let made = fs_err::hard_link(&from, &to).or_else(|_| fs_err::copy(&from, &to).map(drop));
        made.map_err(|error| Problem::caused("cannot rename the stack's file", &error))?;
    } else if to.is_symlink() || !is_copy(&from, &to) {
        return Err(Problem::new(format!("{} is in the way of {}", to.display(), from.display()))
            .detail("Nothing was changed.")
            .hint("remove the one that the renamed stack is not to use"));
    }
    Ok(Some(from))
}

fn is_copy(one: &Path, other: &Path) -> bool {
    matches!((std::fs::read(one), std::fs::read(other)), (Ok(one), Ok(other)) if one == other)
}
