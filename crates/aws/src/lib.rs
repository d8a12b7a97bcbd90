//! AWS credentials and request signing, and the few calls that plumb makes itself.

mod arn;
mod choice;
pub mod eks;
mod emulator;
mod kms;
mod session;
mod sign;
mod sts;

pub use arn::Arn;
pub use aws_credential_types::Credentials;
pub use choice::{Choice, Role};
pub use emulator::{Emulator, StandIn};
pub use kms::KmsKey;
pub use session::{Session, domain};
