//! What providers remember beside the records.

use std::sync::Arc;

use crate::Secret;

/// Texts that a stack keeps from run to run, such as the version that a source first resolved to.
///
/// A memo lasts as long as each complete update keeps it. Its text is stored encrypted, and its
/// key in clear. What a preview keeps is passed on to the update that follows it.
pub trait Memos: Send + Sync {
    /// The memos whose keys start with `prefix`.
    fn starting_with(&self, prefix: &str) -> Vec<Memo>;

    /// Makes, changes or prolongs a memo. It is durable before any later write begins.
    fn keep(&self, key: &str, text: Secret<Arc<str>>);

    /// The memo with this key.
    fn get(&self, key: &str) -> Option<Memo> {
        self.starting_with(key).into_iter().find(|memo| memo.key == key)
    }
}

/// One of the [`Memos`].
#[derive(Clone, Debug, PartialEq)]
pub struct Memo {
    /// Its key.
    pub key: String,
    /// Its text.
    pub text: Secret<Arc<str>>,
    /// Whether this command has kept it already, so that its flags have had their effect on it.
    pub settled: bool,
}
