//! The API server's only way out: an HTTP `CONNECT` relay that dials nothing but loopback.
//!
//! A webhook's URL or an `ExternalName` Service may name any host, and a rehearsal must not send
//! its objects there. Connections to the node go to its stand-in for the kubelet.

use std::{
    convert::Infallible,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Mutex,
    time::Duration,
};

use serde_json::{Value as Json, json};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpStream, UnixListener, UnixStream},
    sync::mpsc::UnboundedSender,
};

use crate::{
    layout::{Layout, if_present},
    node::kubelet,
};

const SOCKET: &str = "egress.sock";
const CONNECTED: &[u8] = b"HTTP/1.1 200 OK\r\n\r\n";

/// Sends the API server here for Services (`cluster`) and for URLs (`controlplane`).
pub(crate) fn configuration() -> Json {
    let relay = json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": SOCKET}}});
    let routes = ["cluster", "controlplane"].map(|name| json!({"name": name, "connection": relay}));
    json!({
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": routes,
    })
}

/// It passes through the servers' working directory, since the socket's full path may be too long.
pub(crate) fn listen(layout: &Layout) -> io::Result<UnixListener> {
    static WORKING_DIRECTORY: Mutex<()> = Mutex::new(());
    let _turn = WORKING_DIRECTORY.lock();
    if_present(fs_err::remove_file(layout.cluster().join(SOCKET)))?;
    std::env::set_current_dir(layout.cluster())?;
    let listener = UnixListener::bind(SOCKET);
    std::env::set_current_dir("/").and(listener)
}

pub(crate) async fn serve(listener: UnixListener, node: UnboundedSender<UnixStream>) -> Infallible {
    loop {
        match listener.accept().await {
            Ok((caller, _)) => drop(tokio::spawn(relay(caller, node.clone()))),
            // Out of file descriptors, until some relays have ended.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

/// Reads the head of an HTTP request, and returns what follows its method.
pub(crate) async fn request_target(caller: &mut (impl AsyncBufRead + Unpin)) -> io::Result<String> {
    let mut head = String::new();
    while caller.read_line(&mut head).await? > "\r\n".len() {}
    Ok(head.split(' ').nth(1).unwrap_or_default().into())
}

async fn relay(caller: UnixStream, node: UnboundedSender<UnixStream>) -> io::Result<()> {
    let mut caller = BufReader::new(caller);
    let target = request_target(&mut caller).await?;
    if target.split(':').next() == Some(kubelet::HOST) {
        // The caller sends no more until it has this answer, so the buffer holds nothing.
        caller.write_all(CONNECTED).await?;
        return node.send(caller.into_inner()).map_err(io::Error::other);
    }

    // The API server quotes a refusal's status line in its error.
    let Some(address) = on_loopback(&target) else {
        let refusal = "HTTP/1.1 403 the sandbox dials only loopback addresses\r\n\r\n";
        return caller.write_all(refusal.as_bytes()).await;
    };
    match TcpStream::connect(address).await {
        Ok(mut callee) => {
            callee.set_nodelay(true)?;
            caller.write_all(CONNECTED).await?;
            tokio::io::copy_bidirectional(&mut caller, &mut callee).await.map(drop)
        }
        Err(error) => {
            // In Go's words, which is what clients know from other clusters.
            let refusal =
                format!("HTTP/1.1 502 dial tcp {address}: connect: {}\r\n\r\n", error.kind());
            caller.write_all(refusal.as_bytes()).await
        }
    }
}

/// The address of `host:port`, if it is on loopback. No name is looked up.
fn on_loopback(target: &str) -> Option<SocketAddr> {
    match target.strip_prefix("localhost:") {
        Some(port) => Some((Ipv4Addr::LOCALHOST, port.parse().ok()?).into()),
        None => target.parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback()),
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    #[test]
    fn only_loopback_addresses_pass() {
        for (target, passes) in [
            ("127.0.0.1:8443", true),
            ("127.77.3.4:443", true),
            ("[::1]:443", true),
            ("localhost:443", true),
            ("localhost", false),
            ("localhost.example:443", false),
            ("127.0.0.1.example:443", false),
            ("192.0.2.1:443", false),
            ("", false),
        ] {
            assert_eq!(on_loopback(target).is_some(), passes, "{target}");
        }
    }

    #[tokio::test]
    async fn a_refusal_says_why() {
        let (mut caller, relayed) = UnixStream::pair().unwrap();
        caller.write_all(b"CONNECT nowhere HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n").await.unwrap();
        relay(relayed, tokio::sync::mpsc::unbounded_channel().0).await.unwrap();
        let mut answer = String::new();
        caller.read_to_string(&mut answer).await.unwrap();
        assert!(answer.starts_with("HTTP/1.1 403 the sandbox dials only loopback"), "{answer}");
    }
}
