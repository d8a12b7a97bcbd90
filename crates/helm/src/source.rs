//! Where a chart comes from.

use std::path::PathBuf;

use plumb_core::Secret;
use serde::{Deserialize, Serialize};

/// A chart as a program names it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    /// A folder, an archive, a URL, an `oci://` reference, `repository/name`, or a name in
    /// [`Self::repository`].
    pub chart: String,
    /// A version or a range. `None` is the newest.
    pub version: Option<String>,
    /// Whether the newest may be a prerelease.
    pub devel: bool,
    /// The repository, and the way into it.
    pub repository: Repository,
    /// Whether a registry is spoken to without TLS.
    pub plain_http: bool,
    /// Whether the chart's provenance must hold.
    pub verify: bool,
    /// The public keys for that, if not the user's own.
    pub keyring: Option<Vec<u8>>,
    /// Whether the dependencies that it lacks are fetched by `Chart.yaml`, and not `Chart.lock`.
    pub dependency_update: bool,
    /// Where helm's own settings are.
    pub folders: Folders,
}

/// A chart repository or a registry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Repository {
    /// Its URL, or its name in helm's settings.
    pub address: Option<String>,
    /// The user.
    pub username: Option<String>,
    /// The user's password.
    pub password: Option<Secret<String>>,
    /// The authorities that vouch for the server, in PEM.
    pub authorities: Option<Vec<u8>>,
    /// The client's certificate, in PEM.
    pub certificate: Option<Vec<u8>>,
    /// The client's key, in PEM.
    pub key: Option<Secret<Vec<u8>>>,
}

/// The places of helm's settings. `None` leaves one to helm.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Folders {
    /// Its plugins.
    pub plugins: Option<PathBuf>,
    /// The file of registry logins.
    pub registry_config: Option<PathBuf>,
    /// The file of named repositories.
    pub repository_config: Option<PathBuf>,
    /// Their indexes.
    pub repository_cache: Option<PathBuf>,
}

/// What a [`Source`] has resolved to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pin {
    /// The chart's name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The version of what it installs.
    pub app_version: Option<String>,
    /// It changes whenever the chart's files, or its dependencies', do.
    pub digest: String,
}
