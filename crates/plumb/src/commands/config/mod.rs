mod get;
mod set;

use plumb_core::Problem;

use crate::context::Context;

/// Read and write a stack's configuration
#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    Get(get::Args),
    Set(set::Args),
}

impl Command {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        match self {
            Self::Get(args) => args.run(cx).await,
            Self::Set(args) => args.run(cx).await,
        }
    }
}
