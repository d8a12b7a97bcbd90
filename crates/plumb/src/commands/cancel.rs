use std::time::Duration;

use plumb_core::Problem;

use crate::{context::Context, stacks::Stacks};

const POLL: Duration = Duration::from_millis(100);

/// Stop the run that holds the stack, as Ctrl-C would, and wait until it has ended
///
/// A run that has died needs no cancelling: its lock went with it.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The stack [default: the current one]
    name: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx)?;
        let name = stacks.current(self.name.as_deref())?;
        let state = stacks.state(&name);
        if !state.exists() {
            return Err(stacks.not_found(&name));
        }
        if let Some(prompt) = cx.prompt().filter(|_| !self.yes) {
            let question = format!("Stop whatever is running on '{name}'?");
            if prompt.choose(&question, &["yes", "no"]).await? != Some("yes") {
                return Err(Problem::new("confirmation declined; nothing was cancelled"));
            }
        }
        if !state.request_cancel()? {
            cx.ui.note(format!("Nothing is running on '{name}'{}.", stacks.suffix()));
            return Ok(());
        }
        // A run that had only just taken the lock may not have described itself yet.
        if !state.is_cancel_requested() {
            state.request_cancel()?;
        }
        let ended = async {
            let _waiting = cx.ui.events().activity("waiting for the run to stop");
            // A later run has not been asked to stop, and is not waited for.
            while state.is_cancel_requested() && state.is_locked()? {
                tokio::time::sleep(POLL).await;
            }
            Ok(())
        };
        cx.signals.unless_stopped(ended).await?;
        cx.ui.note(format!("The run on '{name}'{} has ended.", stacks.suffix()));
        Ok(())
    }
}
