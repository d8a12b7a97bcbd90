//! Who owns an object and each of its fields, and what plumb may therefore do. All of it is pure.
//!
//! The server's `managedFields` say who holds which field ([`managers`]). A record says on what
//! terms the stack has the object ([`tenure`]). From those, the live object and the program's old
//! and new inputs, a [`draft`] works out the write.

pub(crate) mod claim;
pub(crate) mod draft;
pub(crate) mod entries;
pub(crate) mod holdings;
pub(crate) mod likeness;
pub(crate) mod managers;
pub(crate) mod path;
pub(crate) mod report;
mod set;
pub(crate) mod survey;
pub(crate) mod tenure;
