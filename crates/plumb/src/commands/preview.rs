use plumb_core::Problem;

use crate::{
    context::Context,
    deploy::{self, Consent, Options, Request, Verb},
};

/// Show what `up` would change, and change nothing
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    options: Options,
    /// Fail if anything is to change
    #[arg(long)]
    expect_no_changes: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let (Self { options, expect_no_changes }, consent) = (self, Consent::default());
        deploy::run(cx, &Request { verb: Verb::Preview, consent, options, expect_no_changes }).await
    }
}
