//! AWS credentials and request signing.

mod kms;
mod session;
mod sign;

pub use aws_credential_types::Credentials;
pub use kms::KmsKey;
pub use session::{Choice, Session};
