//! A backend that Pulumi manages by itself, in a folder or a bucket. It is only ever read.

use std::io::{self, Read};

use plumb_core::{MAX_INPUT_BYTES, Problem, ProjectName, StackName, digest};
use serde_json::Value as Json;

use super::Document;
use crate::{Backend, Bucket};

/// The folder `.pulumi` of a backend, which need not exist.
pub struct SelfManaged(Bucket);

/// A stack's file in a backend.
pub struct Checkpoint {
    /// Its path or address.
    pub place: String,
    json: Vec<u8>,
}

impl SelfManaged {
    /// Nothing is read yet.
    pub async fn open(backend: &Backend) -> Result<Self, Problem> {
        Ok(Self(backend.open().await?.within(".pulumi")))
    }

    /// A stack's state, if it is here. In the older layout, all projects share one set of names.
    pub async fn checkpoint(
        &self,
        project: &ProjectName,
        stack: &StackName,
    ) -> Result<Option<Checkpoint>, Problem> {
        let mut folder = self.0.within("stacks");
        if self.has_projects().await? {
            folder = folder.within(project.as_str());
        }
        let names = ["", ".gz", ".zst"].map(|ending| format!("{stack}.json{ending}"));
        let files =
            folder.dated_files().await?.into_iter().filter(|(name, _)| names.contains(name));
        let Some((name, _)) = files.max_by_key(|(_, changed)| *changed) else { return Ok(None) };
        let Some(bytes) = folder.get(&name).await? else { return Ok(None) };
        let place = folder.locate(&name);
        let json = unpack(&bytes)
            .map_err(|error| Problem::caused(format!("cannot read {place}"), &error))?;
        Ok(Some(Checkpoint { place, json }))
    }

    /// Who has locked a stack. Pulumi's locks never expire.
    pub async fn holders(
        &self,
        project: &ProjectName,
        stack: &StackName,
    ) -> Result<Vec<String>, Problem> {
        let mut folder = self.0.within("locks");
        if self.has_projects().await? {
            folder = folder.within("organization").within(project.as_str());
        }
        let (folder, mut holders) = (folder.within(stack.as_str()), Vec::new());
        for name in folder.files().await?.iter().filter(|it| it.ends_with(".json")) {
            let Some(bytes) = folder.get(name).await? else { continue };
            let lock: Json = serde_json::from_slice(&bytes).unwrap_or_default();
            let [user, host, since] = ["username", "hostname", "timestamp"]
                .map(|key| lock[key].as_str().unwrap_or("?").escape_debug());
            holders.push(format!("{user}@{host} since {since}"));
        }
        Ok(holders)
    }

    async fn has_projects(&self) -> Result<bool, Problem> {
        let meta = self.0.get("meta.yaml").await?;
        Ok(meta.is_some_and(|it| it.trim_ascii() != b"version: 0"))
    }
}

impl Checkpoint {
    /// It changes whenever Pulumi stores the stack.
    pub fn fingerprint(&self) -> String {
        digest(&self.json)
    }

    /// What it holds.
    pub fn document(&self) -> Result<Document, Problem> {
        Document::parse(&self.json, &self.place)
    }
}

/// By its first bytes: a store may have unpacked a file on the way.
fn unpack(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let reader: Box<dyn Read> = match bytes {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::GzDecoder::new(bytes)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::new(bytes)?),
        _ => Box::new(bytes),
    };
    let mut json = Vec::new();
    if reader.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut json)? > MAX_INPUT_BYTES {
        return Err(io::Error::other(format!("It is larger than {} MiB.", MAX_INPUT_BYTES >> 20)));
    }
    Ok(json)
}
