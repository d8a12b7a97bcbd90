use plumb_core::Problem;
use plumb_sandbox::Sandbox;

use crate::context::Context;

/// Stop the sandbox. Its objects and stacks are kept for the next start
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(super) async fn run(self, cx: &Context, sandbox: &Sandbox) -> Result<(), Problem> {
        sandbox.stop().await?;
        cx.ui.note("The sandbox is stopped.");
        Ok(())
    }
}
