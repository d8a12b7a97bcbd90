//! Ports and HTTP servers on loopback.

use std::{convert::Infallible, io, net::Ipv4Addr, time::Duration};

use bytes::Bytes;
use http::Request;
use http_body_util::{BodyExt as _, Full, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use plumb_core::MAX_INPUT_BYTES;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinSet,
};

use super::answer::Answer;

/// A port that is ours, and refuses connections until it is listened on.
pub(super) struct Port {
    socket: TcpSocket,
    pub(super) number: u16,
}

impl Port {
    pub(super) fn reserve() -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        Ok(Self { number: socket.local_addr()?.port(), socket })
    }

    pub(super) fn listen(self) -> io::Result<TcpListener> {
        self.socket.listen(1024)
    }
}

/// Runs `serve` for each connection. Dropping this ends them all.
pub(super) async fn accept<F>(listener: &TcpListener, serve: impl Fn(TcpStream) -> F) -> Infallible
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((caller, _)) => {
                let _ = caller.set_nodelay(true);
                connections.spawn(serve(caller));
            }
            // Out of file descriptors, until some connections have ended.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

/// Answers the requests of one connection. Each is carried out even if its caller hangs up.
pub(super) async fn converse<F>(
    caller: impl AsyncRead + AsyncWrite + Unpin,
    answer: impl Fn(Request<Bytes>) -> F + Clone,
) where
    F: Future<Output = Answer> + Send + 'static,
{
    let service = service_fn(move |request: Request<Incoming>| {
        let answer = answer.clone();
        async move {
            let (head, body) = request.into_parts();
            let body = Limited::new(body, MAX_INPUT_BYTES).collect().await;
            let request = Request::from_parts(head, body.map_err(io::Error::other)?.to_bytes());
            io::Result::Ok(tokio::spawn(answer(request)).await?.map(Full::new))
        }
    });
    // A caller that breaks off has nobody to be told.
    let _ = http1::Builder::new().serve_connection(TokioIo::new(caller), service).await;
}
