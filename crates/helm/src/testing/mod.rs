//! What the tests are written with.

pub(crate) mod server;

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, Mutex},
};

use plumb_core::{
    Event, Events, Secret,
    provider::{Memo, Memos},
};
use plumb_tools::{Tool, Toolbox};
use tempfile::TempDir;

use crate::Helm;

/// Both major versions.
pub(crate) const HELMS: [Tool; 2] = [Tool::Helm, Tool::Helm3];

impl Helm {
    /// One command in `root`, which also holds its cache of charts.
    pub(crate) fn for_test(tool: Tool, root: &Path, upgrade: bool, events: Events) -> Self {
        // The end-to-end tests keep their programs there too.
        let programs =
            std::env::current_exe().unwrap().ancestors().nth(3).unwrap().join("tmp/plumb");
        let toolbox = Toolbox::new(programs, Events::discard());
        Self { tool, toolbox, ..Self::new(root.into(), root.join("cache"), upgrade, events) }
    }
}

/// A temporary folder with these files.
pub(crate) fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(path, text)| write(folder.path(), path, text));
    folder
}

pub(crate) fn write(folder: &Path, path: &str, bytes: impl AsRef<[u8]>) {
    let path = folder.join(path);
    fs_err::create_dir_all(path.parent().unwrap()).unwrap();
    fs_err::write(path, bytes).unwrap();
}

/// Events, and the messages among them.
pub(crate) fn listener() -> (Events, Arc<Mutex<Vec<String>>>) {
    let said = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&said);
    let events = Events::new(move |event| {
        if let Event::Diagnostic(diagnostic) = event {
            sink.lock().unwrap().push(diagnostic.message);
        }
    });
    (events, said)
}

/// A stack's memos.
#[derive(Default)]
pub(crate) struct Notebook(Mutex<BTreeMap<String, Memo>>);

impl Notebook {
    /// Begins the next command.
    pub(crate) fn turn(&self) {
        self.0.lock().unwrap().values_mut().for_each(|memo| memo.settled = false);
    }
}

impl Memos for Notebook {
    fn starting_with(&self, prefix: &str) -> Vec<Memo> {
        self.0.lock().unwrap().values().filter(|it| it.key.starts_with(prefix)).cloned().collect()
    }

    fn keep(&self, key: &str, text: Secret<Arc<str>>) {
        self.0.lock().unwrap().insert(key.into(), Memo { key: key.into(), text, settled: true });
    }
}
