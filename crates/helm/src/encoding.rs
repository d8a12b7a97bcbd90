//! Base64 as a Secret's data has it, and with gzip inside as stored revisions and renders do.

use std::io::{self, Read as _};

use base64::{Engine as _, engine::general_purpose::STANDARD};
use flate2::{
    Compression,
    read::{GzDecoder, GzEncoder},
};

/// `None` unless `encoded` is the base64 of a text.
pub(crate) fn decoded(encoded: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(encoded).ok()?).ok()
}

/// Gzip, in base64.
pub(crate) fn pack(bytes: &[u8], level: Compression) -> io::Result<String> {
    let mut packed = Vec::new();
    GzEncoder::new(bytes, level).read_to_end(&mut packed)?;
    Ok(STANDARD.encode(packed))
}

/// The reverse of [`pack`], cut off after `limit` bytes.
pub(crate) fn unpack(text: &[u8], limit: u64) -> Option<Vec<u8>> {
    let (packed, mut bytes) = (STANDARD.decode(text).ok()?, Vec::new());
    GzDecoder::new(&packed[..]).take(limit).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
