//! Runs Pulumi programs and serves their SDKs.
//!
//! A [`Program`] is made ready once, with [`Program::prepare`], and can then be run any number of
//! times with [`Prepared::run`]. What it asks for reaches a [`plumb_core::Monitor`].

mod asset;
mod event_stream;
mod hosted;
mod install;
mod language;
mod launch;
#[cfg(any(test, fuzzing))]
pub mod laws;
mod lines;
pub mod plugin;
mod prepared;
mod program;
mod run;
mod runtime;
mod server;
mod verdict;
mod version;
mod wire;

pub use event_stream::EventStream;
pub use launch::Launch;
pub use prepared::Prepared;
pub use program::Program;
pub use runtime::Runtime;
pub use version::{COMPATIBLE_VERSION, require_version};
pub use wire::FILE_DESCRIPTOR_SET;
