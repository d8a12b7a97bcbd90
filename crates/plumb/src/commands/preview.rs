use plumb_core::Problem;

use crate::{
    context::Context,
    deploy::{self, Consent, Update},
};

/// Show what `up` would change, and change nothing
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    update: Update,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let consent = Consent { preview_only: true, ..Consent::default() };
        deploy::run(cx, &self.update.request(consent)).await
    }
}
