//! `--event-log`: a run's events on their way to a file, or to a script's listener.

use std::{
    io::Write as _,
    sync::{Arc, Mutex, PoisonError},
};

use fs_err::os::unix::fs::OpenOptionsExt as _;
use jiff::Timestamp;
use plumb_core::Problem;
use plumb_host::EventStream;
use serde_json::{Value as Json, json};
use tokio::{
    sync::mpsc::{self, UnboundedReceiver, UnboundedSender},
    task::JoinHandle,
};

use crate::{context::Context, display::engine_events::Translator};

pub(super) struct EventLog {
    /// `None` once the log is closed.
    feed: Arc<Mutex<Option<Feed>>>,
    delivery: JoinHandle<Result<(), Problem>>,
}

struct Feed {
    translator: Translator,
    sequence: u64,
    muted: bool,
    queue: UnboundedSender<String>,
}

impl EventLog {
    /// Starts to log the command's events.
    pub(super) async fn open(target: &str, cx: &Context) -> Result<Self, Problem> {
        let (queue, events) = mpsc::unbounded_channel();
        let delivery = match target.strip_prefix("tcp://") {
            Some(address) => tokio::spawn(EventStream::connect(address).await?.send(events)),
            None => {
                let mut options = fs_err::OpenOptions::new();
                let file = options.create(true).write(true).truncate(true).mode(0o600);
                let file = file.open(cx.path(target.as_ref())).map_err(unwritable)?;
                tokio::task::spawn_blocking(|| write(file, events))
            }
        };
        let feed = Feed { translator: Translator::default(), sequence: 0, muted: false, queue };
        let feed = Arc::new(Mutex::new(Some(feed)));
        // Weak, so that an abandoned command closes the log too.
        let tapped = Arc::downgrade(&feed);
        cx.ui.tap(move |event| {
            if let Some(feed) = tapped.upgrade() {
                send(&feed, |translator| translator.event(event));
            }
        });
        Ok(Self { feed, delivery })
    }

    pub(super) fn send(&self, make: impl FnOnce(&mut Translator) -> Vec<Json>) {
        send(&self.feed, make);
    }

    /// While muted, events are left out.
    pub(super) fn mute(&self, muted: bool) {
        if let Some(feed) = &mut *self.feed.lock().unwrap_or_else(PoisonError::into_inner) {
            feed.muted = muted;
        }
    }

    /// Ends the log with the event that readers stop at, and waits until they have it.
    pub(super) async fn close(self, failure: Option<&Problem>) -> Result<(), Problem> {
        self.send(|_| Translator::close(failure));
        self.feed.lock().unwrap_or_else(PoisonError::into_inner).take();
        self.delivery.await.map_err(|error| Problem::caused("the event log has stopped", &error))?
    }
}

fn send(feed: &Mutex<Option<Feed>>, make: impl FnOnce(&mut Translator) -> Vec<Json>) {
    let Some(feed) = &mut *feed.lock().unwrap_or_else(PoisonError::into_inner) else { return };
    if feed.muted {
        return;
    }
    for mut event in make(&mut feed.translator) {
        event["sequence"] = json!(feed.sequence);
        event["timestamp"] = json!(Timestamp::now().as_second());
        feed.sequence += 1;
        // If the delivery has failed, `close` says so.
        let _ = feed.queue.send(event.to_string());
    }
}

fn write(mut file: fs_err::File, mut events: UnboundedReceiver<String>) -> Result<(), Problem> {
    std::iter::from_fn(|| events.blocking_recv())
        .try_for_each(|event| file.write_all((event + "\n").as_bytes()))
        .map_err(unwritable)
}

fn unwritable(error: std::io::Error) -> Problem {
    Problem::caused("cannot write the event log", &error)
}
