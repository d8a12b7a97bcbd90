//! `Pulumi.<stack>.yaml`: a stack's configuration, and the salt of its passphrase.

use std::path::Path;

use plumb_core::{Problem, ProjectName, Segment, StackName};

use super::{
    Address, Written, edit,
    key::{self, Entry, Key},
    node::Node,
    source::{self, Source},
};

#[derive(Debug)]
pub(crate) struct StackFile {
    pub(super) source: Source,
    stack: StackName,
    project: ProjectName,
    entries: Vec<Entry>,
    salt: Option<String>,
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
        let provider = source.text(root, "secretsprovider")?.unwrap_or_default();
        if let Some(node) = root.get("secretsprovider")
            && !matches!(provider, "" | "passphrase" | "default")
        {
            // The rest of the address may name an account.
            let scheme = provider.split("://").next().unwrap_or_default();
            return Err(source
                .unsupported(node, format!("the `secretsprovider` `{scheme}`"))
                .hint("`pulumi stack change-secrets-provider passphrase` converts the stack"));
        }
        let salt = source.text(root, "encryptionsalt")?;
        let salt = salt.filter(|salt| !salt.is_empty()).map(str::to_owned);
        let entries = key::entries(&source, &project)?;
        Ok(Self { entries, salt, source, project, stack, saved: None })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.source.path
    }

    pub(crate) fn salt(&self) -> Option<&str> {
        self.salt.as_deref()
    }

    pub(crate) fn stack(&self) -> &StackName {
        &self.stack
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

    /// Sets `encryptionsalt`. Nothing is saved yet.
    pub(crate) fn set_salt(&mut self, salt: &str) -> Result<(), Problem> {
        let path = [Segment::Key("encryptionsalt".into())];
        self.edit("set `encryptionsalt`", &path, |root| root.put(&path, Written::text(salt).0))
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

#[cfg(test)]
mod tests;
