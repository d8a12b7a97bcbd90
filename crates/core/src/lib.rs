//! The vocabulary that plumb's crates share. Nothing here does I/O.
//!
//! Two traits hold the system together: a program's requests arrive through [`Monitor`], and the
//! outside world is reached through [`Provider`]. What happens on the way is told in [`Event`]s.

pub mod components;
mod config;
pub mod diff;
mod digest;
pub mod event;
pub mod hook;
#[cfg(any(test, fuzzing))]
pub mod laws;
mod lock;
mod mask;
pub mod monitor;
mod names;
pub mod package;
mod path;
mod pattern;
mod problem;
pub mod provider;
mod secret;
pub mod special;
mod urn;
mod value;
pub mod yaml;

pub use config::Config;
pub use digest::digest;
pub use event::{Event, Events};
pub use lock::lock;
pub use monitor::Monitor;
pub use names::{ProjectName, StackName};
pub use path::{PropertyPath, Segment};
pub use pattern::PathPattern;
pub use problem::Problem;
pub use provider::Provider;
pub use secret::{Secret, carry_secrecy};
pub use urn::{STACK_TYPE, TypeToken, Urn};
pub use value::{MAX_DEPTH, Map, Value};

/// The largest YAML input or gRPC message, in bytes.
pub const MAX_INPUT_BYTES: usize = 256 << 20;
