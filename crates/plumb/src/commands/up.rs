use std::path::PathBuf;

use plumb_core::Problem;

use super::config::Assignments;
use crate::{
    context::Context,
    deploy::{self, Consent, PlanFile, Request, Update},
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
    #[command(flatten)]
    assignments: Assignments,
    /// Do what this plan from `preview --save-plan` says, and refuse if anything in it has changed
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        self.assignments.save(cx).await?;
        let plan = self.plan.map(|path| PlanFile::Follow(cx.path(&path)));
        deploy::run(cx, &Request { plan, ..self.update.request(self.consent) }).await
    }
}
