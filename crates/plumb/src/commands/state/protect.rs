use plumb_core::Problem;
use plumb_state::edit;

use super::{Chosen, Consent};
use crate::{context::Context, display::text::counted};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    chosen: Chosen,
    #[command(flatten)]
    consent: Consent,
}

impl Args {
    pub(super) async fn run(self, cx: &Context, protect: bool) -> Result<(), Problem> {
        let scope = self.chosen.scope()?;
        let count = self.consent.edit(cx, |state| edit::protect(state, &scope, protect)).await?;
        let done = if protect { "Protected" } else { "Unprotected" };
        cx.ui.note(format!("{done} {}.", counted(count, "resource")));
        Ok(())
    }
}
