//! AWS credentials and request signing.

mod emulator;
mod kms;
mod session;
mod sign;

pub use aws_credential_types::Credentials;
pub use emulator::{Emulator, StandIn};
pub use kms::KmsKey;
pub use session::{Choice, Session};
