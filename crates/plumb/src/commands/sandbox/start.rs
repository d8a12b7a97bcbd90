use plumb_core::Problem;
use plumb_sandbox::Running;

use crate::{context::Context, home::Home, sandbox::start};

/// Start the sandbox, fetching its servers on first use. It runs until it is stopped
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Call admission webhooks, which you must serve on loopback. Later starts keep the choice
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    webhooks: Option<bool>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context, home: &Home) -> Result<(), Problem> {
        let Running { version, server, webhooks, .. } = start(cx, home, self.webhooks).await?;
        cx.ui.note(format!("The sandbox is running: Kubernetes {version} at {server}"));
        if webhooks {
            cx.ui.note("It calls admission webhooks.");
        }
        cx.ui.note("For kubectl: export KUBECONFIG=\"$(plumb sandbox kubeconfig --path)\"");
        Ok(())
    }
}
