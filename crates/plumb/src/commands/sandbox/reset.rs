use plumb_core::Problem;
use plumb_sandbox::Sandbox;

use crate::context::Context;

/// Stop the sandbox, and remove its objects and the state of every rehearsal
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(super) async fn run(self, cx: &Context, sandbox: &Sandbox) -> Result<(), Problem> {
        sandbox.reset().await?;
        cx.ui.note("The sandbox is stopped and empty.");
        Ok(())
    }
}
