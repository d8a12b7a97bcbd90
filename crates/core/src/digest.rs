//! Fingerprints.

use aws_lc_rs::digest::SHA256;

/// SHA-256, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(aws_lc_rs::digest::digest(&SHA256, bytes.as_ref()))
}
