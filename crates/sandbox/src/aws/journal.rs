//! The log of the emulator's requests. It has no bodies and no queries, which may hold secrets.

use std::{
    io::{self, Write as _},
    path::Path,
    sync::Mutex,
};

use http::StatusCode;
use jiff::Timestamp;
use plumb_core::lock;
use serde_json::json;

use super::call::Call;
use crate::layout;

pub(super) const LOG: &str = "aws";

pub(super) struct Journal(Mutex<fs_err::File>);

impl Journal {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        layout::create_private(path).map(Mutex::new).map(Self)
    }

    /// It is written before the answer, so whoever has that can find the line.
    pub(super) fn note(&self, call: &Call, account: Option<&str>, status: StatusCode) {
        let by_path = || format!("{} {}", call.request.method(), call.request.uri().path());
        let line = json!({
            "time": Timestamp::now(),
            "service": call.service(),
            "action": call.action().map_or_else(by_path, Into::into),
            "writes": call.writes(),
            "status": status.as_u16(),
            "accessKey": call.scope.as_ref().map(|it| &it.key),
            "account": account,
            "region": call.region(),
            "userAgent": call.header("user-agent"),
        });
        // A full disk is no reason to fail a request that has been carried out.
        let _ = lock(&self.0).write_all(format!("{line}\n").as_bytes());
    }
}
