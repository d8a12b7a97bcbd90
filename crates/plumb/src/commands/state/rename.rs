use plumb_core::Problem;
use plumb_state::edit;

use super::Consent;
use crate::context::Context;

/// Give a resource the name that the program now calls it by
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The resource; put its URN in single quotes
    urn: String,
    /// Its new name
    name: String,
    #[command(flatten)]
    consent: Consent,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let urn = self.urn.parse()?;
        self.consent.edit(cx, |snapshot| edit::rename(snapshot, &urn, &self.name)).await?;
        cx.ui.note(format!("Renamed '{}' to '{}'.", urn.name(), self.name));
        Ok(())
    }
}
