//! Where a session can be reached, and for how long.

use std::{io, net::Ipv4Addr};

use plumb_core::{MAX_INPUT_BYTES, Problem};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, UnixListener},
    sync::OnceCell,
};
use tokio_stream::{Stream, StreamExt as _, wrappers::UnixListenerStream};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tonic::transport::{Server, server::TcpIncoming};
use tower::layer::layer_fn;

use super::{Session, engine, soak::Soaking, turnstile};
use crate::{lines, wire::proto::resource_monitor_server::ResourceMonitorServer};

#[derive(Default)]
pub(super) struct Listeners {
    servers: TaskTracker,
    stop: CancellationToken,
    loopback: OnceCell<String>,
}

impl Session {
    /// Awaits `program`, and then its last requests. After that, or when this is dropped, the
    /// session listens no more, so start listening inside `program` or just before this.
    pub(crate) async fn serve_during<T>(&self, program: impl Future<Output = T>) -> T {
        let Listeners { servers, stop, .. } = &self.listeners;
        let serving = stop.drop_guard_ref();
        let outcome = program.await;
        drop(serving);
        servers.close();
        let _ = tokio::time::timeout(lines::LINGER, servers.wait()).await;
        outcome
    }

    /// Serves on a Unix socket.
    pub(crate) fn listen(&self, socket: UnixListener) {
        self.serve(UnixListenerStream::new(socket));
    }

    /// The `127.0.0.1:port` of both services, for whoever cannot dial a Unix socket. Any local user
    /// can reach a port, so it is opened only on first need.
    pub(crate) async fn loopback_address(&self) -> Result<String, Problem> {
        let open = async || {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            let address = listener.local_addr()?.to_string();
            self.serve(TcpIncoming::from(listener).with_nodelay(Some(true)));
            io::Result::Ok(address)
        };
        let address = self.listeners.loopback.get_or_try_init(open).await;
        address.cloned().map_err(|error| Problem::caused("cannot listen on 127.0.0.1", &error))
    }

    fn serve<C>(&self, connections: impl Stream<Item = io::Result<C>> + Send + 'static)
    where
        C: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let Some(session) = self.this.upgrade() else { return };
        let monitor = ResourceMonitorServer::from_arc(session.clone());
        let told = session.clone();
        let engine = engine::service(move |diagnostic| told.tell(diagnostic));
        let stop = self.listeners.stop.clone().cancelled_owned();
        let gated = session.clone();
        let server = Server::builder()
            .layer(layer_fn(move |routes| turnstile::before(routes, gated.clone())))
            // A registration holds its stream while its resource gets ready. Any limit could shut
            // out the very resource that the others wait for.
            .max_concurrent_streams(None)
            .add_service(monitor.max_decoding_message_size(MAX_INPUT_BYTES))
            .add_service(engine)
            .serve_with_incoming_shutdown(connections.map(|it| it.map(Soaking::new)), stop);
        self.listeners.servers.spawn(async move {
            if let Err(error) = server.await {
                session.refuse(Problem::caused("cannot serve the program", &error));
            }
        });
    }
}
