//! AWS credentials and request signing.

mod session;

pub use aws_credential_types::Credentials;
pub use session::{Choice, Session};
