//! The clusters' OIDC issuers, as far as programs ask them: for their certificates.

use std::{convert::Infallible, io};

use bytes::Bytes;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::{
    answer::{self, Answer, Refusal},
    folder::Folder,
    net::{self, Port},
};
use crate::{credentials::Credentials, layout};

pub(super) struct Issuer {
    /// Each cluster's issuer is a path under it.
    pub(super) url: String,
    listener: TcpListener,
    tls: TlsAcceptor,
}

impl Issuer {
    pub(super) fn new(folder: &Folder) -> io::Result<Self> {
        let own = folder.live().join("issuer");
        fs_err::create_dir_all(&own)?;
        fs_err::create_dir_all(folder.authorities())?;
        let credentials = Credentials::establish(&own)?;
        layout::write(&folder.authorities().join("issuer.pem"), credentials.authority())?;
        let port = Port::reserve()?;
        let url = format!("https://127.0.0.1:{}", port.number);
        Ok(Self { url, listener: port.listen()?, tls: credentials.tls()? })
    }

    pub(super) async fn serve(&self) -> Infallible {
        net::accept(&self.listener, |caller| {
            let (handshake, url) = (self.tls.accept(caller), self.url.clone());
            let answer = move |request| std::future::ready(discover(&url, &request));
            async move {
                if let Ok(caller) = handshake.await {
                    net::converse(caller, answer).await;
                }
            }
        })
        .await
    }
}

fn discover(url: &str, request: &http::Request<Bytes>) -> Answer {
    match request.uri().path().strip_suffix("/.well-known/openid-configuration") {
        Some(path) => answer::json(&json!({"issuer": format!("{url}{path}")})),
        None => Refusal::missing("the sandbox's issuer publishes no keys").json(),
    }
}
