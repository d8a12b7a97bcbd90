//! Downloads a pinned archive, and checks that it is the pinned one.

use std::{
    io::{self, Write},
    time::Duration,
};

use plumb_core::event::Activity;
use reqwest::{StatusCode, Url};

use crate::{
    Hashed,
    catalog::Build,
    http::{self, Request},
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
    #[error(transparent)]
    Transfer(http::Error),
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
        let (expected, mut out) = (build.bytes, Hashed::new(out));
        let request = Request { limit: expected, patience: self.patience, ..Request::new(url) };
        let got =
            request.download(&mut out, Some(activity)).await.map_err(|error| match error {
                http::Error::Refused(origin, status) => {
                    Error::Refused { origin, status, file: build.file }
                }
                http::Error::Long(_) => Error::Long { expected },
                http::Error::Disk(error) => Error::Disk(error),
                http::Error::Transfer(..) => Error::Transfer(error),
            })?;
        if got < expected {
            return Err(Error::Short { got, expected });
        }
        let got = out.finish();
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
