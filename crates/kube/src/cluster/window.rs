//! How many requests may be under way at once: fewer when the server is short of room, or slow.

use std::{sync::Mutex, time::Duration};

use http::StatusCode;
use plumb_core::lock;
use tokio::{sync::Notify, time::Instant};

/// A server that takes longer than this even over its fastest answer has a queue.
const SLOW: Duration = Duration::from_secs(1);
/// Slowness alone narrows the window to this. A 429 narrows it down to one request.
const LEAST_WHEN_SLOW: usize = 8;

/// Lets requests through in the order of asking.
#[derive(Default)]
pub(super) struct Window {
    state: Mutex<State>,
    queue: tokio::sync::Mutex<()>,
    freed: Notify,
}

/// Held while a request is under way.
pub(super) struct Place<'a> {
    window: &'a Window,
    round: u64,
    taken: Instant,
}

impl Window {
    pub(super) async fn enter(&self) -> Place<'_> {
        let _first = self.queue.lock().await;
        loop {
            if let Some(round) = lock(&self.state).admit() {
                return Place { window: self, round, taken: Instant::now() };
            }
            self.freed.notified().await;
        }
    }
}

impl Place<'_> {
    /// Gives the place up, with what the request has shown of the server.
    pub(super) fn answered(self, status: StatusCode) {
        let mut state = lock(&self.window.state);
        match status {
            StatusCode::TOO_MANY_REQUESTS => state.turned_away(self.round),
            _ => state.served(self.round, self.taken.elapsed()),
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        lock(&self.window.state).under_way -= 1;
        self.window.freed.notify_one();
    }
}

/// The width changes once a round, and only by the answers to what was sent in that round.
#[derive(Debug, Default)]
struct State {
    /// `None` until the server has asked for restraint. `--parallel` is the limit until then.
    width: Option<usize>,
    under_way: usize,
    round: u64,
    /// Of this round: the most that were under way, how many were served, and the fastest.
    peak: usize,
    served: usize,
    fastest: Option<Duration>,
    /// The fastest answer of the last round, if that narrowed the window for being slow.
    slow_before: Option<Duration>,
    /// How long this server takes when the load is not ours.
    usual: Duration,
}

impl State {
    fn admit(&mut self) -> Option<u64> {
        if self.width.is_some_and(|width| self.under_way >= width) {
            return None;
        }
        self.under_way += 1;
        self.peak = self.peak.max(self.under_way);
        Some(self.round)
    }

    fn turned_away(&mut self, round: u64) {
        if round == self.round {
            self.slow_before = None;
            self.begin_round(Some((self.peak / 2).max(1)));
        }
    }

    fn served(&mut self, round: u64, took: Duration) {
        if round != self.round {
            return;
        }
        self.served += 1;
        let fastest = *self.fastest.insert(self.fastest.map_or(took, |it| it.min(took)));
        if self.served < self.peak {
            return;
        }
        // If fewer requests were no faster, it is a slow webhook or link, and not a queue of ours.
        let is_in_vain = self.slow_before.take().is_some_and(|before| fastest >= before * 9 / 10);
        self.usual = if is_in_vain { fastest } else { self.usual.min(fastest) };
        if fastest > SLOW.max(self.usual * 2) && self.peak > LEAST_WHEN_SLOW {
            self.slow_before = Some(fastest);
            self.begin_round(Some((self.peak * 3 / 4).max(LEAST_WHEN_SLOW)));
        } else {
            self.begin_round(self.width.map(|width| width + usize::from(self.peak >= width)));
        }
    }

    fn begin_round(&mut self, width: Option<usize>) {
        (self.width, self.round) = (width, self.round + 1);
        (self.peak, self.served, self.fastest) = (0, 0, None);
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::sleep;

    use super::*;

    const CLIENTS: usize = 32;

    /// How many requests were under way as each was sent, to a `server` that is told that number,
    /// and says how long it takes and whether it turns the request away.
    async fn load(window: &Window, server: impl Fn(usize) -> (u64, bool)) -> Vec<usize> {
        let seen = Mutex::new(Vec::new());
        let client = || async {
            for _ in 0..100 {
                let place = window.enter().await;
                let under_way = lock(&window.state).under_way;
                lock(&seen).push(under_way);
                let (milliseconds, is_turned_away) = server(under_way);
                sleep(Duration::from_millis(milliseconds)).await;
                place.answered(if is_turned_away {
                    StatusCode::TOO_MANY_REQUESTS
                } else {
                    StatusCode::OK
                });
            }
        };
        join_all((0..CLIENTS).map(|_| client())).await;
        seen.into_inner().unwrap()
    }

    /// The most under way, well after the start and before the end.
    fn settled(seen: &[usize]) -> usize {
        *seen[seen.len() / 2..seen.len() * 3 / 4].iter().max().unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn it_narrows_to_what_a_server_has_room_for_and_widens_again() {
        let window = Window::default();
        let seen = load(&window, |under_way| (10, under_way > 6)).await;
        assert!((6..=9).contains(&settled(&seen)), "{seen:?}");
        assert!(seen.iter().filter(|it| **it > 6).count() < seen.len() / 3);
        assert_eq!(settled(&load(&window, |_| (10, false)).await), CLIENTS);
    }

    #[tokio::test(start_paused = true)]
    async fn it_narrows_for_a_queue_and_not_for_a_server_that_is_always_slow() {
        let queued = load(&Window::default(), |under_way| (under_way as u64 * 100, false)).await;
        assert!(settled(&queued) <= CLIENTS / 2, "{queued:?}");
        assert_eq!(settled(&load(&Window::default(), |_| (3000, false)).await), CLIENTS);
    }
}
