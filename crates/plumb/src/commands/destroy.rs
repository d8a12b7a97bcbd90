use plumb_core::Problem;

use crate::{
    context::Context,
    deploy::{self, Consent, Options, Request, Verb},
};

/// Delete everything that the stack has made
///
/// Works from the stack's state alone: the program is not run. The stack and its configuration stay.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    options: Options,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let Self { consent, options } = self;
        let request = Request { verb: Verb::Destroy, consent, options, expect_no_changes: false };
        deploy::run(cx, &request).await
    }
}
