//! One revision of a release, as helm stores it in a Secret or a ConfigMap.

use std::io;

use flate2::Compression;
use jiff::Timestamp;
use plumb_core::{MAX_INPUT_BYTES, Problem};
use serde_json::{Value as Json, json};

use super::frozen;
use crate::{Document, document, encoding};

/// What helm has stored. It holds the values and the objects, and so their secrets.
#[derive(Clone)]
pub struct Revision(Json);

impl Revision {
    /// `None` unless `text` is what helm keeps under the key `release`.
    pub fn decode(text: &[u8]) -> Option<Self> {
        let json = encoding::unpack(text, MAX_INPUT_BYTES as u64)?;
        serde_json::from_slice::<Json>(&json).ok().filter(|it| it["info"].is_object()).map(Self)
    }

    /// The reverse of [`Self::decode`].
    pub fn encode(&self) -> io::Result<String> {
        encoding::pack(&serde_json::to_vec(&self.0)?, Compression::best())
    }

    /// It counts from 1.
    pub fn number(&self) -> u32 {
        self.0["version"].as_u64().and_then(|it| it.try_into().ok()).unwrap_or_default()
    }

    /// Such as `deployed`, `failed` or `pending-upgrade`.
    pub fn status(&self) -> &str {
        self.0["info"]["status"].as_str().unwrap_or_default()
    }

    /// Whether helm is at work on it, or was killed at it.
    pub fn is_under_way(&self) -> bool {
        self.status().starts_with("pending-") || self.status() == "uninstalling"
    }

    /// When the release was installed. All its revisions say the same, and no namesake's does.
    pub fn first_deployed(&self) -> Option<Timestamp> {
        self.time("first_deployed")
    }

    /// When helm began to make it, or to uninstall it.
    pub fn begun(&self) -> Option<Timestamp> {
        self.time("last_deployed").max(self.time("deleted"))
    }

    fn time(&self, key: &str) -> Option<Timestamp> {
        self.0["info"][key].as_str()?.parse().ok()
    }

    /// A field of its `Chart.yaml`. Empty if there is none.
    pub fn chart(&self, key: &str) -> &str {
        self.0["chart"]["metadata"][key].as_str().unwrap_or_default()
    }

    /// The values that helm was given.
    pub fn values(&self) -> Json {
        self.0.get("config").filter(|it| it.is_object()).cloned().unwrap_or(json!({}))
    }

    /// Its objects, and then its hooks.
    pub fn documents(&self) -> Result<Vec<Document>, Problem> {
        let hooks = self.0["hooks"].as_array().into_iter().flatten();
        let mut documents = Vec::new();
        for text in [&self.0].into_iter().chain(hooks).filter_map(|it| it["manifest"].as_str()) {
            documents.extend(document::parse("helm get manifest", false, text)?);
        }
        Ok(documents)
    }

    /// Gives it another status, and says why.
    pub fn set_status(&mut self, status: &str, description: &str) {
        self.0["info"]["status"] = status.into();
        self.0["info"]["description"] = description.into();
    }

    /// Gives it other objects.
    pub fn set_objects<'a>(&mut self, objects: impl Iterator<Item = &'a Json>) {
        let texts = objects.map(|object| format!("---\n{}\n", frozen::text(object).trim()));
        self.0["manifest"] = texts.collect::<String>().into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_what_plumb_does_not_know() {
        let mut revision = Revision(json!({"info": {"status": "pending-upgrade"}, "later": 1}));
        assert!(revision.is_under_way());
        revision.set_status("failed", "why");
        revision.set_objects([json!({"kind": "A"}), json!({"kind": "B"})].iter());
        let revision = Revision::decode(revision.encode().unwrap().as_bytes()).unwrap();
        assert_eq!((revision.status(), &revision.0["later"]), ("failed", &json!(1)));
        assert_eq!(revision.documents().unwrap().len(), 2);
        assert!(Revision::decode(b"bm90IGd6aXA=").is_none());
    }
}
