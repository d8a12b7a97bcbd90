//! What plumb remembers of a stack, and how that is kept on disk.
//!
//! A [`Snapshot`] is the model. On disk it is a snapshot file plus a journal of [`Entry`]s, so that
//! a step costs the same however large the stack is. `docs/state.md` describes the files.

mod cancel;
mod cipher;
mod codec;
mod disk;
pub mod edit;
mod format;
mod history;
mod journal;
mod record;
mod store;

pub use cipher::{Cipher, Encryption};
pub use format::{Header, Stored};
pub use history::{Setting, Update};
pub use journal::{FileJournal, Journal};
pub use record::{Body, Condition, Entry, Life, Record, RecordId, Snapshot, Terms};
pub use store::{Lease, Stack, Store};
