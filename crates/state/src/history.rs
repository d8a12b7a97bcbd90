//! What was done to a stack: a file for each update, and copies of what the last ones deployed.

use std::collections::BTreeMap;

use futures::{StreamExt as _, TryStreamExt as _, stream};
use jiff::Timestamp;
use plumb_core::{Config, Problem};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Cipher, Declaration, Deed, Lease, Stack, Stored, envelope,
    format::Line,
    layout::{Kind, Listing},
    stack::FETCHES,
};

/// How many updates a stack's history keeps.
pub(crate) const UPDATES: usize = 100;
/// How many different deployments are kept to go back to.
pub(crate) const DEPLOYMENTS: usize = 20;

/// One run that was allowed to write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Update {
    /// Pulumi's name for the command: `update`, `destroy`, `refresh` or `resource-import`.
    pub kind: String,
    /// When it began.
    pub started: Timestamp,
    /// When it ended.
    pub ended: Timestamp,
    /// What the user said of it.
    pub message: String,
    /// Facts about what started it.
    pub environment: BTreeMap<String, String>,
    /// The configuration that it ran with.
    pub config: BTreeMap<String, Setting>,
    /// Whether everything was done.
    pub succeeded: bool,
    /// The number of resources by kind of step.
    pub changes: BTreeMap<String, usize>,
    /// What it did to which resources.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deeds: Vec<Deed>,
    /// Where its program declared which resources.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub declarations: Vec<Declaration>,
    /// The version under which [`Stack::deployment`] has its records. [`Lease::record`] sets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deployment: Option<u64>,
}

impl Update {
    /// The key of `environment` that names who ran it.
    pub const USER: &str = "plumb.user";
    /// The key that has the id of the saved plan which it followed.
    pub const PLAN: &str = "plumb.plan";
    /// The key that has the version which it went back to.
    pub const ROLLBACK: &str = "plumb.rollback";

    /// The version that it went back to, if it was a rollback.
    pub fn restored(&self) -> Option<u64> {
        self.environment.get(Self::ROLLBACK)?.parse().ok()
    }
}

/// A value of an [`Update`]'s configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Setting {
    /// Its text.
    Plain(String),
    /// Its text, encrypted with the state's key.
    Sealed(String),
}

impl Setting {
    /// Every value of `config`, with the secrets sealed.
    pub fn all(config: &Config, cipher: &Cipher) -> Result<BTreeMap<String, Self>, Problem> {
        let setting = |(key, text): (&str, &str)| {
            let setting = match config.secret_keys().any(|secret| secret == key) {
                true => Self::Sealed(cipher.encrypt(text)?),
                false => Self::Plain(text.to_owned()),
            };
            Ok((key.to_owned(), setting))
        };
        config.exposed().map(setting).collect()
    }
}

impl Stack {
    /// At most `count` updates with their versions, newest first, after leaving out `skip`.
    pub async fn history(&self, skip: usize, count: usize) -> Result<Vec<(u64, Update)>, Problem> {
        let versions: Vec<_> =
            self.list().await?.numbers(Kind::Update).rev().skip(skip).take(count).collect();
        let read = |version| async move {
            Ok::<_, Problem>(self.past(Kind::Update, version).await?.map(|it| (version, it)))
        };
        let updates: Vec<_> =
            stream::iter(versions).map(read).buffered(FETCHES).try_collect().await?;
        Ok(updates.into_iter().flatten().collect())
    }

    /// The stack as an update left it, by its [`Update::deployment`]. `None` once that is too old.
    pub async fn deployment(&self, version: u64) -> Result<Option<Stored>, Problem> {
        self.past(Kind::Deployed, version).await
    }

    /// The versions that [`Self::deployment`] still has.
    pub async fn deployments(&self) -> Result<Vec<u64>, Problem> {
        Ok(self.list().await?.numbers(Kind::Deployed).collect())
    }

    async fn past<T: DeserializeOwned>(
        &self,
        kind: Kind,
        version: u64,
    ) -> Result<Option<T>, Problem> {
        let remedy = "remove that file; it is only a part of the stack's history";
        self.folder.get_unwrapped(&kind.file(version), remedy).await
    }
}

impl Lease {
    /// Adds an update to the stack's history, drops what is then too old, and returns its version.
    ///
    /// If the records are what a program `deployed`, a copy of them is kept to go back to.
    pub async fn record(&self, mut update: Update, deployed: bool) -> Result<u64, Problem> {
        self.confirm().await?;
        let (folder, listing) = (&self.stack().folder, self.stack().list().await?);
        let version = listing.last(Kind::Update).max(listing.last(Kind::Deployed)) + 1;
        // An update that can't be gone back to is a part of the history all the same.
        let copy = if deployed { self.copy(version, &listing).await.map(Some) } else { Ok(None) };
        update.deployment = copy.clone().unwrap_or_default();
        self.confirm().await?;
        folder.put(&Kind::Update.file(version), envelope::wrap(&update)?).await?;

        let mut obsolete = listing.beyond(Kind::Update, UPDATES - 1);
        if update.deployment == Some(version) {
            obsolete.extend(listing.beyond(Kind::Deployed, DEPLOYMENTS - 1));
        }
        folder.delete(obsolete).await.and(copy).map(|_| version)
    }

    /// Keeps the records under `version`, unless an earlier version has them. Returns which has.
    async fn copy(&self, version: u64, listing: &Listing) -> Result<u64, Problem> {
        let stored = self.existing().await?;
        if let Some(earlier) = stored.deployed.filter(|it| listing.has(Kind::Deployed, *it)) {
            return Ok(earlier);
        }
        self.stack().folder.put(&Kind::Deployed.file(version), envelope::wrap(&stored)?).await?;
        self.log().await?.append(vec![Line::Deployed(version)]).await.map(|()| version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::tests::cipher;

    #[test]
    fn secret_settings_are_sealed() {
        let mut config = Config::default();
        config.insert("a:open".into(), "plain".into(), false);
        config.insert("a:shut".into(), "hunter2".into(), true);
        let settings = Setting::all(&config, &cipher()).unwrap();
        assert_eq!(settings["a:open"], Setting::Plain("plain".into()));
        let Setting::Sealed(sealed) = &settings["a:shut"] else { panic!("{settings:?}") };
        assert_eq!(cipher().decrypt(sealed).unwrap().expose(), "hunter2");
    }
}
