//! How fast requests are sent, and how long each may take.

use std::{sync::Mutex, time::Duration};

use http::{HeaderMap, StatusCode, header};
use plumb_core::lock;
use tokio::time::Instant;

/// The server gives up on a request after a minute, so by then the connection is dead.
const TIMEOUT: Duration = Duration::from_secs(70);
// Pulumi's values, for the one of the two that is not given.
const QPS: f64 = 50.0;
const BURST: u32 = 120;

const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// How long an overloaded server asks to be left alone.
pub(super) fn retry_after(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    let seconds = headers.get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    (status == StatusCode::TOO_MANY_REQUESTS)
        .then(|| Duration::from_secs(seconds).min(LONGEST_PAUSE))
}

/// A provider's `kubeClientSettings`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Limits {
    pub(crate) qps: Option<f64>,
    pub(crate) burst: Option<u32>,
    pub(crate) timeout: Option<Duration>,
}

/// Spaces requests out. Without `qps` or `burst`, that is left to the server's own fairness.
pub(super) struct Pace {
    pub(super) timeout: Duration,
    interval: Duration,
    /// How far ahead of an even pace requests may be.
    lead: Duration,
    /// When the next request would be due at an even pace.
    due: Mutex<Instant>,
}

impl Pace {
    pub(super) fn new(Limits { qps, burst, timeout }: Limits) -> Self {
        let interval = qps.or(burst.map(|_| QPS)).map(|qps| Duration::try_from_secs_f64(1.0 / qps));
        let interval = interval.and_then(Result::ok).unwrap_or_default();
        let lead = interval.saturating_mul(burst.unwrap_or(BURST).saturating_sub(1));
        Self { timeout: timeout.unwrap_or(TIMEOUT), interval, lead, due: Instant::now().into() }
    }

    pub(super) async fn turn(&self) {
        let delay = self.delay(Instant::now());
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
    }

    fn delay(&self, now: Instant) -> Duration {
        let mut due = lock(&self.due);
        let delay = due.saturating_duration_since(now).saturating_sub(self.lead);
        *due = now.max(*due) + self.interval;
        delay
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overloaded_server_gets_the_pause_that_it_asks_for() {
        let pause = |code, value: &str| {
            let headers = HeaderMap::from_iter([(header::RETRY_AFTER, value.parse().unwrap())]);
            retry_after(StatusCode::from_u16(code).unwrap(), &headers).map(|it| it.as_secs())
        };
        let pauses = [pause(429, "2"), pause(429, "900"), pause(429, "soon"), pause(500, "2")];
        assert_eq!(pauses, [Some(2), Some(8), None, None]);
    }

    #[test]
    fn a_burst_goes_at_once_and_the_rest_at_the_given_rate() {
        let delays = |qps, burst| {
            let (pace, now) = (Pace::new(Limits { qps, burst, timeout: None }), Instant::now());
            [(); 4].map(|()| pace.delay(now).as_millis())
        };
        assert_eq!(delays(Some(4.0), Some(2)), [0, 0, 250, 500]);
        assert_eq!(delays(None, Some(1)), [0, 20, 40, 60]);
        assert_eq!(delays(None, None), [0; 4]);
    }
}
