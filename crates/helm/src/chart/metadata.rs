//! What a chart says of itself and of its dependencies.

use std::io;

use plumb_core::yaml;
use serde::{Deserialize, de::DeserializeOwned};

use super::Files;

/// `Chart.yaml`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) app_version: Option<String>,
    pub(crate) deprecated: Option<bool>,
}

/// An entry of `dependencies`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Requirement {
    pub(crate) name: String,
    pub(crate) version: Option<String>,
    pub(crate) repository: Option<String>,
}

#[derive(Default, Deserialize)]
struct List {
    dependencies: Option<Vec<Requirement>>,
}

impl Metadata {
    pub(super) fn of(files: &Files) -> io::Result<Self> {
        match parse::<Self>(files, "Chart.yaml")? {
            None => Err(io::Error::other("it has no `Chart.yaml`")),
            Some(it) if it.name.is_empty() || it.version.is_empty() => {
                Err(io::Error::other("its `Chart.yaml` must have a `name` and a `version`"))
            }
            Some(metadata) => Ok(metadata),
        }
    }
}

/// The dependencies in the first of `paths` that lists any.
pub(super) fn listed(files: &Files, paths: [&str; 2]) -> io::Result<Option<Vec<Requirement>>> {
    let [first, second] = paths.map(|path| parse::<List>(files, path));
    Ok([first?, second?].into_iter().flatten().find_map(|list| list.dependencies))
}

fn parse<T: DeserializeOwned + Default>(files: &Files, path: &str) -> io::Result<Option<T>> {
    let Some(bytes) = files.get(path) else { return Ok(None) };
    let document = yaml::first_document(&String::from_utf8_lossy(bytes))
        .map_err(|error| io::Error::other(format!("{path}: {error}")))?;
    Ok(Some(document.unwrap_or_default()))
}
