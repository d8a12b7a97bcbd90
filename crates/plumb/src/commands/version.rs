use std::path::PathBuf;

use plumb_core::Problem;

use crate::context::Context;

/// Print plumb's version or, under the name `pulumi`, the version that it stands in for
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(super) fn run(self, cx: &Context) -> Result<(), Problem> {
        let called = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
        let version = match called.ends_with(super::link::NAME) {
            true => plumb_host::COMPATIBLE_VERSION,
            false => env!("CARGO_PKG_VERSION"),
        };
        cx.ui.value(&format!("v{version}"));
        Ok(())
    }
}
