//! Ctrl-C and its kin: the first asks the command to stop, and the second abandons it.

use std::{
    io,
    time::{Duration, Instant},
};

use plumb_core::{Problem, event::Severity};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::{
    display::{Stream, Ui},
    terminal,
};

/// The exit code after a signal, as shells give it for Ctrl-C.
pub(crate) const EXIT_CODE: u8 = 130;

/// How long an abandoned command gets to remove its temporary files.
const LAST_MOMENT: Duration = Duration::from_secs(1);

/// Signals this close together are one request: `timeout` signals a child and then its group.
const ONE_REQUEST: Duration = Duration::from_millis(100);

#[derive(Clone, Default)]
pub(crate) struct Signals {
    /// Cancelled by the first signal.
    pub(crate) stop: CancellationToken,
    /// Cancelled by the second.
    pub(crate) abandon: CancellationToken,
}

impl Signals {
    pub(crate) fn listen(ui: Ui) -> io::Result<Self> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = (!under_nohup()).then(|| signal(SignalKind::hangup())).transpose()?;
        let signals = Self::default();
        let Self { stop, abandon } = signals.clone();
        tokio::spawn(async move {
            let mut next = async || {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                    () = once(&mut hangup) => {}
                }
            };
            next().await;
            let notice = "stopping; writes in flight finish first (Ctrl-C again leaves at once)";
            // This also ends the line of a prompt, or of an echoed `^C`.
            ui.gap(Stream::Err);
            ui.events().say(Severity::Warning, notice);
            stop.cancel();
            let first = Instant::now();
            loop {
                next().await;
                if first.elapsed() >= ONE_REQUEST {
                    break;
                }
            }
            abandon.cancel();
            std::thread::spawn(|| {
                std::thread::sleep(LAST_MOMENT);
                terminal::restore();
                std::process::exit(EXIT_CODE.into());
            });
        });
        Ok(signals)
    }

    /// Runs work that is safe to drop halfway, and drops it at the first signal.
    pub(crate) async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        let result = self.stop.run_until_cancelled(work).await;
        result.unwrap_or_else(|| Err(Problem::new("interrupted")))
    }
}

/// A terminal that closes sends two hangups, one through the shell, and they are one request.
async fn once(hangup: &mut Option<Signal>) {
    match hangup {
        Some(signal) => drop(signal.recv().await),
        None => std::future::pending().await,
    }
    *hangup = None;
}

/// Whether hangups were ignored when plumb started. Only Linux tells.
fn under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).is_some_and(|it| it & 1 == 1)
}

/// The error after a second signal.
pub(crate) fn abandoned() -> Problem {
    Problem::new("interrupted twice, so plumb left at once")
        .detail("Writes that were in flight may or may not have happened. The next run finds out.")
}
