use std::path::PathBuf;

use plumb_core::Problem;
use plumb_sandbox::Sandbox;

/// Be the sandbox's supervisor. `sandbox start` runs this
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The sandbox's folder
    folder: PathBuf,
}

impl Args {
    pub(super) async fn run(self) -> Result<(), Problem> {
        Sandbox::new(self.folder).serve().await
    }
}
