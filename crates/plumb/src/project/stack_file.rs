//! `Pulumi.<stack>.yaml`: a stack's configuration, and the salt of its passphrase.

use std::path::Path;

use plumb_core::{Problem, ProjectName, StackName};

use super::{
    edit::{self, Written},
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
    edited: bool,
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
        let salt = source.text(root, "encryptionsalt")?.map(str::to_owned);
        let entries = key::entries(&source, &project)?;
        Ok(Self { entries, salt, source, project, stack, edited: false })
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

    /// Whether the value of `key` has an encrypted part.
    pub(crate) fn is_secret(&self, key: &Key) -> bool {
        self.get(key).is_some_and(|node| !node.ciphertexts().is_empty())
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.entries.iter().map(|entry| &entry.key)
    }

    pub(super) fn get(&self, key: &Key) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.node)
    }

    fn entry(&self, key: &Key) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == *key)
    }

    /// Sets a key, under the spelling that the file already has for it. Nothing is saved yet.
    pub(crate) fn set(&mut self, key: &Key, value: Written<'_>) -> Result<(), Problem> {
        let spelling = self.entry(key).map_or(key.to_string(), |entry| entry.spelling.clone());
        self.edit(Some("config"), &spelling, value)
    }

    /// Sets `encryptionsalt`. Nothing is saved yet.
    pub(crate) fn set_salt(&mut self, salt: &str) -> Result<(), Problem> {
        self.edit(None, "encryptionsalt", Written::Plain(salt))
    }

    fn edit(&mut self, under: Option<&str>, key: &str, value: Written<'_>) -> Result<(), Problem> {
        let source = edit::set(&self.source, under, key, value)?;
        *self =
            Self { edited: true, ..Self::new(source, self.project.clone(), self.stack.clone())? };
        Ok(())
    }

    /// Writes the edits, if there are any.
    pub(crate) fn save(&self) -> Result<(), Problem> {
        if self.edited { source::save(self.path(), &self.source.text) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::tests::stack_file;

    #[test]
    fn what_needs_a_cloud_is_refused_by_name() {
        let refusal = |text| stack_file(text).unwrap_err().message;
        insta::assert_snapshot!(refusal("config: {}\nenvironment: [shared]"), @r"Pulumi.dev.yaml:2: `environment` (Pulumi ESC) is not supported");
        insta::assert_snapshot!(refusal("secretsprovider: awskms://alias/mine"), @r"Pulumi.dev.yaml:1: the `secretsprovider` `awskms` is not supported");
        assert!(stack_file("secretsprovider: passphrase\nenvironment: []\nother: 1").is_ok());
    }

    #[test]
    fn a_key_is_set_under_its_old_spelling() {
        let mut file = stack_file("config:\n  shop:config:size: small\n").unwrap();
        file.set(&Key::parse("size", &file.project).unwrap(), Written::Plain("large")).unwrap();
        assert_eq!(file.source.text, "config:\n  shop:config:size: large\n");
    }
}
