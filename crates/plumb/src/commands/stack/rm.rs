use plumb_core::Problem;
use plumb_state::Snapshot;

use crate::{
    context::Context,
    display::text::counted,
    project,
    stacks::{
        Stacks,
        graph::{self, Graph},
    },
};

/// Remove a stack's state and its configuration file
///
/// Nothing in the cluster is touched: run `destroy` first. Under --sandbox only the rehearsal's
/// state goes, because the file belongs to the real stack.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The stack [default: the current one]
    name: Option<String>,
    /// Remove it even if it has resources, which are then left behind, or dependents
    #[arg(short, long)]
    force: bool,
    /// Remove it even if other stacks depend on it
    #[arg(long)]
    keep_dependents: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Keep Pulumi.<stack>.yaml
    #[arg(long)]
    preserve_config: bool,
}

impl Args {
    /// The removal of the current stack, which the user has already agreed to.
    pub(crate) fn confirmed(keep_dependents: bool) -> Self {
        Self { name: None, force: false, keep_dependents, yes: true, preserve_config: false }
    }

    pub(crate) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx).await?;
        let name = stacks.current(self.name.as_deref()).await?;
        stacks.existing(&name).await?;
        let file = stacks.project.stack_path(&name)?;
        // State that can't be read is still there to be removed.
        let lease = stacks.take(cx, &name, self.force).await?;
        let stored = lease.stored().await?;
        let count = stored.as_ref().filter(|_| !self.force).map_or(Ok(0), super::resource_count)?;
        if count > 0 {
            return Err(Problem::new(format!("'{name}' still has resources; removal rejected"))
                .detail(format!("Its state records {}.", counted(count, "resource")))
                .hint(format!("to delete them, run `plumb destroy {}` first", stacks.flags(&name)))
                .hint("to leave them behind unmanaged, add `--force`"));
        }
        let graph = stacks.graph(&name);
        if !(self.force || self.keep_dependents) {
            guard(&graph, &stacks.flags(&name)).await?;
        }
        if !self.yes {
            let prompt = cx.prompt().ok_or_else(|| {
                Problem::new(format!(
                    "removing '{name}' needs confirmation, and there is no terminal"
                ))
                .hint("add `--yes`")
            })?;
            let question = format!("This removes the stack for good. Type `{name}` to confirm:");
            if prompt.text(&question).await?.trim() != name.as_str() {
                return Err(Problem::new("confirmation declined; the stack was not removed"));
            }
        }
        lease.remove().await?;
        let records = stored.and_then(|it| it.open_masked().ok()).unwrap_or_default();
        graph.prune(&records, &Snapshot::default()).await;
        stacks.deselect(&name)?;
        if !self.preserve_config && !stacks.in_sandbox() {
            project::remove(&file)?;
        }
        cx.ui.note(format!("Removed stack '{name}'{}.", stacks.suffix()));
        Ok(())
    }
}

async fn guard(graph: &Graph, flags: &str) -> Result<(), Problem> {
    let keep = "to remove it all the same, add `--keep-dependents`";
    let dependents = graph.dependents().await.map_err(|why| why.hint(keep))?;
    if dependents.is_empty() {
        return Ok(());
    }
    Err(Problem::new(format!("other stacks depend on {}; removal rejected", graph.own))
        .detail(format!(
            "These read its outputs and have resources: {}.",
            graph::listed(&dependents)
        ))
        .hint(format!("to destroy them, run `plumb destroy --cascade {flags}` first"))
        .hint(keep))
}
