//! The file of a saved plan: its steps for people to read, and the rest under the stack's key.

use std::{collections::BTreeSet, io::Write as _, path::Path};

use plumb_core::Problem;
use plumb_engine::Blueprint;
use plumb_state::{Cipher, Stored, envelope};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");
pub(super) const REMEDY: &str = "save a new plan with `plumb preview --save-plan`, and review it";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::deploy) struct File {
    pub(super) plan: Cover,
    sealed: String,
}

/// What is in clear.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cover {
    /// The release that made it. Another may draw other names from the same seed.
    pub(super) plumb: String,
    pub(super) stack: String,
    /// Tells the stack from others of its name.
    pub(super) owner: String,
    pub(super) flags: BTreeSet<String>,
    pub(super) steps: Json,
}

/// What an update is held to.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Contents {
    pub(super) seed: u64,
    /// The stack as the preview found it.
    pub(super) state: Stored,
    pub(super) blueprint: Blueprint,
}

impl File {
    pub(super) fn seal(plan: Cover, contents: &Contents, cipher: &Cipher) -> Result<Self, Problem> {
        // The cover is sealed too, so that what was reviewed is what is applied.
        let text = serde_json::to_string(&(&plan, contents))
            .map_err(|error| Problem::caused("cannot encode the plan", &error))?;
        Ok(Self { plan, sealed: cipher.encrypt(&text)? })
    }

    pub(super) fn open(&self, cipher: &Cipher) -> Result<Contents, Problem> {
        let refuse = |why: &str| Problem::new(why).detail("Nothing was changed.").hint(REMEDY);
        let text = cipher
            .decrypt(&self.sealed)
            .map_err(|_| refuse("the plan is damaged, or the stack's key has changed since"))?;
        // The parser's message could quote a secret.
        let (cover, contents): (Json, _) =
            serde_json::from_str(text.expose()).map_err(|_| refuse("the plan is damaged"))?;
        if serde_json::to_value(&self.plan).ok() != Some(cover) {
            return Err(refuse("the plan has been edited"));
        }
        Ok(contents)
    }

    pub(super) fn read(path: &Path) -> Result<Self, Problem> {
        let bytes =
            fs_err::read(path).map_err(|it| Problem::caused("cannot read the plan", &it))?;
        Self::parse(&bytes, &format!("the plan {}", path.display()))
    }

    fn parse(bytes: &[u8], place: &str) -> Result<Self, Problem> {
        envelope::unwrap(bytes).map_err(|why| {
            let json = serde_json::from_slice::<Json>(bytes).unwrap_or_default();
            match json.get("manifest").or(json.get("resourcePlans")) {
                Some(_) => Problem::new(format!("{place} was made by Pulumi")).hint(REMEDY),
                None => why.at(place, REMEDY),
            }
        })
    }

    /// Writes the whole file or none of it, for its owner's eyes only.
    pub(super) fn write(&self, path: &Path) -> Result<(), Problem> {
        let bytes = envelope::wrap(self)?;
        let write = || -> std::io::Result<()> {
            if path.metadata().is_ok_and(|it| !it.is_file()) {
                return Err(std::io::Error::other("it is no regular file"));
            }
            let mut draft =
                tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
            draft.write_all(&bytes)?;
            draft.persist(path)?.sync_all()
        };
        write()
            .map_err(|it| Problem::caused(format!("cannot write the plan {}", path.display()), &it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_no_plan_of_this_release_is_refused_by_name() {
        for (text, complaint) in [
            (r#"{"manifest": {}, "resourcePlans": {}}"#, "made by Pulumi"),
            (r#"{"format": 2}"#, "it has format 2"),
            (r#"{"format": 1, "checksum": "0", "content": {}}"#, "fails its checksum"),
            (r#"{"format": 1, "chec"#, "cut short"),
        ] {
            let message = File::parse(text.as_bytes(), "the plan").err().unwrap().message;
            assert!(message.contains(complaint), "{message}");
        }
    }
}
