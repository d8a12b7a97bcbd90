mod init;
mod ls;
mod output;
mod rm;
mod select;

use plumb_core::{Problem, event::Role};
use plumb_state::Stored;

use crate::context::Context;

/// Manage stacks: the separate deployments of a project
#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    Init(init::Args),
    Select(select::Args),
    Ls(ls::Args),
    Rm(rm::Args),
    Output(output::Args),
}

impl Command {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        match self {
            Self::Init(args) => args.run(cx).await,
            Self::Select(args) => args.run(cx).await,
            Self::Ls(args) => args.run(cx),
            Self::Rm(args) => args.run(cx).await,
            Self::Output(args) => args.run(cx).await,
        }
    }
}

/// Counted as runs count them: without default providers.
fn resource_count(stored: &Stored) -> Result<usize, Problem> {
    let records = stored.open_masked()?.records;
    Ok(records.values().filter(|record| record.role() != Role::DefaultProvider).count())
}
