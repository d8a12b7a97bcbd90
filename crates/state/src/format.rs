//! What the snapshot and the log hold. Records stay sealed here.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use jiff::Timestamp;
use plumb_core::{Map, Problem, ProjectName, Secret, StackName};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    Cipher, Encryption, Entry, RecordId, Snapshot, cipher::random, codec, record::is_default,
};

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
    /// Its earlier names, by which other stacks may still refer to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formerly: Vec<String>,
    /// The backend of Pulumi's that it was migrated from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub migrated: Option<Migration>,
}

/// Where a stack was under Pulumi.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Migration {
    /// The backend's address.
    pub backend: String,
    /// The stack's name there.
    pub stack: String,
    /// Of its state at the time. With none, runs don't look whether that has changed.
    pub fingerprint: Option<String>,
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
        let (updated, tags, formerly, migrated) = Default::default();
        Ok(Self { owner, encryption, updated, tags, formerly, migrated })
    }
}

/// A stack as it is stored, with its secrets still sealed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Stored {
    /// What the stack has besides its records.
    pub header: Header,
    /// The update whose copy has these very records, if one has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) deployed: Option<u64>,
    /// The name that the stack is being given. Once that stack exists, this one is a leftover.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) renaming: Option<String>,
    records: BTreeMap<RecordId, Arc<RawValue>>,
    /// Each encrypted as a whole.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    memos: BTreeMap<String, String>,
}

/// One file of the log: changes that count together or not at all, and the state of the lease.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Group {
    pub(crate) written: Timestamp,
    /// Who has the lease from here on. `None` gives it up.
    pub(crate) holder: Option<Holder>,
    /// Whether the holder before had not given it up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) takeover: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) lines: Vec<Line>,
}

/// A process that has a stack's lease.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Holder {
    /// Drawn for this one lease.
    pub(crate) token: u64,
    /// Who runs it, and where.
    pub(crate) name: String,
    pub(crate) process: u32,
    pub(crate) since: Timestamp,
    /// How long the lease lasts after each group.
    pub(crate) seconds: u32,
}

impl Holder {
    pub(crate) fn term(&self) -> Duration {
        Duration::from_secs(self.seconds.into())
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, process, since, .. } = self;
        write!(f, "process {process} of {} since {since:.0}", name.escape_debug())
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) enum Line {
    Put(RecordId, Arc<RawValue>),
    Remove(RecordId),
    Memo(String, Option<String>),
    Header(Box<Header>),
    Deployed(u64),
    Renaming(Option<String>),
}

impl Line {
    pub(crate) fn seal(entry: &Entry, cipher: &Cipher) -> Result<Self, Problem> {
        Ok(match entry {
            Entry::Put(id, record) => Self::Put(*id, codec::seal(record, cipher)?.into()),
            Entry::Remove(id) => Self::Remove(*id),
            Entry::Memo(key, text) => {
                let sealed = text.as_ref().map(|text| cipher.encrypt(text.expose()));
                Self::Memo(key.clone(), sealed.transpose()?)
            }
        })
    }
}

impl Stored {
    /// A stack with no records.
    pub fn empty(header: Header) -> Self {
        let (deployed, renaming, records, memos) = Default::default();
        Self { header, deployed, renaming, records, memos }
    }

    /// A stack with these records. `cipher` is the key that the header names.
    pub fn seal(header: Header, snapshot: &Snapshot, cipher: &Cipher) -> Result<Self, Problem> {
        let records = snapshot.records.iter().map(|(id, it)| Entry::Put(*id, it.clone()));
        let memos =
            snapshot.memos.iter().map(|(key, it)| Entry::Memo(key.clone(), Some(it.clone())));
        let mut stored = Self::empty(header);
        for entry in records.chain(memos) {
            stored.take(Line::seal(&entry, cipher)?);
        }
        Ok(stored)
    }

    /// The records, with their secrets decrypted.
    pub fn open(&self, cipher: &Cipher) -> Result<Snapshot, Problem> {
        self.snapshot(Some(cipher))
    }

    /// The records, with a secret null for each secret and no memos. Good for showing, not for running.
    pub fn open_masked(&self) -> Result<Snapshot, Problem> {
        self.snapshot(None)
    }

    /// The stack's outputs, for which no other record is opened. With no `cipher` they are masked.
    pub fn outputs(&self, cipher: Option<&Cipher>) -> Result<Arc<Map>, Problem> {
        let roots = self.records.iter().filter(|(_, raw)| codec::may_be_root(raw));
        Ok(open_records(roots, cipher)?.outputs())
    }

    fn snapshot(&self, cipher: Option<&Cipher>) -> Result<Snapshot, Problem> {
        let mut snapshot = open_records(self.records.iter(), cipher)?;
        let Some(cipher) = cipher else { return Ok(snapshot) };
        for (key, sealed) in &self.memos {
            let text = cipher.decrypt(sealed);
            let text = text.map_err(|it| damaged(format!("the memo `{key}`"), it))?;
            snapshot.memos.insert(key.clone(), Secret::new(text.into_exposed().into()));
        }
        Ok(snapshot)
    }

    /// Makes the changes of one group of the log.
    pub(crate) fn replay(&mut self, Group { written, lines, .. }: Group) {
        for line in lines {
            if matches!(line, Line::Put(..) | Line::Remove(_) | Line::Memo(..)) {
                (self.header.updated, self.deployed) = (Some(written), None);
            }
            self.take(line);
        }
    }

    pub(crate) fn sealed(&self, id: RecordId) -> Option<Arc<RawValue>> {
        self.records.get(&id).cloned()
    }

    pub(crate) fn record_count(&self) -> usize {
        self.records.len()
    }

    fn take(&mut self, line: Line) {
        match line {
            Line::Put(id, record) => drop(self.records.insert(id, record)),
            Line::Remove(id) => drop(self.records.remove(&id)),
            Line::Memo(key, Some(sealed)) => drop(self.memos.insert(key, sealed)),
            Line::Memo(key, None) => drop(self.memos.remove(&key)),
            Line::Header(header) => self.header = *header,
            Line::Deployed(version) => self.deployed = Some(version),
            Line::Renaming(name) => self.renaming = name,
        }
    }
}

fn open_records<'a>(
    records: impl Iterator<Item = (&'a RecordId, &'a Arc<RawValue>)>,
    cipher: Option<&Cipher>,
) -> Result<Snapshot, Problem> {
    let open = |(id, raw): (&RecordId, &Arc<RawValue>)| match codec::open(raw, cipher) {
        Ok(record) => Ok((*id, Arc::new(record))),
        Err(problem) => Err(damaged(format!("record {}", id.0), problem)),
    };
    Ok(Snapshot { records: records.map(open).collect::<Result<_, _>>()?, ..Snapshot::default() })
}

fn damaged(what: String, problem: Problem) -> Problem {
    problem
        .detail(format!("It is {what} of the stack's state. Nothing was changed."))
        .hint("restore the stack's state from a backup")
}
