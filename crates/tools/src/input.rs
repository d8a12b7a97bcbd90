//! Reads a file that a user names, and that may be of any size or have no end.

use std::{
    io::{self, Read as _},
    path::Path,
};

use plumb_core::MAX_INPUT_BYTES;

/// A file's bytes. More than [`MAX_INPUT_BYTES`] are an error.
pub fn read_input(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (fs_err::File::open(path)?, Vec::new());
    if file.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_INPUT_BYTES {
        let message = format!("it is larger than {} MiB", MAX_INPUT_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}
