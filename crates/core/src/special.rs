//! The values that are more than data: files, and references to resources.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::{Urn, Value};

/// In Pulumi's JSON an object with this key is no plain object, and its value says what it is.
pub const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
/// The [`SIGNATURE`] of a secret.
pub const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
/// The [`SIGNATURE`] of a single file.
pub const ASSET: &str = "c44067f5952c0a294b673a41bacd8c17";
/// The [`SIGNATURE`] of an archive.
pub const ARCHIVE: &str = "0def7320c3a5731c473e5ecbe6d01bc7";
/// The [`SIGNATURE`] of a resource reference.
pub const REFERENCE: &str = "5cf8f73096256a8f31e491e813e4eb8e";

/// The text that stands for a value that is not known yet.
pub const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/// A file, or an archive of files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Asset {
    /// The SHA-256 of its content in hex, once that has been read.
    pub hash: Option<String>,
    /// Where its content is.
    pub content: Content,
}

/// Where an [`Asset`]'s content is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Content {
    /// A file with this text.
    Text(String),
    /// The file at this path.
    Path(String),
    /// The file at this URI.
    Uri(String),
    /// An archive of these files and archives, by name.
    Archive(BTreeMap<String, Asset>),
    /// The folder or archive file at this path.
    ArchivePath(String),
    /// The archive file at this URI.
    ArchiveUri(String),
}

impl Content {
    /// Where Pulumi's fields `path` and `uri` say that it is. With neither, it is given inline.
    pub fn located(is_archive: bool, path: Option<String>, uri: Option<String>) -> Option<Self> {
        match is_archive {
            true => path.map(Self::ArchivePath).or(uri.map(Self::ArchiveUri)),
            false => path.map(Self::Path).or(uri.map(Self::Uri)),
        }
    }
}

impl Asset {
    /// Whether both hold the same, wherever they are.
    pub fn is_like(&self, other: &Self) -> bool {
        match (&self.hash, &other.hash) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self.content == other.content,
        }
    }

    /// As Pulumi writes it.
    pub fn to_json(&self) -> Json {
        let (signature, key, value) = match &self.content {
            Content::Text(text) => (ASSET, "text", json!(text)),
            Content::Path(path) => (ASSET, "path", json!(path)),
            Content::Uri(uri) => (ASSET, "uri", json!(uri)),
            Content::Archive(members) => {
                (ARCHIVE, "assets", members.iter().map(|(name, it)| (name, it.to_json())).collect())
            }
            Content::ArchivePath(path) => (ARCHIVE, "path", json!(path)),
            Content::ArchiveUri(uri) => (ARCHIVE, "uri", json!(uri)),
        };
        let mut json = json!({ SIGNATURE: signature, key: value });
        if let Some(hash) = &self.hash {
            json["hash"] = json!(hash);
        }
        json
    }
}

/// A resource that is used as a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    /// The resource.
    pub urn: Urn,
    /// Its id.
    pub id: ReferenceId,
    /// The version of the SDK package that has its class.
    pub version: Option<String>,
}

/// The id in a [`Reference`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ReferenceId {
    /// A component has none.
    None,
    /// The resource is yet to be created.
    Unknown,
    /// It has this one.
    Known(String),
}

impl Reference {
    /// What stands for it where references are not understood: its id or, failing that, its URN.
    pub fn to_plain(&self) -> Value {
        match &self.id {
            ReferenceId::None => self.urn.as_str().into(),
            ReferenceId::Unknown => Value::Unknown,
            ReferenceId::Known(id) => id.as_str().into(),
        }
    }

    /// As Pulumi writes it, with an unknown id as the empty text.
    pub fn to_json(&self) -> Json {
        let mut json = json!({ SIGNATURE: REFERENCE, "urn": self.urn });
        match &self.id {
            ReferenceId::None => {}
            ReferenceId::Unknown => json["id"] = json!(""),
            ReferenceId::Known(id) => json["id"] = json!(id),
        }
        if let Some(version) = &self.version {
            json["packageVersion"] = json!(version);
        }
        json
    }
}
