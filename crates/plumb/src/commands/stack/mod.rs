mod change_secrets_provider;
mod export;
mod graph;
mod history;
pub(super) mod import;
pub(super) mod init;
mod ls;
mod output;
mod rename;
pub(super) mod rm;
mod select;
mod show;
mod tag;

use plumb_core::{Problem, event::Role};
use plumb_state::Stored;

use crate::context::Context;

/// Manage stacks, the separate deployments of a project; with no command, list one's resources
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    show: show::Resources,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Init(init::Args),
    Select(select::Args),
    #[command(alias = "list")]
    Ls(ls::Args),
    #[command(aliases = ["remove", "delete"])]
    Rm(rm::Args),
    Rename(rename::Args),
    #[command(subcommand)]
    Tag(tag::Command),
    Output(output::Args),
    #[command(alias = "hist")]
    History(history::Args),
    Graph(graph::Args),
    Export(export::Args),
    Import(import::Args),
    ChangeSecretsProvider(change_secrets_provider::Args),
}

/// Not supported
#[derive(Debug, clap::Args)]
pub(crate) struct Anything {
    #[arg(allow_hyphen_values = true, hide = true)]
    _arguments: Vec<String>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        match self.command {
            Some(command) => command.run(cx).await,
            None => self.show.run(cx).await,
        }
    }
}

impl Command {
    async fn run(self, cx: &Context) -> Result<(), Problem> {
        if cx.globals.config_file.is_some() && matches!(self, Self::Rm(_) | Self::Rename(_)) {
            return Err(Problem::unsupported("`--config-file` with `stack rm` or `stack rename`"));
        }
        match self {
            Self::Init(args) => args.run(cx).await,
            Self::Select(args) => args.run(cx).await,
            Self::Ls(args) => args.run(cx).await,
            Self::Rm(args) => args.run(cx).await,
            Self::Rename(args) => args.run(cx).await,
            Self::Tag(command) => command.run(cx).await,
            Self::Output(args) => args.run(cx).await,
            Self::History(args) => args.run(cx).await,
            Self::Graph(args) => args.run(cx).await,
            Self::Export(args) => args.run(cx).await,
            Self::Import(args) => args.run(cx).await,
            Self::ChangeSecretsProvider(args) => args.run(cx).await,
        }
    }
}

/// Counted as runs count them: without default providers.
fn resource_count(stored: &Stored) -> Result<usize, Problem> {
    let records = stored.open_masked()?.records;
    Ok(records.values().filter(|record| record.role() != Role::DefaultProvider).count())
}
