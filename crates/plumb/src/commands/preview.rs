use std::path::PathBuf;

use plumb_core::Problem;

use crate::{
    context::Context,
    deploy::{self, Consent, PlanFile, Request, Update},
};

/// Show what `up` would change, and change nothing
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    update: Update,
    /// Save the plan in this file, for `up --plan`
    #[arg(long, value_name = "FILE")]
    save_plan: Option<PathBuf>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let consent = Consent { preview_only: true, ..Consent::default() };
        let plan = self.save_plan.map(|path| PlanFile::Save(cx.path(&path)));
        deploy::run(cx, &Request { plan, ..self.update.request(consent) }).await
    }
}
