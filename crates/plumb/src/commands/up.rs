use plumb_core::Problem;

use crate::{
    context::Context,
    deploy::{self, Consent, Options, Request, Verb},
};

/// Make the cluster match the program
///
/// Shows a plan and asks before it writes. What the program no longer declares is deleted last, and
/// only if everything else has succeeded.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    options: Options,
    /// Fail if anything is to change: before any write, or afterwards with --skip-preview
    #[arg(long)]
    expect_no_changes: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let Self { consent, options, expect_no_changes } = self;
        deploy::run(cx, &Request { verb: Verb::Up, consent, options, expect_no_changes }).await
    }
}
