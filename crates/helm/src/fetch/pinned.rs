//! A remote source keeps what it first resolved to, until `--upgrade`.

use std::sync::Arc;

use plumb_core::{Problem, Secret, digest, event::Severity, lock, provider::Memos};
use serde::{Deserialize, Serialize};

use super::Remote;
use crate::{Helm, Pin, Source, chart::Package};

/// The text of a source's memo.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Pinned {
    pin: Pin,
    deprecated: bool,
    /// The digests of the keyrings that its provenance has held for.
    verified: Vec<String>,
}

impl Helm {
    pub(super) async fn pin_remote(
        &self,
        remote: &Remote,
        source: &Source,
        memos: &dyn Memos,
    ) -> Result<Pin, Problem> {
        let key = remote.key(source);
        let mut slot = self.slot(&key).lock_owned().await;
        let memo = memos.get(&key);
        let is_settled = memo.as_ref().is_some_and(|memo| memo.settled);
        let upgrades = self.fetcher.upgrade && !is_settled;
        let prior = match memo.map(|it| serde_json::from_str::<Pinned>(it.text.expose())) {
            Some(Err(_)) if !upgrades => {
                return Err(Problem::new(format!("the stored version of `{remote}` is damaged"))
                    .hint("add `--upgrade` to resolve it anew"));
            }
            other => other.and_then(Result::ok),
        };
        let was = prior.as_ref().map(|it| it.pin.clone());
        let keyring = source.verify.then(|| digest(source.keyring.as_deref().unwrap_or_default()));

        let pinned = match prior.filter(|_| !upgrades) {
            Some(mut pinned) => {
                if let Some(keyring) = keyring.filter(|it| !pinned.verified.contains(it)) {
                    self.download_again(remote, source, &pinned.pin).await?;
                    pinned.verified.push(keyring);
                }
                pinned
            }
            None => {
                let package = self.download(remote, source, source.version.as_deref()).await?;
                let deprecated = package.metadata.deprecated == Some(true);
                Pinned { pin: package.pin(), deprecated, verified: Vec::from_iter(keyring) }
            }
        };
        let text = serde_json::to_string(&pinned);
        let text = text.map_err(|error| Problem::caused("cannot store a version", &error))?;
        memos.keep(&key, Secret::new(text.into()));

        let remark = remark(was.as_ref(), &pinned.pin, remote.floats(source), upgrades);
        if let Some(remark) = remark.filter(|_| !is_settled) {
            self.say_once(Severity::Info, format!("the chart `{}` {remark}", pinned.pin.name));
        }
        if pinned.deprecated {
            self.warn_of_deprecation(&pinned.pin);
        }
        Ok(slot.insert(pinned.pin).clone())
    }

    /// With no `pin`, it is the one that this command has found.
    pub(super) async fn load_remote(
        &self,
        remote: &Remote,
        source: &Source,
        pin: Option<&Pin>,
    ) -> Result<Package, Problem> {
        let slot = self.slot(&remote.key(source)).lock_owned().await;
        let Some(pin) = pin.or(slot.as_ref()) else {
            return self.download(remote, source, source.version.as_deref()).await;
        };
        match self.fetcher.cache.get(pin).await {
            Some(package) => Ok(package),
            None => self.download_again(remote, source, pin).await,
        }
    }

    async fn download_again(
        &self,
        remote: &Remote,
        source: &Source,
        pin: &Pin,
    ) -> Result<Package, Problem> {
        let version =
            if remote.floats(source) { Some(&pin.version) } else { source.version.as_ref() };
        let hint = "to take what is published now, add `--upgrade`";
        let package = self.download(remote, source, version.map(String::as_str)).await;
        let package = package.map_err(|problem| match remote.floats(source) {
            true => problem.detail(format!("This stack keeps version {}.", pin.version)).hint(hint),
            false => problem,
        })?;
        if package.pin() == *pin {
            return Ok(package);
        }
        Err(Problem::new(format!("`{remote}` is no longer the chart that this stack has pinned"))
            .detail(format!("Its files differ from those that version {} had.", pin.version))
            .hint(hint))
    }

    fn slot(&self, key: &str) -> Arc<tokio::sync::Mutex<Option<Pin>>> {
        lock(&self.fetcher.pins).entry(key.into()).or_default().clone()
    }
}

/// What the plan says of a source's version.
fn remark(was: Option<&Pin>, now: &Pin, floats: bool, upgrades: bool) -> Option<String> {
    let version = &now.version;
    Some(match was {
        Some(was) if was.version != *version => format!("goes from {} to {version}", was.version),
        Some(was) if was != now => format!("has been published anew as {version}"),
        _ if !floats => return None,
        Some(_) if upgrades => format!("has nothing newer than {version}"),
        Some(_) => format!("stays at {version} until `--upgrade`"),
        None => format!("resolves to {version}, and stays there until `--upgrade`"),
    })
}
