//! The snapshot file and the journal's lines, as bytes. Records stay sealed here.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use plumb_core::{Problem, ProjectName, Secret, StackName};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Cipher, Encryption, Entry, RecordId, Snapshot, cipher::random, codec};

/// The version of both files. A change to what they may hold needs a new one, and a migration.
const FORMAT: u32 = 1;

/// What a stack has besides its records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// The stack's mark on what it manages: `<project>-<stack>-<random>`. It never changes.
    pub owner: String,
    /// Where the key to its secrets comes from.
    pub encryption: Encryption,
    /// When a record last changed.
    pub updated: Option<Timestamp>,
    /// The user's labels.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
}

impl Header {
    /// The header of a new stack.
    pub fn new(
        project: &ProjectName,
        stack: &StackName,
        encryption: Encryption,
    ) -> Result<Self, Problem> {
        // Short enough for a Kubernetes field manager, with room for a suffix.
        let owner = format!("{project:.40}-{stack:.40}-{}", hex::encode(random::<4>()?));
        Ok(Self { owner, encryption, updated: None, tags: BTreeMap::new() })
    }
}

/// A stack as it is stored, with its secrets still sealed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stored {
    format: u32,
    /// Counts compactions. A journal continues the snapshot that has its serial.
    serial: u64,
    /// What the stack has besides its records.
    pub header: Header,
    records: BTreeMap<RecordId, Box<RawValue>>,
    /// Each encrypted as a whole.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    memos: BTreeMap<String, String>,
}

/// Read first, so that a newer file is refused as such and not as malformed.
#[derive(Serialize, Deserialize)]
struct Preamble {
    format: u32,
    #[serde(default)]
    serial: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
enum Line {
    Put(RecordId, Box<RawValue>),
    Remove(RecordId),
    Memo(String, Option<String>),
}

impl Line {
    fn seal(entry: &Entry, cipher: &Cipher) -> Result<Self, Problem> {
        Ok(match entry {
            Entry::Put(id, record) => Self::Put(*id, codec::seal(record, cipher)?),
            Entry::Remove(id) => Self::Remove(*id),
            Entry::Memo(key, text) => {
                let sealed = text.as_ref().map(|text| cipher.encrypt(text.expose()));
                Self::Memo(key.clone(), sealed.transpose()?)
            }
        })
    }
}

/// Why stored bytes can't be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("it has format {0}, and this plumb reads format {FORMAT}")]
    OtherFormat(u32),
    #[error("{0}")]
    Damaged(String),
}

impl Preamble {
    fn check(self) -> Result<Self, Unreadable> {
        if self.format == FORMAT { Ok(self) } else { Err(Unreadable::OtherFormat(self.format)) }
    }
}

impl Stored {
    /// A stack with no records.
    pub fn empty(header: Header) -> Self {
        Self { format: FORMAT, serial: 0, header, records: BTreeMap::new(), memos: BTreeMap::new() }
    }

    /// The records, with their secrets decrypted.
    pub fn open(&self, cipher: &Cipher) -> Result<Snapshot, Problem> {
        self.snapshot(Some(cipher))
    }

    /// The records, with a secret null for each secret and no memos. Good for showing, not for running.
    pub fn open_masked(&self) -> Result<Snapshot, Problem> {
        self.snapshot(None)
    }

    fn snapshot(&self, cipher: Option<&Cipher>) -> Result<Snapshot, Problem> {
        let damaged = |what: String, problem: Problem| {
            problem
                .detail(format!("It is {what} of the stack's state. Nothing was changed."))
                .hint("restore the stack's state from a backup")
        };
        let mut snapshot = Snapshot::default();
        for (id, raw) in &self.records {
            let record = codec::open(raw, cipher);
            let record = record.map_err(|it| damaged(format!("record {}", id.0), it))?;
            snapshot.records.insert(*id, Arc::new(record));
        }
        let Some(cipher) = cipher else { return Ok(snapshot) };
        for (key, sealed) in &self.memos {
            let text = cipher.decrypt(sealed);
            let text = text.map_err(|it| damaged(format!("the memo `{key}`"), it))?;
            snapshot.memos.insert(key.clone(), Secret::new(text.into_exposed().into()));
        }
        Ok(snapshot)
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Unreadable> {
        let damaged = |error: serde_json::Error| Unreadable::Damaged(error.to_string());
        serde_json::from_slice::<Preamble>(bytes).map_err(damaged)?.check()?;
        serde_json::from_slice(bytes).map_err(damaged)
    }

    /// One record to a line, so that the file can be searched and compared.
    pub(crate) fn encode(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec_pretty(self)
    }

    /// Makes one change, with no journal.
    pub(crate) fn apply(&mut self, entry: &Entry, cipher: &Cipher) -> Result<(), Problem> {
        Line::seal(entry, cipher).map(|line| self.take(line))
    }

    fn take(&mut self, line: Line) {
        match line {
            Line::Put(id, record) => drop(self.records.insert(id, record)),
            Line::Remove(id) => drop(self.records.remove(&id)),
            Line::Memo(key, Some(sealed)) => drop(self.memos.insert(key, sealed)),
            Line::Memo(key, None) => drop(self.memos.remove(&key)),
        }
    }

    /// Starts the next snapshot, which makes the present journal obsolete.
    pub(crate) fn advance(&mut self, now: Timestamp) {
        self.serial += 1;
        self.header.updated = Some(now);
    }

    /// The first line of the journal that continues this snapshot.
    pub(crate) fn journal_start(&self) -> Result<Vec<u8>, Problem> {
        frame(&Preamble { format: FORMAT, serial: self.serial })
    }

    /// Applies a journal. A last line without its newline was cut short by a crash, and is dropped:
    /// nothing was done on the strength of it. Any other bad line is damage.
    pub(crate) fn replay(&mut self, journal: &[u8]) -> Result<(), Unreadable> {
        let whole = journal.split_inclusive(|byte| *byte == b'\n').filter(|l| l.ends_with(b"\n"));
        let mut lines = (1..).zip(whole);
        let Some((number, first)) = lines.next() else { return Ok(()) };
        let start = unframe::<Preamble>(number, first)?.check()?;
        if start.serial < self.serial {
            return Ok(());
        }
        if start.serial > self.serial {
            return Err(Unreadable::Damaged("it continues a later snapshot than this one".into()));
        }
        for (number, line) in lines {
            self.take(unframe(number, line)?);
        }
        Ok(())
    }
}

/// The journal line for `entry`.
pub(crate) fn journal_line(entry: &Entry, cipher: &Cipher) -> Result<Vec<u8>, Problem> {
    frame(&Line::seal(entry, cipher)?)
}

fn checksum(json: &[u8]) -> String {
    format!("{:08x} ", crc32fast::hash(json))
}

fn frame(content: &impl Serialize) -> Result<Vec<u8>, Problem> {
    let json = serde_json::to_vec(content)
        .map_err(|error| Problem::caused("cannot encode a journal line", &error))?;
    Ok([checksum(&json).as_bytes(), &json, b"\n"].concat())
}

fn unframe<'a, T: Deserialize<'a>>(number: usize, line: &'a [u8]) -> Result<T, Unreadable> {
    let damaged = |why: &str| Unreadable::Damaged(format!("line {number} {why}"));
    match line.trim_ascii_end().split_at_checked(checksum(b"").len()) {
        Some((sum, json)) if sum == checksum(json).as_bytes() => {
            serde_json::from_slice(json).map_err(|error| damaged(&format!("is malformed: {error}")))
        }
        _ => Err(damaged("fails its checksum")),
    }
}

#[cfg(test)]
mod tests {
    use plumb_core::Value;

    use super::*;
    use crate::codec::tests::{cipher, stack_with};

    fn empty() -> Stored {
        let encryption = Encryption::KeyFile { check: String::new() };
        let (project, stack) = ("shop".parse().unwrap(), "dev".parse().unwrap());
        Stored::empty(Header::new(&project, &stack, encryption).unwrap())
    }

    fn entries() -> Vec<Entry> {
        let put =
            |id, text: &str| Entry::Put(RecordId(id), Arc::new(stack_with(Value::from(text))));
        let memo =
            |text: Option<&str>| Entry::Memo("k".into(), text.map(|it| Secret::new(it.into())));
        let removal = Entry::Remove(RecordId(2));
        vec![put(1, "a"), put(2, "b\n"), memo(Some("m")), put(1, "c"), memo(None), removal]
    }

    fn journal() -> Vec<u8> {
        let lines = entries().into_iter().flat_map(|e| journal_line(&e, &cipher()).unwrap());
        empty().journal_start().unwrap().into_iter().chain(lines).collect()
    }

    fn replayed(mut stored: Stored, journal: &[u8]) -> Result<Snapshot, Unreadable> {
        stored.replay(journal).map(|()| stored.open(&cipher()).unwrap())
    }

    #[test]
    fn a_journal_cut_anywhere_gives_the_entries_before_the_cut() {
        let journal = journal();
        for cut in 0..=journal.len() {
            let whole_lines = journal[..cut].iter().filter(|byte| **byte == b'\n').count();
            let mut expected = Snapshot::default();
            let kept = entries().into_iter().take(whole_lines.saturating_sub(1));
            kept.for_each(|entry| expected.apply(entry));
            assert_eq!(replayed(empty(), &journal[..cut]), Ok(expected), "cut at {cut}");
        }
    }

    #[test]
    fn any_changed_byte_before_the_end_is_reported() {
        let journal = journal();
        for position in 0..journal.len() - 1 {
            let mut damaged = journal.clone();
            damaged[position] ^= 1;
            assert!(replayed(empty(), &damaged).is_err(), "byte {position}");
        }
    }

    #[test]
    fn a_journal_that_was_already_compacted_is_ignored() {
        let mut later = empty();
        later.advance(Timestamp::UNIX_EPOCH);
        assert_eq!(replayed(later, &journal()), Ok(Snapshot::default()));
    }

    #[test]
    fn a_newer_format_is_refused_as_such() {
        let newer = br#"{"format": 2, "shape": "unheard of"}"#;
        assert_eq!(Stored::decode(newer).unwrap_err(), Unreadable::OtherFormat(2));
    }
}
