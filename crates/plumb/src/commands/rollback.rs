use plumb_core::Problem;

use crate::{
    context::Context,
    deploy::{self, Consent, Options, Request, Verb},
};

/// Take workloads and their configuration back to an earlier update
///
/// It runs no program, shows a plan and asks before it writes. No data is deleted, no Job runs again
/// and no old secret returns. What is left as it is gets listed.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A version from `plumb stack history` [default: the last good one before the present]
    #[arg(id = "to", value_name = "VERSION")]
    version: Option<u64>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    options: Options,
    /// After a failure, go on with whatever does not depend on it
    #[arg(long)]
    continue_on_error: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let request = Request::new(Verb::Rollback(self.version), self.consent, self.options);
        deploy::run(cx, &Request { continue_on_error: self.continue_on_error, ..request }).await
    }
}
