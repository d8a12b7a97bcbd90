//! What stacks tell each other: small files that belong to no stack, and so outlast any.

use futures::future::try_join_all;
use plumb_core::Problem;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Bucket, envelope};

/// A folder of notes. They need no lease, and hold no secret.
///
/// A key is made of letters, digits, `-`, `_`, `.` and `=`.
#[derive(Clone, Debug)]
pub struct Notes(pub(crate) Bucket);

impl Notes {
    /// The notes in a folder inside this one.
    pub fn within(&self, key: &str) -> Self {
        Self(self.0.within(key))
    }

    /// The note with this key, if there is one.
    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Problem> {
        self.0.get_unwrapped(&file(key), "remove that file").await
    }

    /// Every note, in no order.
    pub async fn all<T: DeserializeOwned>(&self) -> Result<Vec<T>, Problem> {
        let files = self.0.files().await?;
        let notes = files.iter().filter_map(|name| Some(self.get(name.strip_suffix(".json")?)));
        Ok(try_join_all(notes).await?.into_iter().flatten().collect())
    }

    /// Writes a note, in place of any that has the key.
    pub async fn put(&self, key: &str, note: &impl Serialize) -> Result<(), Problem> {
        self.0.put(&file(key), envelope::wrap(note)?).await
    }

    /// Removes a note, if it is there.
    pub async fn remove(&self, key: &str) -> Result<(), Problem> {
        self.0.delete(vec![file(key)]).await
    }
}

fn file(key: &str) -> String {
    format!("{key}.json")
}
