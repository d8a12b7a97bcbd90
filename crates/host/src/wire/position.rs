//! Where in its own code a program has declared a resource.

use std::path::{Path, PathBuf};

use plumb_core::monitor::Position;
use url::Url;

use super::proto::{SourcePosition, StackTrace};

/// How many calls a position goes back.
const CALLS: usize = 4;
/// What is under these is installed, and not the program's own.
const PACKAGES: [&str; 4] = ["/node_modules/", "/site-packages/", "/vendor/", "/pkg/mod/"];

/// What an SDK says of the call that declares a resource.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace {
    /// All that older SDKs send.
    caller: Option<SourcePosition>,
    /// The innermost first.
    frames: Vec<SourcePosition>,
}

impl Trace {
    pub(super) fn new(caller: Option<SourcePosition>, trace: Option<StackTrace>) -> Self {
        let frames = trace.into_iter().flat_map(|trace| trace.frames);
        Self { caller, frames: frames.filter_map(|frame| frame.pc).collect() }
    }

    /// The calls that are in the program's folder `dir`, or else the nearest one.
    pub(crate) fn position(&self, dir: &Path) -> Position {
        let source = |position| source(position, dir);
        let within = self.frames.iter().filter_map(source).filter(|(file, _)| file.is_relative());
        let mut own: Position = within.map(place).collect();
        own.dedup();
        own.truncate(CALLS);
        if own.is_empty() {
            own.extend(self.caller.as_ref().and_then(source).map(place));
        }
        own
    }
}

/// The file, from `dir` on if it is in there, and the line.
fn source(SourcePosition { uri, line }: &SourcePosition, dir: &Path) -> Option<(PathBuf, i32)> {
    let file = Url::parse(uri).ok()?.to_file_path().ok()?;
    let file = file.strip_prefix(dir).unwrap_or(&file);
    let rooted = format!("/{}", file.display());
    let is_installed = PACKAGES.iter().any(|folder| rooted.contains(folder));
    (*line > 0 && !is_installed).then(|| (file.to_owned(), *line))
}

fn place((file, line): (PathBuf, i32)) -> String {
    format!("{}:{line}", file.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_s_own_calls_are_kept() {
        let at = |file: &&str| SourcePosition { uri: format!("file://{file}"), line: 7 };
        for (files, expected) in [
            (
                &["/vendor/shop/a%20b.py", "/usr/lib/run.py", "/vendor/shop/main.py"][..],
                "a b.py:7 main.py:7",
            ),
            (&["/vendor/shop/node_modules/sdk/index.js", "/vendor/shop/index.ts"], "index.ts:7"),
            (&["/lib/site.py", "/usr/lib/run.py"], "/lib/site.py:7"),
            (&["/vendor/shop/venv/lib/site-packages/sdk.py"], ""),
        ] {
            let trace =
                Trace { caller: files.first().map(at), frames: files.iter().map(at).collect() };
            assert_eq!(trace.position(Path::new("/vendor/shop")).join(" "), expected);
        }
    }
}
