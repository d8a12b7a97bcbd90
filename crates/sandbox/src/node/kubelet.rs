//! Answers the API server's requests for containers' logs, as a kubelet would.
//!
//! It has no port. The relay through which the server dials hands it those connections.

use std::io;

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, ResourceExt as _};
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::{
    io::{AsyncWriteExt as _, BufReader},
    net::UnixStream,
    sync::mpsc,
};
use tokio_rustls::TlsAcceptor;

use super::behaviour::Behaviour;
use crate::{credentials, egress::request_target};

/// The node's address. No name under `.invalid` resolves.
pub(crate) const HOST: &str = "node.sandbox.invalid";

pub(crate) struct Kubelet {
    callers: mpsc::UnboundedReceiver<UnixStream>,
    tls: TlsAcceptor,
}

impl Kubelet {
    /// A kubelet, and where to send its callers. The API server checks no kubelet's certificate.
    pub(crate) fn new() -> io::Result<(Self, mpsc::UnboundedSender<UnixStream>)> {
        let identity =
            rcgen::generate_simple_self_signed([HOST.into()]).map_err(io::Error::other)?;
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let tls = credentials::tls(vec![identity.cert.der().clone()], key.into())?;
        let (door, callers) = mpsc::unbounded_channel();
        Ok((Self { callers, tls }, door))
    }

    pub(super) async fn serve(mut self, client: &Client) {
        while let Some(caller) = self.callers.recv().await {
            tokio::spawn(answer(self.tls.clone(), caller, client.clone()));
        }
    }
}

async fn answer(tls: TlsAcceptor, caller: UnixStream, client: Client) -> io::Result<()> {
    let mut caller = BufReader::new(tls.accept(caller).await?);
    let target = request_target(&mut caller).await?;
    let (path, query) = target.split_once('?').unwrap_or((&target, ""));
    let result = match path.split('/').collect::<Vec<_>>()[..] {
        ["", "containerLogs", namespace, pod, container] => {
            let pod = Api::<Pod>::namespaced(client, namespace).get(pod).await;
            pod.map_err(|error| error.to_string()).and_then(|pod| log(&pod, container, query))
        }
        _ => Err("no container runs in the sandbox".into()),
    };
    let (status, body) = result.map_or_else(|why| ("400 Bad Request", why), |log| ("200 OK", log));
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    caller.write_all((head + &body).as_bytes()).await?;
    caller.shutdown().await
}

/// The lines of a container's log that `query` asks for, or why there are none.
fn log(pod: &Pod, container: &str, query: &str) -> Result<String, String> {
    let option = |name| query.split('&').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
    let statuses = pod.status.iter().flat_map(|it| it.container_statuses.iter().flatten());
    let has_restarted = statuses.into_iter().any(|it| it.name == container && it.restart_count > 0);
    if option("previous") == Some("true") && !has_restarted {
        return Err(format!("the container {container} has had no previous run"));
    }
    let log = Behaviour::parse(pod.annotations())?.log;
    let wanted = option("tailLines").and_then(|it| it.parse().ok()).unwrap_or(usize::MAX);
    let earlier = log.lines().count().saturating_sub(wanted);
    Ok(log.lines().skip(earlier).flat_map(|line| [line, "\n"]).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_log_is_its_annotation_s_last_lines_and_only_a_restart_leaves_a_previous_one() {
        let pod = json!({
            "metadata": {"annotations": {"sandbox.plumb/log": "a\nb\nc"}},
            "status": {"containerStatuses": [{"name": "old", "restartCount": 1}, {"name": "new"}]},
        });
        let pod = serde_json::from_value(pod).unwrap();
        assert_eq!(log(&pod, "new", "").unwrap(), "a\nb\nc\n");
        assert_eq!(log(&pod, "old", "previous=true&tailLines=2").unwrap(), "b\nc\n");
        assert!(log(&pod, "new", "previous=true").is_err());
    }
}
