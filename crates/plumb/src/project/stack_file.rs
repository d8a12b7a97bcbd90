//! `Pulumi.<stack>.yaml`: a stack's configuration, and where the key to its secrets comes from.

mod foreign;

use std::{collections::HashMap, path::Path};

use plumb_core::{Problem, ProjectName, Segment, StackName};
use plumb_state::Encryption;

use super::{
    Address, SecretsProvider, Written, edit,
    key::{self, Entry, Key},
    node::Node,
    source::{self, Source},
};

const PROVIDER: &str = "secretsprovider";
const ENCRYPTED_KEY: &str = "encryptedkey";
const SALT: &str = "encryptionsalt";

/// What a file says of its key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Keying {
    /// Nothing. Any secrets in it are under the key file.
    Unstated,
    /// The address of a KMS key, which is yet to encrypt one for the stack.
    Wanted(String),
    Stated(Encryption),
}

#[derive(Debug)]
pub(crate) struct StackFile {
    pub(super) source: Source,
    stack: StackName,
    project: ProjectName,
    entries: Vec<Entry>,
    keying: Keying,
    /// The values as the file still has them, once there are edits.
    saved: Option<Node>,
}

impl StackFile {
    pub(super) fn new(
        source: Source,
        project: ProjectName,
        stack: StackName,
    ) -> Result<Self, Problem> {
        let root = &source.root;
        if let Some(node) = root.get("environment").filter(|node| !node.is_empty()) {
            return Err(source
                .unsupported(node, "`environment` (Pulumi ESC)")
                .hint("move the values that it brings in under `config`"));
        }
        let keying = keying(&source)?;
        let entries = key::entries(&source, &project)?;
        Ok(Self { entries, keying, source, project, stack, saved: None })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.source.path
    }

    pub(crate) fn salt(&self) -> Option<&str> {
        match &self.keying {
            Keying::Stated(Encryption::Passphrase { salt }) => Some(salt),
            _ => None,
        }
    }

    pub(crate) fn keying(&self) -> &Keying {
        &self.keying
    }

    /// The address of its KMS key.
    pub(crate) fn kms(&self) -> Option<&str> {
        match &self.keying {
            Keying::Wanted(url) | Keying::Stated(Encryption::Kms { url, .. }) => Some(url),
            _ => None,
        }
    }

    pub(crate) fn stack(&self) -> &StackName {
        &self.stack
    }

    /// Warnings of what looks like a setting, and is none: one that has lost its indentation, say.
    pub(super) fn strays(&self) -> Vec<String> {
        const KNOWN: [&str; 5] = ["config", "environment", PROVIDER, ENCRYPTED_KEY, SALT];
        let entries = self.source.root.entries().unwrap_or_default().iter();
        // Any other list or map may be there for its anchor.
        let is_stray = |(key, node): &&(String, Node)| {
            !KNOWN.contains(&key.as_str())
                && (node.is_leaf() || key.contains(':') || KNOWN.contains(&&*key.to_lowercase()))
        };
        let warn = |(key, node): &(String, Node)| {
            let place = self.source.place(node);
            format!("{place}: `{key}` has no effect; settings stand indented under `config:`")
        };
        entries.filter(is_stray).map(warn).collect()
    }

    pub(crate) fn ciphertexts(&self) -> Vec<&str> {
        self.entries.iter().flat_map(|entry| entry.node.ciphertexts()).collect()
    }

    /// Whether the value at `address` has an encrypted part.
    pub(crate) fn is_secret(&self, address: &Address) -> bool {
        self.at(address).is_some_and(|node| !node.ciphertexts().is_empty())
    }

    pub(super) fn at(&self, address: &Address) -> Option<&Node> {
        self.get(&address.key)?.at(&address.path)
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.entries.iter().map(|entry| &entry.key)
    }

    pub(super) fn get(&self, key: &Key) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.node)
    }

    fn entry(&self, key: &Key) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == *key)
    }

    /// Sets a value. Nothing is saved yet.
    pub(crate) fn set(&mut self, address: &Address, value: Written) -> Result<(), Problem> {
        let path = self.path_of(address);
        // As in Pulumi, a list or map may take the place of a key's single value.
        let clear = self.get(&address.key).is_some_and(Node::is_leaf);
        self.edit(&format!("set `{address}`"), &path[..2], |root| {
            if clear {
                root.put(&path[..2], Node::null())?;
            }
            root.put(&path, value.0)
        })
    }

    /// Removes a value, if it is there. Nothing is saved yet.
    pub(crate) fn remove(&mut self, address: &Address) -> Result<(), Problem> {
        let path = self.path_of(address);
        self.edit(&format!("remove `{address}`"), &path[..2], |root| root.remove(&path))
    }

    /// Makes the file name this key, and no other. Nothing is saved yet.
    pub(crate) fn set_keying(&mut self, keying: &Keying) -> Result<(), Problem> {
        let [provider, key, salt] = match keying {
            Keying::Unstated | Keying::Stated(Encryption::KeyFile { .. }) => [None; 3],
            Keying::Wanted(url) => [Some(url), None, None],
            Keying::Stated(Encryption::Kms { url, key }) => [Some(url), Some(key), None],
            Keying::Stated(Encryption::Passphrase { salt }) => [None, None, Some(salt)],
        };
        // `passphrase` and `default` may stay as the user wrote them.
        let provider = (provider.is_some() || self.kms().is_some()).then_some((PROVIDER, provider));
        self.edit("name the stack's key", &[], |root| {
            for (name, text) in provider.into_iter().chain([(ENCRYPTED_KEY, key), (SALT, salt)]) {
                let path = [Segment::Key(name.into())];
                match text {
                    Some(text) => root.put(&path, Written::text(text).0)?,
                    None => root.remove(&path)?,
                }
            }
            Ok(())
        })
    }

    /// Puts each ciphertext's entry of `new` in its place. Nothing is saved yet.
    pub(crate) fn reseal(&mut self, new: &HashMap<String, String>) -> Result<(), Problem> {
        self.edit("encrypt the secrets anew", &[Segment::Key("config".into())], |root| {
            for leaf in root.leaves_mut() {
                if let Some(resealed) = leaf.ciphertext().and_then(|old| new.get(old)) {
                    leaf.kind = Written::secure(resealed).0.kind;
                }
            }
            Ok(())
        })
    }

    /// From the top of the file, with the spelling that the file already has for the key.
    fn path_of(&self, Address { key, path }: &Address) -> Vec<Segment> {
        let spelling = self.entry(key).map_or(key.to_string(), |entry| entry.spelling.clone());
        [&[Segment::Key("config".into()), Segment::Key(spelling)], &path[..]].concat()
    }

    /// Makes the text follow a `change` of the values. A failure points at `place`.
    fn edit(
        &mut self,
        what: &str,
        place: &[Segment],
        change: impl FnOnce(&mut Node) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let root = &self.source.root;
        let saved = self.saved.as_ref().unwrap_or(root);
        let failed = |problem: Problem| {
            let message = format!("cannot {what}: {}", problem.message);
            let problem = Problem { message, ..problem }.detail("The file was not changed.");
            self.source.locate(saved.at(place).unwrap_or(saved), problem)
        };
        let mut wanted = root.clone();
        change(&mut wanted).map_err(failed)?;
        if wanted == *root {
            return Ok(());
        }
        let source = edit::rewritten(&self.source, &wanted).ok_or_else(|| {
            failed(Problem::new("the edit would not change that value alone").hint(
                match self.source.is_json() {
                    true => "make the file strict JSON, or give it the extension `.yaml`",
                    false => "if anchors, aliases or merges involve it, write their values out",
                },
            ))
        })?;
        let saved = Some(saved.clone());
        *self = Self { saved, ..Self::new(source, self.project.clone(), self.stack.clone())? };
        Ok(())
    }

    pub(crate) fn is_edited(&self) -> bool {
        self.saved.is_some()
    }

    /// Writes the edits, if there are any.
    pub(crate) fn save(&self) -> Result<(), Problem> {
        if self.is_edited() { source::save(self.path(), &self.source.text) } else { Ok(()) }
    }
}

/// As in Pulumi, a salt counts only if no provider of another kind is named.
fn keying(source: &Source) -> Result<Keying, Problem> {
    let root = &source.root;
    let text = |key| {
        Ok::<_, Problem>(source.text(root, key)?.filter(|it| !it.is_empty()).map(str::to_owned))
    };
    let provider = text(PROVIDER)?.map(|it| it.parse()).transpose();
    let provider =
        provider.map_err(|why| source.locate(root.get(PROVIDER).unwrap_or(root), why))?;
    Ok(match (provider, text(ENCRYPTED_KEY)?, text(SALT)?) {
        (Some(SecretsProvider::Kms(url)), Some(key), _) => {
            Keying::Stated(Encryption::Kms { url, key })
        }
        (Some(SecretsProvider::Kms(url)), None, _) => Keying::Wanted(url),
        (.., Some(salt)) => Keying::Stated(Encryption::Passphrase { salt }),
        (.., None) => Keying::Unstated,
    })
}

#[cfg(test)]
mod tests;
