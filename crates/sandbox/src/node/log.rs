//! The node's failed writes, for whoever wonders why a pod does not move.

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
};

use jiff::Timestamp;

use crate::layout;

/// A write that can never succeed is tried for ever, so the log stops growing here.
const MAX_BYTES: u64 = 10 << 20;

pub(crate) struct Log(fs_err::File);

impl Log {
    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        layout::create_private(path).map(Self)
    }

    pub(super) fn failure(&self, object: impl Display, error: &kube::Error) {
        // These only mean that the object has changed or gone, and that a newer event is on its way.
        let overtaken =
            matches!(error, kube::Error::Api(status) if [404, 409].contains(&status.code));
        if !overtaken && self.0.metadata().is_ok_and(|file| file.len() < MAX_BYTES) {
            // There is nowhere to report a failure to report.
            let _ = writeln!(&self.0, "{:.0} cannot write {object}: {error}", Timestamp::now());
        }
    }
}
