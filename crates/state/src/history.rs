//! What was done to a stack: one appended line of JSON for each update.

use std::{
    collections::BTreeMap,
    io::{self, Write as _},
    os::unix::fs::FileExt as _,
    path::PathBuf,
};

use jiff::Timestamp;
use plumb_core::{Config, Problem};
use serde::{Deserialize, Serialize};

use crate::{Cipher, Lease, Stack, disk};

const HISTORY: &str = "history.jsonl";
const FORMAT: u64 = 1;

/// One run that was allowed to write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    /// Pulumi's name for the command: `update`, `destroy`, `refresh` or `resource-import`.
    pub kind: String,
    /// When it began.
    pub started: Timestamp,
    /// When it ended.
    pub ended: Timestamp,
    /// What the user said of it.
    pub message: String,
    /// Facts about what started it.
    pub environment: BTreeMap<String, String>,
    /// The configuration that it ran with.
    pub config: BTreeMap<String, Setting>,
    /// Whether everything was done.
    pub succeeded: bool,
    /// The number of resources by kind of step.
    pub changes: BTreeMap<String, usize>,
}

/// A value of an [`Update`]'s configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Setting {
    /// Its text.
    Plain(String),
    /// Its text, encrypted with the state's key.
    Sealed(String),
}

impl Setting {
    /// Every value of `config`, with the secrets sealed.
    pub fn all(config: &Config, cipher: &Cipher) -> Result<BTreeMap<String, Self>, Problem> {
        let setting = |(key, text): (&str, &str)| {
            let setting = match config.secret_keys().any(|secret| secret == key) {
                true => Self::Sealed(cipher.encrypt(text)?),
                false => Self::Plain(text.to_owned()),
            };
            Ok((key.to_owned(), setting))
        };
        config.exposed().map(setting).collect()
    }
}

#[derive(Serialize, Deserialize)]
struct Line<T> {
    format: u64,
    update: T,
}

impl Stack {
    /// At most `count` updates with their numbers, newest first, after leaving out `skip`.
    pub fn history(&self, skip: usize, count: usize) -> Result<Vec<(usize, Update)>, Problem> {
        let path = self.history_path();
        let bytes = disk::read(&path)
            .map_err(|error| Problem::caused("cannot read the stack's history", &error))?
            .unwrap_or_default();
        let lines: Vec<_> = whole_lines(&bytes).split_inclusive(|byte| *byte == b'\n').collect();
        let read = |(at, line): (usize, &&[u8])| match decode(line) {
            Ok(update) => Ok((at + 1, update)),
            Err(why) => Err(Problem {
                message: format!("cannot read {}:{}: {}", path.display(), at + 1, why.message),
                ..why
            }),
        };
        lines.iter().enumerate().rev().skip(skip).take(count).map(read).collect()
    }

    fn history_path(&self) -> PathBuf {
        self.folder.join(HISTORY)
    }
}

impl Lease {
    /// Adds an update to the stack's history.
    pub fn record(&self, update: &Update) -> Result<(), Problem> {
        append(self.stack.history_path(), update)
            .map_err(|error| Problem::caused("cannot add to the stack's history", &error))
    }
}

fn append(path: PathBuf, update: &Update) -> io::Result<()> {
    let mut line = serde_json::to_vec(&Line { format: FORMAT, update })?;
    line.push(b'\n');
    let opened = fs_err::OpenOptions::new().read(true).append(true).open(&path);
    let Some(mut file) = disk::unless_missing(opened)? else { return disk::create(&path, &line) };
    let mut last = [b'\n'];
    file.file().read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
    if last != [b'\n'] {
        file.set_len(whole_lines(&fs_err::read(&path)?).len() as u64)?;
    }
    file.write_all(&line)?;
    file.sync_data()
}

/// Without the half line that a crash may have left.
fn whole_lines(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1)]
}

fn decode(line: &[u8]) -> Result<Update, Problem> {
    let damaged = |error: serde_json::Error| {
        Problem::caused("the line is damaged", &error)
            .hint("remove the line; no deployment depends on the history")
    };
    match serde_json::from_slice::<Line<serde::de::IgnoredAny>>(line).map_err(damaged)?.format {
        FORMAT => Ok(serde_json::from_slice::<Line<Update>>(line).map_err(damaged)?.update),
        other => Err(Problem::new(format!("it has format {other}, and this plumb reads {FORMAT}"))
            .hint("use the release of plumb that wrote it, or a later one")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Store, codec::tests::cipher};

    fn stack(folder: &tempfile::TempDir) -> Stack {
        Store::new(folder.path().into()).stack(&"shop".parse().unwrap(), &"dev".parse().unwrap())
    }

    fn update(message: &str) -> Update {
        Update {
            kind: "update".into(),
            started: Timestamp::UNIX_EPOCH,
            ended: Timestamp::UNIX_EPOCH,
            message: message.into(),
            environment: BTreeMap::new(),
            config: BTreeMap::new(),
            succeeded: true,
            changes: BTreeMap::new(),
        }
    }

    #[test]
    fn a_line_torn_anywhere_is_passed_over_and_then_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let (stack, lease) = (stack(&folder), stack(&folder).lock().unwrap());
        lease.record(&update("one\ntwo")).unwrap();
        let line = fs_err::read(stack.history_path()).unwrap();
        for length in [0, 1, line.len() / 2, line.len() - 1] {
            fs_err::write(stack.history_path(), [&line, &line[..length]].concat()).unwrap();
            assert_eq!(stack.history(0, 9).unwrap(), [(1, update("one\ntwo"))]);
            lease.record(&update("next")).unwrap();
            assert_eq!(stack.history(0, 1).unwrap(), [(2, update("next"))]);
            assert_eq!(stack.history(1, 9).unwrap(), [(1, update("one\ntwo"))]);
        }
    }

    #[test]
    fn an_unreadable_line_is_named_and_hides_no_later_one() {
        let folder = tempfile::tempdir().unwrap();
        let (stack, lease) = (stack(&folder), stack(&folder).lock().unwrap());
        fs_err::write(stack.history_path(), "{\"format\":2,\"update\":7}\nnonsense\n").unwrap();
        lease.record(&update("fine")).unwrap();
        assert_eq!(stack.history(0, 1).unwrap(), [(3, update("fine"))]);
        assert!(stack.history(1, 1).unwrap_err().message.contains(":2: the line is damaged"));
        assert!(stack.history(2, 1).unwrap_err().message.contains(":1: it has format 2"));
    }

    #[test]
    fn secret_settings_are_sealed() {
        let mut config = Config::default();
        config.insert("a:open".into(), "plain".into(), false);
        config.insert("a:shut".into(), "hunter2".into(), true);
        let settings = Setting::all(&config, &cipher()).unwrap();
        assert_eq!(settings["a:open"], Setting::Plain("plain".into()));
        let Setting::Sealed(sealed) = &settings["a:shut"] else { panic!("{settings:?}") };
        assert_eq!(cipher().decrypt(sealed).unwrap().expose(), "hunter2");
    }
}
