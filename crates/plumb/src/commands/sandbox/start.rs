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
pub(crate) struct Args {}

impl Args {
    pub(super) async fn run(self, cx: &Context, home: &Home) -> Result<(), Problem> {
        let Running { version, server, .. } = ensure(cx, home).await?;
        cx.ui.note(format!("The sandbox is running: Kubernetes {version} at {server}"));
        cx.ui.note("For kubectl: export KUBECONFIG=\"$(plumb sandbox kubeconfig --path)\"");
        Ok(())
    }
}

/// Starts the sandbox unless it runs.
pub(crate) async fn ensure(cx: &Context, home: &Home) -> Result<Running, Problem> {
    let plumb = std::env::current_exe()
        .map_err(|error| Problem::caused("cannot find plumb's own program", &error))?;
    let mut supervisor = Command::new(plumb);
    supervisor.args(["sandbox", "serve"]).arg(home.sandbox_folder());
    // It outlives this command, and has no use for them.
    supervisor.env_remove(crate::env::PASSPHRASE).env_remove(crate::env::PASSPHRASE_FILE);
    let events = cx.ui.events();
    home.sandbox().start(&Toolbox::new(home::cache()?, events.clone()), supervisor, events).await
}
