use plumb_core::Problem;

use crate::{
    checkup::{self, Finding, Verdict},
    context::Context,
    display::{self, Stream, text::counted},
};

/// Check the runtime, tools, backend, credentials, cluster and rights, and say how to fix each
///
/// It installs what `up` would, and writes and removes one small file in the backend. It runs no
/// program, and changes no stack and no object. The exit code is 1 if a check has failed.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let mut findings = Vec::new();
        let mut tell = |finding: Finding| {
            if !self.json {
                cx.ui.lines(Stream::Out, &display::checkup::lines(&finding));
            }
            findings.push(finding);
        };
        let checks = async {
            checkup::run(cx, &mut tell).await;
            Ok(())
        };
        cx.signals.unless_stopped(checks).await?;
        if self.json {
            cx.ui.json(&findings.iter().map(display::checkup::json).collect());
        }
        match findings.iter().filter(|it| matches!(it.verdict, Verdict::Failure(_))).count() {
            0 => Ok(()),
            failed => Err(Problem::new(format!("{} failed", counted(failed, "check")))),
        }
    }
}
