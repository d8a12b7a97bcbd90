use clap::CommandFactory as _;
use clap_complete::Shell;
use plumb_core::Problem;

use super::Cli;
use crate::context::Context;

/// Print a script that completes plumb's commands and flags in a shell
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

impl Args {
    pub(super) fn run(self, cx: &Context) -> Result<(), Problem> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "plumb", &mut script);
        cx.ui.value(String::from_utf8_lossy(&script).trim_end());
        Ok(())
    }
}
