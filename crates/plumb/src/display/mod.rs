//! Everything that plumb prints.
//!
//! [`Ui`] queues events and text for one thread, so a slow terminal never slows a run. That thread
//! adds events to a [`Model`]; turning a model into lines is pure.

pub(crate) mod checkup;
mod deeds;
pub(crate) mod diagram;
mod diff;
pub(crate) mod dossier;
mod drift;
pub(crate) mod engine_events;
pub(crate) mod json;
mod live;
mod log;
pub(crate) mod markdown;
mod model;
mod outline;
pub(crate) mod page;
mod report;
mod screen;
#[cfg(test)]
mod tests;
pub(crate) mod text;
pub(crate) mod timings;
mod tree;
mod words;

use std::{
    io::{self, IsTerminal as _},
    sync::{
        Arc, OnceLock,
        mpsc::{self, Sender},
    },
    time::Instant,
};

use plumb_core::{Event, Events, Map, Problem};
use tokio::sync::oneshot;

pub(crate) use self::{
    deeds::deeds,
    drift::DriftReport,
    model::Model,
    outline::Outline,
    report::{Detail, aftermath},
};
use self::{
    screen::{Message, Screen},
    text::{Line, Tone},
};
use crate::{env, terminal};

/// When to use colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Color {
    Auto,
    Always,
    // Pulumi's `raw` leaves colour tags in the text for a script to interpret. plumb has none.
    #[value(alias = "raw")]
    Never,
}

/// Results go to standard output, and everything else to standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Out,
    Err,
}

impl Stream {
    pub(crate) fn is_terminal(self) -> bool {
        match self {
            Self::Out => io::stdout().is_terminal(),
            Self::Err => io::stderr().is_terminal(),
        }
    }

    /// Whether it is a terminal that understands escape sequences.
    fn is_screen(self) -> bool {
        self.is_terminal() && !env::dumb_terminal()
    }

    fn has_color(self, color: Color) -> bool {
        color == Color::Always || (color == Color::Auto && self.is_screen() && !env::no_color())
    }
}

type Tap = Box<dyn Fn(&Event) + Send + Sync>;

/// The way to the user. No method waits for the terminal, except those that are `async`.
#[derive(Clone)]
pub(crate) struct Ui {
    queue: Sender<Message>,
    events: Events,
    tap: Arc<OnceLock<Tap>>,
    color: Color,
}

impl Ui {
    pub(crate) fn start(color: Color) -> io::Result<Self> {
        let (queue, messages) = mpsc::channel();
        std::thread::Builder::new()
            .name("display".into())
            .stack_size(crate::STACK_BYTES)
            .spawn(move || Screen::new(Stream::Err.has_color(color)).serve(&messages))?;
        let tap = Arc::<OnceLock<Tap>>::default();
        let (sink, tapped) = (queue.clone(), tap.clone());
        let events = Events::new(move |event| {
            if let Some(tap) = tapped.get() {
                tap(&event);
            }
            drop(sink.send(Message::Event(event, Instant::now())));
        });
        Ok(Self { queue, events, tap, color })
    }

    /// Shows every later event to `tap` too. A command has at most one.
    pub(crate) fn tap(&self, tap: impl Fn(&Event) + Send + Sync + 'static) {
        self.tap.get_or_init(|| Box::new(tap));
    }

    /// While this is on, what is meant for standard error goes to standard output.
    pub(crate) fn divert(&self, on: bool) {
        self.send(Message::Divert(on));
    }

    pub(crate) fn events(&self) -> &Events {
        &self.events
    }

    /// Prints lines.
    pub(crate) fn lines(&self, stream: Stream, lines: &[Line]) {
        self.send(Message::Text(stream, text::render(lines, stream.has_color(self.color))));
    }

    /// Prints lines after a blank one, unless they are the first.
    pub(crate) fn paragraph(&self, stream: Stream, lines: &[Line]) {
        if !lines.is_empty() {
            self.gap(stream);
            self.lines(stream, lines);
        }
    }

    /// Says what a command has done.
    pub(crate) fn note(&self, text: impl AsRef<str>) {
        self.lines(Stream::Err, &[Line::plain(text)]);
    }

    /// Prints a blank line, unless nothing has been printed yet.
    pub(crate) fn gap(&self, stream: Stream) {
        self.send(Message::Gap(stream));
    }

    /// Begins a line that the user is to complete.
    pub(crate) async fn ask(&self, question: Line) {
        let question = question.render(Stream::Err.has_color(self.color));
        self.send(Message::Text(Stream::Err, question + " "));
        // A failure to write is reported when the command ends.
        let _ = self.flush().await;
    }

    /// Prints a result and a line end. A pipe gets it byte for byte.
    pub(crate) fn value(&self, text: &str) {
        if Stream::Out.is_terminal() {
            self.lines(Stream::Out, &text.split('\n').map(Line::plain).collect::<Vec<_>>());
        } else {
            self.send(Message::Text(Stream::Out, format!("{text}\n")));
        }
    }

    pub(crate) fn json(&self, json: &serde_json::Value) {
        self.send(Message::Text(Stream::Out, json::render(json)));
    }

    pub(crate) fn problem(&self, problem: &Problem) {
        self.paragraph(Stream::Err, &words::problem(problem, &[]));
    }

    /// Shows the events that come while `work` runs, and returns what they add up to.
    pub(crate) async fn follow<T>(
        &self,
        model: Model,
        work: impl Future<Output = T>,
    ) -> (Model, T) {
        self.send(Message::Begin(Box::new(model), Instant::now()));
        let result = work.await;
        let (reply, model) = oneshot::channel();
        self.send(Message::End(reply, Instant::now()));
        (model.await.unwrap_or_default(), result)
    }

    /// Prints what a run changed, or would.
    pub(crate) fn changes(&self, stream: Stream, model: &Model, detail: Detail) {
        // A pipe has had a line for each step as it ended.
        if model.preview || detail != Detail::Reasons || Stream::Err.is_screen() {
            let width = stream.is_screen().then(|| terminal::size(stream).0);
            self.paragraph(stream, &report::changes(model, detail, width));
        }
        if model.preview && !model.outputs.is_empty() {
            let title = Line::new(Tone::Strong, "Changed outputs:");
            self.paragraph(stream, &text::titled(title, diff::listed(&model.outputs, detail), 4));
        }
    }

    pub(crate) fn errors(&self, model: &Model) {
        report::errors(model).iter().for_each(|error| self.paragraph(Stream::Err, error));
    }

    /// Prints the end of a plan that is about to be carried out.
    pub(crate) fn plan_counts(&self, stream: Stream, model: &Model) {
        self.paragraph(stream, &[report::counts("Plan:", model)]);
    }

    /// Prints the end of a run's report: outputs, counts and duration.
    pub(crate) fn conclusion(&self, stream: Stream, model: &Model, outputs: &Map) {
        self.paragraph(stream, &report::outputs(outputs));
        self.paragraph(stream, &report::totals(model));
    }

    /// Prints named values as a result.
    pub(crate) fn properties(&self, map: &Map) {
        self.lines(Stream::Out, &diff::properties(map, Tone::Plain));
    }

    /// Takes down whatever is being redrawn, for a command that is abandoned.
    pub(crate) fn abandon(&self) {
        self.send(Message::Abandon);
    }

    /// Waits until all is written. Fails if a result was lost, other than to a reader that left.
    pub(crate) async fn flush(&self) -> Result<(), Problem> {
        let (reply, written) = oneshot::channel();
        self.send(Message::Flush(reply));
        written.await.unwrap_or_else(|_| Err(Problem::new("the display has stopped")))
    }

    fn send(&self, message: Message) {
        // If the thread is gone, `flush` says so.
        let _ = self.queue.send(message);
    }
}
