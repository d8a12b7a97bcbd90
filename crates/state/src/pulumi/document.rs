//! What `stack export` prints, with its secrets as they are there.

use std::collections::BTreeMap;

use jiff::Timestamp;
use plumb_core::{Map, Problem, Urn};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value as Json, json};

use super::{
    resource::{Operation, Resource, nullable},
    value::{self, JsonMap},
};
use crate::{Cipher, Encryption, Header, Migration, record::is_default};

/// The features of version 4 that can be read.
const FEATURES: [&str; 4] = ["hooks", "refreshBeforeUpdate", "replaceWith", "taint"];
const LISTS: [&str; 2] = ["resources", "pending_operations"];
/// The version of the annexes.
pub(super) const FORMAT: u32 = 1;
/// The secrets provider that stands for plumb's key file. Pulumi has no such one.
const KEY_FILE: &str = "plumb-key-file";

/// A stack's state in Pulumi's format.
#[derive(Debug, Serialize)]
pub struct Document {
    pub(super) version: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) features: Vec<String>,
    pub(super) deployment: Deployment,
}

/// Read first, so that what is newer is refused as such and not as malformed.
#[derive(Deserialize)]
struct Preamble {
    version: u32,
    #[serde(default, deserialize_with = "nullable")]
    features: Vec<String>,
}

/// An export has the first, and a backend's file the second.
#[derive(Deserialize)]
struct Contents {
    deployment: Option<Deployment>,
    checkpoint: Option<Latest>,
}

/// `pulumi stack import` spells these keys with capitals. One that is not known may be another
/// spelling, and must not leave the stack looking empty.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Latest {
    #[serde(alias = "Latest")]
    latest: Option<Deployment>,
    #[serde(default, rename = "stack", alias = "Stack")]
    _stack: IgnoredAny,
    #[serde(default, rename = "config", alias = "Config")]
    _config: IgnoredAny,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Deployment {
    pub(super) manifest: Manifest,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) secrets_providers: Option<SecretsProvider>,
    #[serde(deserialize_with = "nullable")]
    pub(super) resources: Vec<Resource>,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "Vec::is_empty")]
    pub(super) pending_operations: Vec<Operation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) plumb: Option<Annex>,
    /// What plumb has no use for.
    #[serde(flatten, skip_serializing)]
    pub(super) rest: BTreeMap<String, IgnoredAny>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Manifest {
    pub(super) time: Option<Timestamp>,
    pub(super) magic: String,
    pub(super) version: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SecretsProvider {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    state: Json,
}

/// What plumb keeps of a stack as a whole.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Annex {
    pub(super) format: u32,
    pub(super) owner: String,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) tags: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) formerly: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) migrated: Option<Migration>,
    /// Those that Pulumi must not see.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) resources: Vec<Resource>,
    /// Each is a secret text.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) memos: JsonMap,
}

impl Document {
    /// Reads an export, or a stack's file in a backend. `place` names it in an error.
    pub fn parse(bytes: &[u8], place: &str) -> Result<Self, Problem> {
        let malformed = |why: String| {
            Problem::new(format!("{place} is not a stack's state in Pulumi's format: {why}"))
                .detail("Nothing was changed.")
                .hint("give what `pulumi stack export` or `plumb stack export` has printed")
        };
        let Preamble { version, features } = value::parse(bytes).map_err(malformed)?;
        if !(3..=4).contains(&version) {
            return Err(Problem::new(format!("{place} has version {version} of Pulumi's format"))
                .detail("plumb reads versions 3 and 4.")
                .hint(match version {
                    0..3 => "import and export it once with Pulumi 3",
                    _ => "look for a later release of plumb",
                }));
        }
        if let Some(name) = features.iter().find(|it| !FEATURES.contains(&it.as_str())) {
            let name = name.escape_debug();
            return Err(Problem::unsupported(format!("the feature `{name}` of {place}")));
        }
        let deployment = match value::parse(bytes).map_err(malformed)? {
            Contents { deployment: Some(deployment), .. } => deployment,
            Contents { checkpoint: Some(Latest { latest, .. }), .. } => latest.unwrap_or_default(),
            _ => return Err(malformed("it has no `deployment`".into())),
        };
        // Pulumi reads keys in any case.
        if let Some(key) = deployment.rest.keys().find(|it| LISTS.contains(&&*it.to_lowercase())) {
            return Err(malformed(format!("`{key}` is not in lower case")));
        }
        if let Some(annex) = deployment.plumb.as_ref().filter(|it| it.format != FORMAT) {
            let message = format!("{place} has format {} of plumb's additions", annex.format);
            return Err(Problem::new(message)
                .hint("use the release of plumb that wrote it, or a later one"));
        }
        Ok(Self { version, features, deployment })
    }

    /// The key that its secrets need. `None` if it has none, or has them in clear.
    pub fn needed_key(&self) -> Result<Option<Encryption>, Problem> {
        let Deployment { resources, pending_operations, plumb, secrets_providers, .. } =
            &self.deployment;
        let pending = pending_operations.iter().map(|it| &it.resource);
        let mut all =
            resources.iter().chain(pending).chain(plumb.iter().flat_map(|it| &it.resources));
        let mut memos = plumb.iter().flat_map(|it| it.memos.values());
        if !all.any(Resource::has_ciphertext) && !memos.any(value::has_ciphertext) {
            return Ok(None);
        }
        self.key().map(Some).ok_or_else(|| {
            let holder = match secrets_providers {
                Some(it) if it.kind == "service" => "Pulumi Cloud's key".into(),
                Some(it) => format!("a key of `{}`", it.name().escape_debug()),
                None => "a key that it does not name".into(),
            };
            Problem::new(format!("the state's secrets are under {holder}, which plumb cannot use"))
                .hint("write them in clear with `pulumi stack export --show-secrets --file <file>`, and pass `--file <file>`")
        })
    }

    /// The key that it names, if that is of a kind that plumb has.
    pub fn key(&self) -> Option<Encryption> {
        let provider = self.deployment.secrets_providers.as_ref()?;
        let text = |key: &str| provider.state[key].as_str().map(str::to_owned);
        Some(match provider.name() {
            "passphrase" => Encryption::Passphrase { salt: text("salt")? },
            "awskms" => Encryption::Kms { url: text("url")?, key: text("encryptedkey")? },
            KEY_FILE => Encryption::KeyFile { check: text("check")? },
            _ => return None,
        })
    }

    /// The names of its resources.
    pub fn urns(&self) -> impl Iterator<Item = &Urn> {
        self.deployment.resources.iter().map(|it| &it.urn)
    }

    /// The stack's outputs. Without a cipher, one that is encrypted is an error.
    pub fn outputs(&self, cipher: Option<&Cipher>) -> Result<Map, Problem> {
        let root = self.deployment.resources.iter().rfind(|it| it.urn.is_root() && !it.delete);
        root.map_or(Ok(Map::new()), |root| value::open_map(&root.outputs, cipher))
    }

    /// What it has of a header, if it is from plumb.
    pub fn heritage(&self) -> Heritage {
        let of = |Annex { owner, tags, formerly, migrated, .. }: &Annex| Heritage {
            owner: owner.clone(),
            tags: tags.clone(),
            formerly: formerly.clone(),
            migrated: migrated.clone(),
        };
        self.deployment.plumb.as_ref().map(of).unwrap_or_default()
    }
}

/// The parts of a [`Header`] that travel with an export.
#[derive(Debug, Default)]
pub struct Heritage {
    owner: String,
    tags: BTreeMap<String, String>,
    formerly: Vec<String>,
    migrated: Option<Migration>,
}

impl Heritage {
    /// The objects bear the exported mark, so that wins. The stack's present tags and names stay.
    pub fn restore(self, header: &mut Header) {
        if !self.owner.is_empty() {
            header.owner = self.owner;
        }
        header.tags = self.tags.into_iter().chain(std::mem::take(&mut header.tags)).collect();
        header.migrated = header.migrated.take().or(self.migrated);
        if header.formerly.is_empty() {
            header.formerly = self.formerly;
        }
    }
}

impl SecretsProvider {
    pub(super) fn of(encryption: &Encryption) -> Self {
        let (kind, state) = match encryption {
            Encryption::Passphrase { salt } => ("passphrase", json!({"salt": salt})),
            Encryption::Kms { url, key } => ("cloud", json!({"url": url, "encryptedkey": key})),
            Encryption::KeyFile { check } => (KEY_FILE, json!({"check": check})),
        };
        Self { kind: kind.into(), state }
    }

    /// Its kind or, for a cloud's key, the scheme of its address.
    fn name(&self) -> &str {
        let url = self.state["url"].as_str().filter(|_| self.kind == "cloud");
        url.and_then(|it| it.split(':').next()).unwrap_or(&self.kind)
    }
}
