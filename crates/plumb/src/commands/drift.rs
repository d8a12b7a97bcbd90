use std::{num::NonZeroUsize, process::ExitCode};

use plumb_core::Problem;

use crate::{
    context::Context,
    deploy::{self, Consent, Options, Request, Scope, Verb, at_least_one},
};

/// The exit code for drift. 1 is a failure, and 2 a usage error.
const DRIFTED: u8 = 3;

/// List what was changed or deleted outside the stack
///
/// It only reads: no program runs, no lock is taken, and neither the state nor any object changes.
/// The exit code is 0 for no drift, 3 for drift, and 1 if anything could not be read.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Show declared and live values, and not only the paths that differ
    #[arg(long)]
    diff: bool,
    /// Print the result as one JSON document
    #[arg(short, long)]
    json: bool,
    /// How many objects may be read at once
    #[arg(short, long, value_name = "N", default_value = "32", value_parser = at_least_one)]
    parallel: NonZeroUsize,
    #[command(flatten)]
    scope: Scope,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<ExitCode, Problem> {
        let consent = Consent { preview_only: true, ..Consent::default() };
        let options = Options::only(self.diff, self.json, self.parallel);
        let request =
            Request { selection: self.scope.into(), ..Request::new(Verb::Drift, consent, options) };
        let drifted = deploy::drift::survey(cx, &request).await?;
        Ok(if drifted { DRIFTED.into() } else { ExitCode::SUCCESS })
    }
}
