//! Keeps registrations undecoded until the monitor has room for them.
//!
//! An SDK sends all that it can at once. As bytes, ten thousand requests take little memory.

use std::sync::Arc;

use http::Request;
use http_body_util::{BodyStream, StreamBody};
use tokio::sync::Mutex;
use tokio_stream::StreamExt as _;
use tonic::{body::Body, service::Routes};
use tower::{Service, ServiceExt as _, service_fn};

use super::Session;

/// The calls that declare something, which must keep their order.
const REGISTRATIONS: &str = "/pulumirpc.ResourceMonitor/Register";
/// How much of a request is taken off the connection before its turn.
const READ_AHEAD: usize = 64 << 10;

pub(super) fn before(
    routes: Routes,
    session: Arc<Session>,
) -> impl Service<
    Request<Body>,
    Response = http::Response<Body>,
    Error = std::convert::Infallible,
    Future: Send,
> + Clone {
    // With all of them asking at once, all would hear of the same room.
    let line = Arc::new(Mutex::new(()));
    service_fn(move |mut request: Request<Body>| {
        let (routes, session, line) = (routes.clone(), session.clone(), line.clone());
        async move {
            if request.uri().path().starts_with(REGISTRATIONS) {
                let turn = async {
                    read_ahead(request.body_mut()).await;
                    let _first = line.lock().await;
                    session.monitor.room().await;
                };
                session.answer(turn).await;
            }
            routes.oneshot(request).await
        }
    })
}

/// Unread requests would hold up the connection's other calls, and many small ones look like an
/// attack to the HTTP/2 library.
async fn read_ahead(body: &mut Body) {
    let (mut frames, mut read, mut bytes) =
        (BodyStream::new(std::mem::take(body)).fuse(), Vec::new(), 0);
    while bytes < READ_AHEAD
        && let Some(frame) = frames.next().await
    {
        let data = frame.as_ref().ok().and_then(|frame| frame.data_ref());
        bytes += data.map_or(READ_AHEAD, |data| data.len());
        read.push(frame);
    }
    *body = Body::new(StreamBody::new(tokio_stream::iter(read).chain(frames)));
}
