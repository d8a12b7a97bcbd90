//! The repositories that the user has added to helm.

use std::{io, path::PathBuf};

use plumb_core::{Problem, yaml};
use serde::Deserialize;
use serde_json::Value as Json;

use super::{location, private::Private};

/// `repositories.yaml`. Its entries are passed on whole, with their logins.
pub(super) struct Repositories {
    path: PathBuf,
    entries: Vec<Json>,
}

#[derive(Deserialize)]
struct File {
    repositories: Option<Vec<Json>>,
}

impl Repositories {
    pub(super) async fn read(helm: &Private<'_>) -> Result<Self, Problem> {
        let path = helm.setting("HELM_REPOSITORY_CONFIG").await?;
        let failure = format!("cannot read helm's repositories in `{}`", path.display());
        let text = match fs_err::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            other => other.map_err(|error| Problem::caused(&failure, &error))?,
        };
        // The parser's own message could quote a password.
        let file = yaml::first_document::<File>(&text)
            .map_err(|_| Problem::new(failure).hint("`helm repo list` says what is wrong"))?;
        let entries = file.and_then(|file| file.repositories).into_iter().flatten();
        Ok(Self { path, entries: entries.filter(Json::is_object).collect() })
    }

    pub(super) fn named(&self, name: &str) -> Result<Json, Problem> {
        self.entries.iter().find(|entry| entry["name"] == name).cloned().ok_or_else(|| {
            Problem::new(format!("`{name}` is neither a folder with that chart nor a repository"))
                .detail(format!("Helm's repositories are listed in `{}`.", self.path.display()))
                .hint("check the chart's path, give the repository's URL, or run `helm repo add`")
        })
    }

    /// The innermost one that `address` lies in.
    pub(super) fn around(&self, address: &str) -> Option<Json> {
        let bases = self.entries.iter().filter_map(|entry| Some((entry["url"].as_str()?, entry)));
        let around = bases.filter(|(base, _)| location::is_under(address, base));
        around.max_by_key(|(base, _)| base.len()).map(|(_, entry)| entry.clone())
    }
}
