//! Questions to the user. A signal ends each of them.

use std::io::{self, IsTerminal as _, Read as _};

use plumb_core::{MAX_INPUT_BYTES, Problem, Secret};
use tokio::sync::oneshot;

use crate::{
    display::{
        Stream, Ui,
        text::{Line, Tone},
    },
    signals::Signals,
    terminal::Silence,
};

/// The right to ask, which only a command on a terminal has.
#[derive(Clone, Copy)]
pub(crate) struct Prompt<'a> {
    ui: &'a Ui,
    signals: &'a Signals,
}

impl<'a> Prompt<'a> {
    pub(crate) fn new(ui: &'a Ui, signals: &'a Signals) -> Option<Self> {
        (io::stdin().is_terminal() && io::stderr().is_terminal()).then_some(Self { ui, signals })
    }

    /// Asks for yes or no. The end of input is a no.
    pub(crate) async fn agrees(self, question: &str) -> Result<bool, Problem> {
        Ok(self.choose(question, &["yes", "no"]).await? == Some("yes"))
    }

    /// Asks until the answer is one of `choices`, or the start of one. `None` if input ends.
    pub(crate) async fn choose(
        self,
        question: &str,
        choices: &[&'static str],
    ) -> Result<Option<&'static str>, Problem> {
        let listed = format!(" [{}]", choices.join("/"));
        self.ui.gap(Stream::Err);
        loop {
            let question = Line::new(Tone::Strong, question).push(Tone::Faint, &listed);
            let Some(answer) = self.line(question).await? else { return Ok(None) };
            let answer = answer.trim().to_lowercase();
            let chosen = choices.iter().find(|it| !answer.is_empty() && it.starts_with(&answer));
            if chosen.is_some() {
                return Ok(chosen.copied());
            }
        }
    }

    /// Asks for a line that is not shown as it is typed.
    pub(crate) async fn hidden(self, question: &str) -> Result<Secret<String>, Problem> {
        // The display gives up its own hold on the echo first.
        self.ui.flush().await?;
        let _silence = Silence::begin();
        let answer = self.text(question).await?;
        self.ui.note("");
        Ok(Secret::new(answer))
    }

    /// Asks for a line.
    pub(crate) async fn text(self, question: &str) -> Result<String, Problem> {
        let answer = self.line(Line::new(Tone::Strong, question)).await?;
        answer.ok_or_else(|| Problem::new("no answer was given"))
    }

    async fn line(self, question: Line) -> Result<Option<String>, Problem> {
        self.ui.ask(question).await;
        let line = read(self.signals, || io::stdin().lines().next().transpose()).await;
        if matches!(line, Ok(None)) {
            self.ui.note("");
        }
        line
    }
}

/// All of standard input.
pub(crate) async fn piped(signals: &Signals) -> Result<String, Problem> {
    let limit = MAX_INPUT_BYTES as u64 + 1;
    let text = read(signals, move || io::read_to_string(io::stdin().take(limit))).await?;
    if text.len() > MAX_INPUT_BYTES {
        return Err(Problem::new(format!(
            "the input is larger than {} MiB",
            MAX_INPUT_BYTES >> 20
        )));
    }
    Ok(text)
}

/// A read can't be interrupted, so it gets a thread that nothing waits for.
async fn read<T: Send + 'static>(
    signals: &Signals,
    read: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, Problem> {
    let (reply, result) = oneshot::channel();
    std::thread::spawn(move || reply.send(read()));
    let result = async {
        let result = result.await.unwrap_or_else(|error| Err(io::Error::other(error)));
        result.map_err(|error| Problem::caused("cannot read standard input", &error))
    };
    signals.unless_stopped(result).await
}
