use std::path::PathBuf;

use plumb_core::Problem;

use super::config::Assignments;
use crate::{
    context::Context,
    deploy::{self, Consent, Format, PlanFile, Request, Update},
};

/// Show what `up` would change, and change nothing
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    update: Update,
    #[command(flatten)]
    assignments: Assignments,
    /// Save the plan in this file, for `up --plan`
    #[arg(long, value_name = "FILE")]
    save_plan: Option<PathBuf>,
    /// How to print the plan [default: text]
    #[arg(long, conflicts_with = "json")]
    format: Option<Format>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        self.assignments.save(cx).await?;
        let consent = Consent { preview_only: true, ..Consent::default() };
        let plan = self.save_plan.map(|path| PlanFile::Save(cx.path(&path)));
        let request = self.update.request(consent);
        let request = Request { plan, format: self.format.unwrap_or(request.format), ..request };
        deploy::run(cx, &request).await
    }
}
