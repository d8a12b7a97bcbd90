//! Downloads a pinned archive, and checks that it is the pinned one.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use aws_lc_rs::digest;
use plumb_core::event::{Activity, Progress};
use reqwest::{StatusCode, Url};

use crate::{
    catalog::Build,
    http::{self, REPORT_EVERY},
};

pub(crate) const CHANNEL_SETTING: &str = "PLUMB_CONDA_CHANNEL";
pub(crate) const DEFAULT_CHANNEL: &str = "https://conda.anaconda.org/conda-forge";

/// Where packages come from.
#[derive(Clone)]
pub(crate) struct Channel {
    /// It may hold a password or a token, so messages give only its origin.
    pub address: String,
    /// How long the server may stay silent.
    pub patience: Duration,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{CHANNEL_SETTING} is not an http or https address")]
    Address,
    #[error("{origin} answered {status} for {file}")]
    Refused { origin: String, status: StatusCode, file: &'static str },
    #[error("the download from {origin} failed")]
    Transfer { origin: String, source: reqwest::Error },
    #[error("the download ended after {got} of {expected} bytes")]
    Short { got: u64, expected: u64 },
    #[error("the download is larger than the pinned {expected} bytes, and was discarded")]
    Long { expected: u64 },
    #[error("the download has the SHA-256 {got}, not the pinned {expected}, and was discarded")]
    Checksum { got: String, expected: &'static str },
    #[error(transparent)]
    Disk(#[from] io::Error),
}

impl Channel {
    /// Writes the archive to `out`. After an error, what was written must not be used.
    pub(crate) async fn download(
        &self,
        build: &Build,
        out: &mut impl Write,
        activity: &Activity,
    ) -> Result<(), Error> {
        let url = self.url(build).ok_or(Error::Address)?;
        let origin = url.origin().ascii_serialization();
        let transfer = |error: reqwest::Error| Error::Transfer {
            origin: origin.clone(),
            source: error.without_url(),
        };
        let client = http::client(&url, self.patience).map_err(transfer)?;
        let mut response = client.get(url).send().await.map_err(transfer)?;
        if !response.status().is_success() {
            return Err(Error::Refused { origin, status: response.status(), file: build.file });
        }

        let mut hash = digest::Context::new(&digest::SHA256);
        let (mut done, total) = (0, build.bytes);
        let mut next_report = Instant::now();
        while let Some(chunk) = response.chunk().await.map_err(transfer)? {
            done += chunk.len() as u64;
            if done > total {
                return Err(Error::Long { expected: total });
            }
            hash.update(&chunk);
            out.write_all(&chunk)?;
            if done == total || Instant::now() >= next_report {
                activity.report(Progress::Bytes { done, total });
                next_report = Instant::now() + REPORT_EVERY;
            }
        }
        if done < total {
            return Err(Error::Short { got: done, expected: total });
        }
        let got = hex::encode(hash.finish());
        if got != build.sha256 {
            return Err(Error::Checksum { got, expected: build.sha256 });
        }
        Ok(())
    }

    fn url(&self, build: &Build) -> Option<Url> {
        let mut url = Url::parse(&self.address).ok()?;
        url.path_segments_mut().ok()?.pop_if_empty().extend([build.platform, build.file]);
        matches!(url.scheme(), "http" | "https").then_some(url)
    }
}
