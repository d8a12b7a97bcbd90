use plumb_core::Problem;

use crate::{
    context::Context,
    deploy::{self, Consent, Update},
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
    update: Update,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        deploy::run(cx, &self.update.request(self.consent)).await
    }
}
