//! Appending to the journal, in groups.

use std::{
    io::Write as _,
    path::PathBuf,
    sync::mpsc::{self, Receiver, Sender},
};

use async_trait::async_trait;
use plumb_core::Problem;
use tokio::sync::oneshot;

use crate::{Cipher, Entry, disk, format};

/// Encoding recurses as deeply as a value nests.
const WRITER_STACK_BYTES: usize = 16 << 20;

/// Where a run's changes to the records go.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Queues an entry. Entries are stored in the order of the calls.
    fn append(&self, entry: Entry);

    /// Returns once every entry queued so far would survive a power cut. After one failure, every
    /// later call fails too.
    async fn sync(&self) -> Result<(), Problem>;
}

/// A journal file with a thread of its own. Concurrent calls of `sync` share one `fsync`.
pub struct FileJournal(Sender<Request>);

enum Request {
    Append(Entry),
    Sync(oneshot::Sender<Result<(), Problem>>),
}

impl FileJournal {
    /// The file is created with its first entry, so a run that changes nothing writes nothing.
    pub(crate) fn start(path: PathBuf, start: Vec<u8>, cipher: Cipher) -> Result<Self, Problem> {
        let (sender, requests) = mpsc::channel();
        let writer = Writer { path, start, cipher, file: None };
        std::thread::Builder::new()
            .name("journal".into())
            .stack_size(WRITER_STACK_BYTES)
            .spawn(move || writer.run(&requests))
            .map_err(|error| Problem::caused("cannot start the journal's thread", &error))?;
        Ok(Self(sender))
    }
}

#[async_trait]
impl Journal for FileJournal {
    fn append(&self, entry: Entry) {
        // If the writer is gone, the next `sync` says so.
        let _ = self.0.send(Request::Append(entry));
    }

    async fn sync(&self) -> Result<(), Problem> {
        let (reply, answer) = oneshot::channel();
        let _ = self.0.send(Request::Sync(reply));
        answer.await.unwrap_or_else(|_| Err(Problem::new("the journal's thread has stopped")))
    }
}

struct Writer {
    path: PathBuf,
    start: Vec<u8>,
    cipher: Cipher,
    file: Option<fs_err::File>,
}

impl Writer {
    fn run(mut self, requests: &Receiver<Request>) {
        // A failed write may leave half a line, and nothing may follow that.
        let mut health = Ok(());
        while let Ok(first) = requests.recv() {
            let (mut entries, mut waiters) = (Vec::new(), Vec::new());
            for request in std::iter::once(first).chain(requests.try_iter()) {
                match request {
                    Request::Append(entry) => entries.push(entry),
                    Request::Sync(reply) => waiters.push(reply),
                }
            }
            health = health.and_then(|()| self.write_group(&entries, !waiters.is_empty()));
            for waiter in waiters {
                let _ = waiter.send(health.clone());
            }
        }
    }

    fn write_group(&mut self, entries: &[Entry], sync: bool) -> Result<(), Problem> {
        let mut bytes = Vec::new();
        for entry in entries {
            bytes.extend(format::journal_line(entry, &self.cipher)?);
        }
        self.write(&bytes, sync).map_err(|error| {
            Problem::caused("cannot write the stack's journal", &error)
                .hint("make room or fix the permissions, and run the command again")
        })
    }

    fn write(&mut self, bytes: &[u8], sync: bool) -> std::io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None if bytes.is_empty() => return Ok(()),
            None => {
                disk::replace(&self.path, &self.start)?;
                self.file.insert(fs_err::OpenOptions::new().append(true).open(&self.path)?)
            }
        };
        file.write_all(bytes)?;
        if sync { file.sync_data() } else { Ok(()) }
    }
}
