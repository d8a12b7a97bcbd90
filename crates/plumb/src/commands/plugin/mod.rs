mod install;
mod ls;
mod rm;

use plumb_core::Problem;

use crate::context::Context;

/// Manage the provider plugins that are installed
#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    Install(install::Args),
    Ls(ls::Args),
    Rm(rm::Args),
}

/// The kinds of plugin that plumb manages.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Kind {
    /// A provider of resources
    Resource,
}

impl Command {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        match self {
            Self::Install(args) => cx.signals.unless_stopped(args.run(cx)).await,
            Self::Ls(args) => args.run(cx),
            Self::Rm(args) => cx.signals.unless_stopped(args.run(cx)).await,
        }
    }
}
