//! The SHA-256 of what is written somewhere.

use std::io::{self, Write};

use aws_lc_rs::digest::{Context, SHA256};

/// A writer that hashes all that passes through it.
pub struct Hashed<W> {
    inner: W,
    context: Context,
}

impl<W> Hashed<W> {
    /// With [`io::sink`], only the hash is kept.
    pub fn new(inner: W) -> Self {
        Self { inner, context: Context::new(&SHA256) }
    }

    /// The hash, in hex.
    pub fn finish(self) -> String {
        hex::encode(self.context.finish())
    }
}

impl<W: Write> Write for Hashed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.context.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
