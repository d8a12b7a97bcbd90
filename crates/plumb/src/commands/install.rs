use plumb_core::Problem;

use crate::{context::Context, home};

/// Install the program's dependencies
///
/// `up` and `preview` do this by themselves when something is missing or out of date.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let (program, cache) = (cx.project()?.program()?, home::cache()?);
        cx.signals.unless_stopped(program.install(&cache, cx.ui.events())).await?;
        cx.ui.note("The program's dependencies are installed.");
        Ok(())
    }
}
