use plumb_core::Problem;
use plumb_sandbox::{AwsStatus, Sandbox};

use crate::context::Context;

/// Stop the sandbox. Its objects and stacks are kept for the next start, and its AWS is not
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(super) async fn run(self, cx: &Context, sandbox: &Sandbox) -> Result<(), Problem> {
        let had_aws = matches!(sandbox.aws_status(), Ok(AwsStatus::Running { .. }));
        sandbox.stop().await?;
        cx.ui.note("The sandbox is stopped.");
        if had_aws {
            cx.ui.note(
                "Its AWS resources and EKS clusters are gone. `up --sandbox` creates them anew.",
            );
        }
        Ok(())
    }
}
