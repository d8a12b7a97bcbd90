//! What a stack remembers of a render.

use std::sync::Arc;

use flate2::Compression;
use plumb_core::{Problem, Secret, digest, provider::Memos};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Document, Pin, Request,
    chance::Draw,
    encoding,
    template::{Carried, Question},
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Memo {
    /// The [`fingerprint`].
    pub(super) inputs: String,
    pub(super) revision: u32,
    pub(super) asked: Vec<Asked>,
    pub(super) draws: Vec<Draw>,
    /// Earlier draws that no call has now, and that were still in the cluster. A run may fail
    /// before it has replaced them, and the edit be taken back.
    pub(super) spares: Vec<Draw>,
    pub(super) carried: Vec<Carried>,
    pub(super) documents: Vec<Document>,
    pub(super) secrets: Vec<String>,
}

/// A question that the render depends on.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Asked {
    pub(super) question: Question,
    /// The digest of the true answer.
    pub(super) answer: String,
    /// Whether the chart was told that the thing exists.
    pub(super) seen: bool,
}

/// The digest of all that a render depends on, besides what it asks and draws.
pub(super) fn fingerprint(request: &Request<'_>, pin: &Pin) -> String {
    let Request { release, namespace, values, crds, kube_version, api_versions, .. } = request;
    let mut all =
        json!([pin.digest, release, namespace, values.expose(), crds, kube_version, api_versions]);
    all.sort_all_objects();
    digest(all.to_string())
}

/// A memo under its key.
pub(super) struct Stored {
    pub(super) key: String,
    pub(super) text: Secret<Arc<str>>,
    pub(super) memo: Memo,
    /// Whether this command has made or kept it already.
    pub(super) settled: bool,
}

/// No URN is in a key, so that values outlast a rename and a move to another of the Helm types.
pub(super) fn prefix_of(place: &str, home: &str, release: &str) -> String {
    format!("chart {place} {home}/{release} ")
}

fn prefix(request: &Request<'_>) -> String {
    prefix_of(request.place, request.home, request.release)
}

impl Stored {
    /// The memos of this release. There are several only if several charts use its name.
    pub(super) fn recall(request: &Request<'_>, memos: &dyn Memos) -> Result<Vec<Self>, Problem> {
        let open = |found: plumb_core::provider::Memo| {
            let memo = decode(found.text.expose()).ok_or_else(|| {
                Problem::new(format!("the stored render `{}` is damaged", found.key))
                    .hint("restore the stack's state from a backup")
            })?;
            Ok(Self { key: found.key, text: found.text, memo, settled: found.settled })
        };
        memos.starting_with(&prefix(request)).into_iter().map(open).collect()
    }

    /// A key that none of `others` has.
    pub(super) fn new_key(request: &Request<'_>, inputs: &str, others: &[Self]) -> String {
        let mut key = format!("{}{inputs:.8}", prefix(request));
        while others.iter().any(|other| other.key == key) {
            key.push('+');
        }
        key
    }

    pub(super) fn new(key: String, memo: Memo) -> Result<Self, Problem> {
        let encode = || -> std::io::Result<_> {
            encoding::pack(&serde_json::to_vec(&memo)?, Compression::fast())
        };
        let text = encode().map_err(|error| Problem::caused("cannot store a render", &error))?;
        Ok(Self { key, text: Secret::new(text.into()), memo, settled: true })
    }
}

fn decode(text: &str) -> Option<Memo> {
    let json = encoding::unpack(text.as_bytes(), u64::MAX)?;
    let mut reader = serde_json::Deserializer::from_slice(&json);
    reader.disable_recursion_limit();
    Memo::deserialize(&mut reader).ok()
}
