use std::time::Duration;

use plumb_core::Problem;

use crate::{context::Context, stacks::Stacks};

const POLL: Duration = Duration::from_millis(250);

/// Stop the run that holds the stack, as Ctrl-C would, and wait until it has ended
///
/// A run that has died needs no cancelling: the next command takes its lease over.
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
        let stacks = Stacks::open(cx).await?;
        let name = stacks.current(self.name.as_deref()).await?;
        let state = stacks.existing(&name).await?;
        let Some(holder) = state.holder().await? else {
            cx.ui.note(format!("Nothing is running on '{name}'{}.", stacks.suffix()));
            return Ok(());
        };
        if let Some(prompt) = cx.prompt().filter(|_| !self.yes) {
            let question = format!("'{name}' is held by {holder}. Stop it?");
            if !prompt.agrees(&question).await? {
                return Err(Problem::new("confirmation declined; nothing was cancelled"));
            }
        }
        state.request_cancel(&holder).await?;
        let ended = async {
            let _waiting = cx.ui.events().activity("waiting for the run to stop");
            // A later run has not been asked to stop, and is not waited for.
            while state.holder().await?.as_ref() == Some(&holder) {
                tokio::time::sleep(POLL).await;
            }
            Ok(())
        };
        cx.signals.unless_stopped(ended).await?;
        cx.ui.note(format!(
            "The run on '{name}'{} has ended, or has lost its lease.",
            stacks.suffix()
        ));
        Ok(())
    }
}
