//! Outside programs: found or fetched, and started so that none outlives plumb.

mod cache;
mod catalog;
mod channel;
mod hashed;
pub mod http;
mod input;
mod lock;
pub mod process;
mod scratch;
pub mod tarball;
#[cfg(test)]
mod testing;
mod toolbox;
mod unpack;

pub use catalog::Tool;
pub use hashed::Hashed;
pub use input::read_input;
pub use lock::FileLock;
pub use scratch::Scratch;
pub use toolbox::Toolbox;
