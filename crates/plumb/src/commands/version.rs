use plumb_core::Problem;

use crate::context::Context;

/// Print plumb's version
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(super) fn run(self, cx: &Context) -> Result<(), Problem> {
        cx.ui.value(concat!("v", env!("CARGO_PKG_VERSION")));
        Ok(())
    }
}
