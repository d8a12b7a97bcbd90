//! Counts requests in the API server's audit log.

use std::{
    fs::File,
    io::{BufRead as _, BufReader, Seek as _},
    os::unix::fs::MetadataExt as _,
    path::PathBuf,
    time::Duration,
};

use serde::Deserialize;

use crate::support::Result;

#[derive(Clone, Copy, Default)]
pub(crate) struct Requests {
    pub(crate) all: usize,
    /// Pages of lists.
    pub(crate) lists: usize,
    /// Without dry runs.
    pub(crate) writes: usize,
}

#[derive(Deserialize)]
struct Event {
    verb: String,
    stage: String,
    #[serde(rename = "requestURI")]
    uri: String,
}

impl Requests {
    fn count(&mut self, Event { verb, stage, uri }: &Event) {
        // A watch is logged twice.
        if (verb == "watch") == (stage == "ResponseStarted") {
            let is_read = matches!(verb.as_str(), "get" | "list" | "watch");
            self.all += 1;
            self.lists += usize::from(verb == "list");
            self.writes += usize::from(!is_read && !uri.contains("dryRun=All"));
        }
    }
}

pub(crate) struct Audit {
    path: PathBuf,
    log: BufReader<File>,
}

impl Audit {
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        Ok(Self { log: BufReader::new(File::open(&path)?), path })
    }

    /// The requests since the last call, up to one whose path holds `mark`.
    pub(crate) fn until(&mut self, mark: &str) -> Result<Requests> {
        let mut requests = Requests::default();
        let mut line = String::new();
        loop {
            self.log.read_line(&mut line)?;
            if !line.ends_with('\n') {
                self.follow()?;
            } else if line.contains(mark) {
                return Ok(requests);
            } else {
                requests.count(&serde_json::from_str(&std::mem::take(&mut line))?);
            }
        }
    }

    /// Waits for more, in the next file if the server has rotated this one.
    fn follow(&mut self) -> Result<()> {
        std::thread::sleep(Duration::from_millis(10));
        let Ok(current) = File::open(&self.path) else { return Ok(()) };
        let own = self.log.get_ref().metadata()?;
        if current.metadata()?.ino() != own.ino() && self.log.stream_position()? == own.len() {
            self.log = BufReader::new(current);
        }
        Ok(())
    }
}
