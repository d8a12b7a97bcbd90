use std::process::Command;

use plumb_core::Problem;
use plumb_sandbox::Running;
use plumb_tools::Toolbox;

use crate::{
    context::Context,
    home::{self, Home},
};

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

/// Starts the sandbox as it was last started, unless it runs.
pub(crate) async fn ensure(cx: &Context, home: &Home) -> Result<Running, Problem> {
    start(cx, home, None).await
}

async fn start(cx: &Context, home: &Home, webhooks: Option<bool>) -> Result<Running, Problem> {
    let plumb = std::env::current_exe()
        .map_err(|error| Problem::caused("cannot find plumb's own program", &error))?;
    let mut supervisor = Command::new(plumb);
    supervisor.args(["sandbox", "serve"]).arg(home.sandbox_folder());
    // It outlives this command, and has no use for them.
    supervisor.env_remove(crate::env::PASSPHRASE).env_remove(crate::env::PASSPHRASE_FILE);
    let events = cx.ui.events();
    let toolbox = Toolbox::new(home::cache()?, events.clone());
    home.sandbox().start(&toolbox, supervisor, webhooks, events).await
}
