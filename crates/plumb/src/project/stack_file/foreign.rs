//! A stack file whose secrets are under a key that only Pulumi has.

use std::collections::HashMap;

use plumb_core::{Problem, Segment, StackName};
use plumb_state::Cipher;
use serde_json::Value as Json;

use super::{ENCRYPTED_KEY, Keying, PROVIDER, SALT, StackFile, keying};
use crate::project::{
    Project, key,
    node::{Kind, Node},
    source::Source,
};

impl Project {
    /// As [`Self::stack_file`], but a secrets provider that plumb lacks is taken out, unsaved.
    pub(crate) fn stack_file_of_pulumi(&self, stack: &StackName) -> Result<StackFile, Problem> {
        let source =
            Source::read(self.config_file.clone().map_or_else(|| self.stack_path(stack), Ok)?)?;
        if keying(&source).is_ok()
            || source.root.get("environment").is_some_and(|it| !it.is_empty())
        {
            return self.stack_file(stack);
        }
        let (entries, project, stack) =
            (key::entries(&source, &self.name)?, self.name.clone(), stack.clone());
        let mut file =
            StackFile { source, stack, project, entries, keying: Keying::Unstated, saved: None };
        file.edit("take out the stack's key", &[], |root| {
            [PROVIDER, ENCRYPTED_KEY, SALT]
                .iter()
                .try_for_each(|it| root.remove(&[Segment::Key((*it).into())]))
        })?;
        Ok(file)
    }
}

impl StackFile {
    /// Encrypts each secret anew, from what `pulumi config --show-secrets --json` has `shown`.
    pub(crate) fn reseal_from(&mut self, shown: &Json, cipher: &Cipher) -> Result<(), Problem> {
        let mut sealed = HashMap::new();
        for entry in &self.entries {
            let shown = &shown[entry.key.to_string()];
            let value =
                &shown[if entry.node.ciphertext().is_some() { "value" } else { "objectValue" }];
            for (ciphertext, text) in secrets(&entry.node, value) {
                let text = text.as_str().ok_or_else(|| {
                    Problem::new(format!(
                        "the file of `--secrets` lacks the secret in `{}`",
                        entry.key
                    ))
                    .hint("make it with `pulumi config --show-secrets --json`, for this stack")
                })?;
                sealed.insert(ciphertext.to_owned(), cipher.encrypt(text)?);
            }
        }
        self.reseal(&sealed)
    }
}

/// Each ciphertext in `node`, with what `shown` has in its place.
fn secrets<'a>(node: &'a Node, shown: &'a Json) -> Vec<(&'a str, &'a Json)> {
    match (node.ciphertext(), &node.kind) {
        (Some(ciphertext), _) => vec![(ciphertext, shown)],
        (_, Kind::Scalar { .. }) => Vec::new(),
        (_, Kind::List(items)) => {
            items.iter().enumerate().flat_map(|(at, it)| secrets(it, &shown[at])).collect()
        }
        (_, Kind::Map(entries)) => {
            entries.iter().flat_map(|(key, it)| secrets(it, &shown[key])).collect()
        }
    }
}
