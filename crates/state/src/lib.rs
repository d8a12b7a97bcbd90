//! What plumb remembers of a stack, and how that is kept.
//!
//! A [`Snapshot`] is the model. In a [`Backend`] it is a snapshot file and a log of what came after,
//! so that a step costs the same however large the stack is. `docs/state-format.md` describes the
//! files, and `lease` the protocol that lets one writer at a time add to the log.

mod backend;
mod bucket;
mod cancel;
mod cipher;
mod codec;
mod deeds;
mod disk;
pub mod edit;
pub mod envelope;
mod format;
mod history;
#[cfg(any(test, fuzzing))]
pub mod laws;
mod layout;
mod lease;
mod notes;
pub mod pulumi;
mod record;
mod stack;
mod store;

#[cfg(test)]
mod tests;

pub use backend::Backend;
pub use bucket::Bucket;
pub use cipher::{Cipher, Encryption};
pub use deeds::{Declaration, Deed, Roster};
pub use format::{Header, Holder, Migration, Stored};
pub use history::{Setting, Update};
pub use lease::{Interruption, Journal, Lease, Tenant};
pub use notes::Notes;
pub use record::{Body, Condition, Entry, Life, Record, RecordId, Snapshot, Terms};
pub use stack::Stack;
pub use store::Store;
