//! Downloads, and the client that every request outside a cluster is made with.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use plumb_core::event::{Activity, Progress};
use reqwest::{StatusCode, Url, header::ACCEPT};

use crate::tarball;

const REPORT_EVERY: Duration = Duration::from_millis(100);

/// Something to download.
pub struct Request {
    /// It may hold a password or a token, so errors give only its origin.
    pub url: Url,
    /// The media type that is wanted.
    pub accept: &'static str,
    /// A bearer token. It does not follow a redirect to another host.
    pub token: Option<String>,
    /// The most bytes that make sense.
    pub limit: u64,
    /// How long the server may stay silent.
    pub patience: Duration,
}

/// Why a download failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server, at this origin, said no.
    #[error("{0} answered {1}")]
    Refused(String, StatusCode),
    /// The server, at this origin, could not be reached or broke off.
    #[error("the download from {0} failed")]
    Transfer(String, #[source] reqwest::Error),
    /// The body is over the request's limit.
    #[error("the download is larger than {0} bytes, and was discarded")]
    Long(u64),
    /// The body could not be stored.
    #[error(transparent)]
    Disk(#[from] io::Error),
}

impl Request {
    /// A request for any file, with no token.
    pub fn new(url: Url) -> Self {
        let (limit, patience) = (tarball::MAX_BYTES, Duration::from_secs(60));
        Self { url, accept: "*/*", token: None, limit, patience }
    }

    /// Writes the body to `out`, and returns its length. After an error, what was written must
    /// not be used.
    pub async fn download(
        self,
        out: &mut impl Write,
        activity: Option<&Activity>,
    ) -> Result<u64, Error> {
        let origin = self.url.origin().ascii_serialization();
        let transfer = |error: reqwest::Error| Error::Transfer(origin.clone(), error.without_url());
        let client = client(&self.url, self.patience).map_err(transfer)?;
        let mut request = client.get(self.url).header(ACCEPT, self.accept);
        if let Some(token) = self.token {
            request = request.bearer_auth(token);
        }
        let mut response = request.send().await.map_err(transfer)?;
        if !response.status().is_success() {
            return Err(Error::Refused(origin, response.status()));
        }
        let (mut done, total) = (0, response.content_length());
        let mut next_report = Instant::now();
        while let Some(chunk) = response.chunk().await.map_err(transfer)? {
            done += chunk.len() as u64;
            if done > self.limit {
                return Err(Error::Long(self.limit));
            }
            out.write_all(&chunk)?;
            if let Some((activity, total)) = activity.zip(total)
                && (done == total || Instant::now() >= next_report)
            {
                activity.report(Progress::Bytes { done, total });
                next_report = Instant::now() + REPORT_EVERY;
            }
        }
        Ok(done)
    }
}

/// Whether `url` names this machine.
pub fn is_local(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

/// A client for `url` that gives up on a server that is silent for `patience`.
pub fn client(url: &Url, patience: Duration) -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("plumb/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(patience)
        .read_timeout(patience);
    // A proxy could not reach a mirror on this machine.
    if is_local(url) { builder.no_proxy() } else { builder }.build()
}
