//! The display's thread: the only code that writes to standard output and standard error.

use std::{
    io::{self, Write as _},
    os::{
        fd::{AsFd as _, BorrowedFd},
        unix::fs::MetadataExt as _,
    },
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::{Duration, Instant},
};

use plumb_core::{
    Event, Problem,
    event::{Diagnostic, Progress, Severity},
};
use tokio::sync::oneshot;

use super::{
    Stream,
    live::{self, Activity},
    log,
    model::Model,
    text::{self, Line},
};
use crate::terminal::{self, Silence};

const TICK: Duration = Duration::from_millis(100);

/// Events come in floods. To be woken for each would cost their senders more than the events do.
const REST: Duration = Duration::from_millis(4);

pub(super) enum Message {
    Event(Event, Instant),
    Text(Stream, String),
    /// A blank line, unless nothing has been printed yet.
    Gap(Stream),
    Begin(Box<Model>, Instant),
    End(oneshot::Sender<Model>, Instant),
    Divert(bool),
    Abandon,
    Flush(oneshot::Sender<Result<(), Problem>>),
}

pub(super) struct Screen {
    color: bool,
    /// Whether standard error can be redrawn.
    live: bool,
    /// Whether text for standard error goes to standard output.
    diverted: bool,
    started: Instant,
    run: Option<(Model, Instant)>,
    /// Those that came before a run, such as of its configuration. They count as the run's.
    warnings: Vec<Diagnostic>,
    activities: Vec<Activity>,
    /// The activity that a pipe last heard of. One that comes in stages is named once.
    announced: String,
    /// Text for standard error that goes above the next frame.
    pending: String,
    /// The width of each line of the frame on screen.
    drawn: Vec<usize>,
    /// Held while a frame is up, since an echoed Enter would move the cursor under it.
    silence: Option<Silence>,
    /// The streams that have been written to.
    used: Vec<Stream>,
    lost: Option<Problem>,
}

impl Screen {
    pub(super) fn new(color: bool) -> Self {
        Self {
            color,
            live: Stream::Err.is_screen(),
            diverted: false,
            started: Instant::now(),
            run: None,
            warnings: Vec::new(),
            activities: Vec::new(),
            announced: String::new(),
            pending: String::new(),
            drawn: Vec::new(),
            silence: None,
            used: Vec::new(),
            lost: None,
        }
    }

    pub(super) fn serve(mut self, messages: &Receiver<Message>) {
        let (mut next_draw, mut rest) = (Instant::now() + TICK, Duration::ZERO);
        loop {
            let next = messages.try_recv().or_else(|_| {
                std::thread::sleep(std::mem::take(&mut rest));
                messages.recv_timeout(next_draw.saturating_duration_since(Instant::now()))
            });
            match next {
                Ok(message) => {
                    rest =
                        if matches!(message, Message::Event(..)) { REST } else { Duration::ZERO };
                    self.take(message);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if Instant::now() >= next_draw {
                self.draw();
                next_draw = Instant::now() + TICK;
            }
        }
    }

    fn take(&mut self, message: Message) {
        match message {
            Message::Event(event, time) => self.event(&event, time),
            Message::Text(stream, text) => self.print(stream, &text),
            Message::Gap(stream) => {
                let stream = self.route(stream);
                if self.used.contains(&stream) || (!self.used.is_empty() && streams_are_one()) {
                    self.print(stream, "\n");
                }
            }
            Message::Begin(mut model, time) => {
                model.diagnostics.append(&mut self.warnings);
                self.run = Some((*model, time));
            }
            Message::End(reply, time) => {
                if let Some((mut model, began)) = self.run.take() {
                    model.elapsed = time.duration_since(began);
                    let _ = reply.send(model);
                }
            }
            Message::Divert(on) => self.diverted = on,
            Message::Abandon => {
                (self.run, self.live, self.diverted) = (None, false, false);
                self.activities.clear();
            }
            Message::Flush(reply) => {
                self.draw();
                let _ = reply.send(self.lost.clone().map_or(Ok(()), Err));
            }
        }
    }

    fn event(&mut self, event: &Event, time: Instant) {
        let mut lines = match event {
            Event::Output(line) => text::foreign(line),
            // The errors of a run are listed at its end.
            Event::Diagnostic(it) if it.severity < Severity::Error || self.run.is_none() => {
                log::diagnostic(it)
            }
            Event::Activity { name, progress } => self.activity(name, *progress, time),
            _ => Vec::new(),
        };
        if let (Event::Diagnostic(it), None) = (event, &self.run)
            && it.severity == Severity::Warning
        {
            self.warnings.push(it.clone());
        }
        if let Some((model, began)) = &mut self.run
            && let Some(row) = model.apply(event, time.duration_since(*began))
            && !self.live
        {
            lines.extend(log::step(&model.rows[row], model.preview));
        }
        self.print(Stream::Err, &text::render(&lines, self.color));
    }

    /// Returns what a pipe gets in place of a progress bar.
    fn activity(&mut self, name: &str, progress: Progress, time: Instant) -> Vec<Line> {
        match (self.activities.iter().position(|known| known.name == name), progress) {
            (Some(at), Progress::Ended) => drop(self.activities.remove(at)),
            (Some(at), _) => self.activities[at].progress = progress,
            (None, Progress::Ended) => {}
            (None, _) => {
                let began = time.duration_since(self.started);
                self.activities.push(Activity { name: name.to_owned(), progress, began });
                if !self.live && std::mem::replace(&mut self.announced, name.to_owned()) != name {
                    return vec![Line::plain(format!("{name}..."))];
                }
            }
        }
        Vec::new()
    }

    fn route(&self, stream: Stream) -> Stream {
        if self.diverted { Stream::Out } else { stream }
    }

    fn print(&mut self, stream: Stream, text: &str) {
        let stream = self.route(stream);
        if text.is_empty() {
            return;
        }
        if !self.used.contains(&stream) {
            self.used.push(stream);
        }
        if stream == Stream::Err {
            return self.pending.push_str(text);
        }
        self.show(&[]);
        let mut out = io::stdout().lock();
        match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                self.lost = Some(Problem::caused("cannot write to standard output", &error));
            }
            _ => {}
        }
    }

    fn draw(&mut self) {
        if !self.live || (self.run.is_none() && self.activities.is_empty()) {
            return self.show(&[]);
        }
        if let Some((model, began)) = &mut self.run {
            model.elapsed = began.elapsed();
        }
        // The cursor needs a line, and a full line makes some terminals wrap.
        let (width, height) = terminal::size(Stream::Err);
        let room = (width.saturating_sub(1), height.saturating_sub(1));
        let run = self.run.as_ref().map(|(model, _)| model);
        self.show(&live::frame(&self.activities, run, self.started.elapsed(), room));
    }

    /// Puts the pending text and `frame` in place of the last frame, in one write.
    fn show(&mut self, frame: &[Line]) {
        let mut text = std::mem::take(&mut self.pending);
        if !self.drawn.is_empty() {
            // A terminal that was made narrower has wrapped the old lines.
            let width = terminal::size(Stream::Err).0;
            let rows: usize = self.drawn.iter().map(|line| line.div_ceil(width).max(1)).sum();
            let erase = if text.is_empty() && !frame.is_empty() { "" } else { "\x1b[J" };
            text.insert_str(0, &format!("\r\x1b[{rows}A{erase}"));
        }
        self.drawn.clear();
        if frame.is_empty() {
            self.silence = None;
        } else {
            self.silence.get_or_insert_with(Silence::begin);
            // Wrapping is off meanwhile, in case the terminal measures some character otherwise.
            text += "\x1b[?7l";
            for line in frame {
                text += &format!("\x1b[2K{}\n", line.render(self.color));
                self.drawn.push(line.width());
            }
            text += "\x1b[?7h\x1b[J";
        }
        // There is nowhere left to report a failure to.
        let _ = io::stderr().write_all(text.as_bytes());
    }
}

/// Whether both streams lead to the same terminal, pipe or file.
fn streams_are_one() -> bool {
    let identity = |stream: BorrowedFd<'_>| {
        let metadata = std::fs::File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?;
        Some((metadata.dev(), metadata.ino()))
    };
    identity(io::stdout().as_fd()) == identity(io::stderr().as_fd())
}
