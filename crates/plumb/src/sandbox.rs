//! Starts the sandbox, under a supervisor that is plumb itself.

use std::process::Command;

use plumb_core::Problem;
use plumb_sandbox::Running;
use plumb_tools::Toolbox;

use crate::{
    context::Context,
    home::{self, Home},
};

/// Starts the sandbox as it was last started, unless it runs.
pub(crate) async fn ensure(cx: &Context, home: &Home) -> Result<Running, Problem> {
    start(cx, home, None).await
}

pub(crate) async fn start(
    cx: &Context,
    home: &Home,
    webhooks: Option<bool>,
) -> Result<Running, Problem> {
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
