//! Carries helm's requests through the provider's own connection.
//!
//! A write that is refused for a reason that can heal is sent again here. helm only sees it take
//! longer, and so leaves no failed revision.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use http::{Method, Request, Response};
use plumb_helm::{Body, Bytes};
use tokio::time::{Instant, sleep};

use crate::{
    cluster::{ApiError, Class, Fact},
    provider::Session,
};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct Relay<'a> {
    session: &'a Session<'a>,
    began: Instant,
    /// For how long writes are sent again.
    patience: Duration,
    /// Each that waits for its next try has a clone, which goes even if helm hangs up.
    held: Arc<()>,
}

impl<'a> Relay<'a> {
    pub(super) fn new(session: &'a Session<'a>, patience: Duration) -> Self {
        Self { session, began: Instant::now(), patience, held: Arc::default() }
    }

    /// Whether the screen says why a write waits.
    pub(super) fn holds_a_write(&self) -> bool {
        Arc::strong_count(&self.held) > 1
    }

    /// What a refused write waits for, if that is still worth it.
    fn remedy(&self, error: &ApiError) -> Option<String> {
        let (reason, patience) = match error.class() {
            Class::Unsettled | Class::Busy => (error.to_string(), None),
            Class::Absent { resource, name } if resource == "namespaces" => (
                format!("Namespace `{name}` does not exist yet"),
                self.session.patience(&Fact::DeclaresNamespace(name)),
            ),
            _ => return None,
        };
        let limit = patience.map_or(self.patience, |it| it.min(self.patience));
        (self.began.elapsed() < limit).then_some(reason)
    }
}

#[async_trait]
impl plumb_helm::Relay for Relay<'_> {
    fn server(&self) -> &str {
        &self.session.cluster.site.server
    }

    async fn send(&self, request: Request<Bytes>) -> Result<Response<Body>, String> {
        let (method, mut pause) = (request.method(), FIRST_PAUSE);
        loop {
            let (answer, error) = self.session.cluster.api.forward(&request).await;
            // Only to a creation does a missing Namespace mean that it has yet to come.
            let error = error.filter(|it| match it.class() {
                Class::Absent { .. } => method == Method::POST,
                _ => method != Method::GET || it.is_unsent(),
            });
            let Some(reason) = error.and_then(|it| self.remedy(&it)) else { return answer };
            self.session.cx.waiting(reason);
            let _held = self.held.clone();
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}
