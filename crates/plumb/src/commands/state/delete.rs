use plumb_core::Problem;
use plumb_state::edit::{self, Deletion};

use super::{Chosen, Consent};
use crate::{context::Context, display::text::counted};

/// Forget resources, and leave their objects as they are
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    chosen: Chosen,
    /// Forget them even if they are protected
    #[arg(long)]
    force: bool,
    /// Also forget their children, and all that depends on them
    #[arg(long)]
    target_dependents: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let scope = self.chosen.scope()?;
        let how = Deletion { protected: self.force, dependents: self.target_dependents };
        let count = self.consent.edit(cx, |snapshot| edit::delete(snapshot, &scope, how)).await?;
        cx.ui.note(format!("Deleted {} from the state.", counted(count, "resource")));
        Ok(())
    }
}
