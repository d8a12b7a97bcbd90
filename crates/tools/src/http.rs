//! Downloads whose size and content are not known beforehand.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use plumb_core::event::{Activity, Progress};
use reqwest::{StatusCode, Url, header::ACCEPT};

pub(crate) const REPORT_EVERY: Duration = Duration::from_millis(100);

/// How long a server may stay silent.
const PATIENCE: Duration = Duration::from_secs(60);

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
    /// Writes the body to `out`. After an error, what was written must not be used.
    pub async fn download(self, out: &mut impl Write, activity: &Activity) -> Result<(), Error> {
        let origin = self.url.origin().ascii_serialization();
        let transfer = |error: reqwest::Error| Error::Transfer(origin.clone(), error.without_url());
        let client = client(&self.url, PATIENCE).map_err(transfer)?;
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
            if let Some(total) = total.filter(|it| done == *it || Instant::now() >= next_report) {
                activity.report(Progress::Bytes { done, total });
                next_report = Instant::now() + REPORT_EVERY;
            }
        }
        Ok(())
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
