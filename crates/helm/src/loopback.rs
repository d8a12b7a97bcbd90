//! An API server's address for one run of helm, at which plumb itself answers.
//!
//! So helm needs no credentials, and reaches no cluster but the provider's. Kubernetes clients
//! send no token without TLS, so the secret that keeps other users out is the start of the path.

use std::{convert::Infallible, io, net::Ipv4Addr, os::unix::fs::PermissionsExt as _, path::Path};

use futures::{StreamExt as _, stream::FuturesUnordered};
use http::{Request, Response, StatusCode, Uri};
use http_body_util::{Either, Empty};
use hyper::{
    body::{Body, Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use plumb_tools::Scratch;
use serde_json::json;
use tokio::{net::TcpListener, process::Command};

pub(crate) struct Loopback {
    listener: TcpListener,
    /// A slash and the secret.
    prefix: String,
    folder: Scratch,
}

impl Loopback {
    pub(crate) async fn open() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let mut secret = [0; 16];
        aws_lc_rs::rand::fill(&mut secret).map_err(|_| io::Error::other("no source of chance"))?;
        let prefix = format!("/{}", hex::encode(secret));
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "plumb",
            "contexts": [{"name": "plumb", "context": {"cluster": "plumb"}}],
            "clusters": [{
                "name": "plumb",
                "cluster": {"server": format!("http://{}{prefix}", listener.local_addr()?)},
            }],
        });
        let folder = Scratch::new()?;
        let path = folder.path().join("kubeconfig");
        fs_err::write(&path, kubeconfig.to_string())?;
        fs_err::set_permissions(&path, std::fs::Permissions::from_mode(0o600))?;
        Ok(Self { listener, prefix, folder })
    }

    /// A folder that only this user can read, and that goes with the server.
    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Points `helm` here, and keeps the user's plugins out of the run.
    pub(crate) fn receive(&self, helm: &mut Command) {
        helm.env("KUBECONFIG", self.folder().join("kubeconfig"))
            .env("KUBECACHEDIR", self.folder().join("discovery"))
            .env("HELM_PLUGINS", self.folder().join("none"))
            .env("HELM_BURST_LIMIT", "10000")
            .env("HELM_QPS", "1000");
    }

    /// `text` with the `server` that this stands for, wherever it names this.
    pub(crate) fn disguise(&self, text: &str, server: &str) -> String {
        let address = self.listener.local_addr().map(|it| it.to_string()).unwrap_or_default();
        text.replace(&self.prefix, "").replace(&format!("http://{address}"), server)
    }

    /// Has `answer` serve each request until `work` is done. It sees paths without the secret.
    pub(crate) async fn serve<T, B, F>(
        &self,
        work: impl Future<Output = T>,
        answer: impl Fn(Request<Incoming>) -> F,
    ) -> T
    where
        F: Future<Output = Response<B>>,
        B: Body<Data = Bytes> + 'static,
        B::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let guarded = |request| {
            let response = self.admit(request).map(&answer);
            async move {
                Ok::<_, Infallible>(match response {
                    Some(response) => response.await.map(Either::Left),
                    None => {
                        let mut refusal = Response::new(Either::Right(Empty::new()));
                        *refusal.status_mut() = StatusCode::UNAUTHORIZED;
                        refusal
                    }
                })
            }
        };
        let (mut work, mut connections) = (std::pin::pin!(work), FuturesUnordered::new());
        loop {
            tokio::select! {
                result = &mut work => return result,
                Some(_) = connections.next() => {}
                accepted = self.listener.accept() => connections.extend(accepted.ok().map(|(stream, _)| {
                    let _ = stream.set_nodelay(true);
                    http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(&guarded))
                })),
            }
        }
    }

    fn admit(&self, mut request: Request<Incoming>) -> Option<Request<Incoming>> {
        let target = request.uri().path_and_query()?.as_str();
        let (prefix, rest) = target.split_at_checked(self.prefix.len())?;
        aws_lc_rs::constant_time::verify_slices_are_equal(
            prefix.as_bytes(),
            self.prefix.as_bytes(),
        )
        .ok()?;
        *request.uri_mut() = Uri::try_from(rest).ok()?;
        Some(request)
    }
}
