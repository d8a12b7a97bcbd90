use plumb_core::Problem;

use crate::{context::Context, deploy, home};

/// Install the program's dependencies
///
/// `up` and `preview` do this by themselves when something is missing or out of date.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Only check the project's runtime settings
    #[arg(long)]
    no_dependencies: bool,
    /// Plugins are installed when they are first used, and never here.
    #[arg(long = "no-plugins", hide = true)]
    _no_plugins: bool,
    #[arg(long, hide = true)]
    reinstall: bool,
    #[arg(long, hide = true)]
    use_language_version_tools: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        deploy::refuse(&[
            ("--reinstall", self.reinstall),
            ("--use-language-version-tools", self.use_language_version_tools),
        ])?;
        let (program, cache) = (cx.project()?.program()?, home::cache()?);
        if self.no_dependencies {
            return Ok(());
        }
        cx.signals.unless_stopped(program.install(&cache, cx.ui.events())).await?;
        cx.ui.note("The program's dependencies are installed.");
        Ok(())
    }
}
