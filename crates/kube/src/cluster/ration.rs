//! Bounds the requests that waiting makes by the clock, however many objects wait.

use std::time::Duration;

use tokio::{
    sync::Mutex,
    time::{Instant, sleep_until},
};

const INTERVAL: Duration = Duration::from_millis(100);

/// Gives out ten turns a second, in the order of asking. One who gives up uses none.
#[derive(Default)]
pub(crate) struct Ration(Mutex<Option<Instant>>);

impl Ration {
    pub(crate) async fn turn(&self) {
        let mut last = self.0.lock().await;
        if let Some(last) = *last {
            sleep_until(last + INTERVAL).await;
        }
        *last = Some(Instant::now());
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt as _, future::join_all};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn turns_are_spaced_and_one_that_is_given_up_is_not_lost() {
        let (ration, began) = (Ration::default(), Instant::now());
        let turn = || ration.turn().map(|()| began.elapsed().as_millis());
        assert_eq!(join_all([turn(), turn(), turn()]).await, [0, 100, 200]);
        assert_eq!(turn().now_or_never(), None);
        assert_eq!(turn().await, 300);
    }
}
