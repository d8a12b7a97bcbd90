//! Where plumb keeps its own files.

use std::path::PathBuf;

use etcetera::BaseStrategy as _;
use plumb_core::Problem;
use plumb_sandbox::Sandbox;

use crate::env;

/// The folder of what can't be fetched again.
#[derive(Clone, Debug)]
pub(crate) struct Home(PathBuf);

impl Home {
    pub(crate) fn locate() -> Result<Self, Problem> {
        folder(env::HOME, || Ok(etcetera::choose_base_strategy()?.data_dir())).map(Self)
    }

    /// The folder of the store that is used unless a backend is named.
    pub(crate) fn store(&self) -> PathBuf {
        self.0.clone()
    }

    /// The file that holds the backend of `plumb login`.
    pub(crate) fn login(&self) -> PathBuf {
        self.0.join("backend")
    }

    /// The folder for what can't be recorded while a store is away.
    pub(crate) fn spool(&self) -> PathBuf {
        self.0.join("unrecorded")
    }

    pub(crate) fn key_file(&self) -> PathBuf {
        self.0.join("key")
    }

    pub(crate) fn selections(&self) -> PathBuf {
        self.0.join("selected")
    }

    pub(crate) fn sandbox_folder(&self) -> PathBuf {
        self.0.join("sandbox")
    }

    pub(crate) fn sandbox(&self) -> Sandbox {
        Sandbox::new(self.sandbox_folder())
    }
}

/// The folder of what can be fetched again.
pub(crate) fn cache() -> Result<PathBuf, Problem> {
    folder(env::CACHE, || Ok(etcetera::choose_base_strategy()?.cache_dir()))
}

/// Absolute, because children run in other folders.
fn folder(
    variable: &str,
    usual: fn() -> Result<PathBuf, etcetera::HomeDirError>,
) -> Result<PathBuf, Problem> {
    let failed = |error: &dyn std::error::Error| {
        Problem::caused("cannot tell where to keep plumb's files", error)
            .hint(format!("set {variable} to an absolute path"))
    };
    let path = env::path(variable).map_or_else(|| usual().map(|base| base.join("plumb")), Ok);
    std::path::absolute(path.map_err(|error| failed(&error))?).map_err(|error| failed(&error))
}
