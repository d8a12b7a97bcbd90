//! The client of the service on which the Automation API receives a run's events.

use plumb_core::Problem;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_stream::{StreamExt as _, wrappers::UnboundedReceiverStream};
use tonic::transport::{Channel, Endpoint};

use crate::wire::proto::{EventRequest, events_client::EventsClient};

/// A connection to a script that listens for events.
pub struct EventStream(EventsClient<Channel>);

impl EventStream {
    /// Connects to `host:port`.
    pub async fn connect(address: &str) -> Result<Self, Problem> {
        let failed = |error| {
            Problem::caused(format!("cannot reach the event listener at {address}"), &error)
        };
        let endpoint = Endpoint::from_shared(format!("http://{address}")).map_err(failed)?;
        Ok(Self(EventsClient::new(endpoint.connect().await.map_err(failed)?)))
    }

    /// Sends each JSON text until `events` is closed, and returns once the listener has them all.
    pub async fn send(mut self, events: UnboundedReceiver<String>) -> Result<(), Problem> {
        let requests = UnboundedReceiverStream::new(events).map(|event| EventRequest { event });
        self.0.stream_events(requests).await.map(drop).map_err(|status| {
            Problem::new("the event listener did not take every event").detail(status.message())
        })
    }
}
