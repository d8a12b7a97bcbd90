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
        let within = |(file, line): (PathBuf, i32)| Some(place(file.strip_prefix(dir).ok()?, line));
        let mut own: Position = self.frames.iter().filter_map(source).filter_map(within).collect();
        own.dedup();
        own.truncate(CALLS);
        if own.is_empty() {
            let caller = self.caller.as_ref().and_then(source);
            own.extend(caller.map(|(it, line)| place(it.strip_prefix(dir).unwrap_or(&it), line)));
        }
        own
    }
}

fn source(SourcePosition { uri, line }: &SourcePosition) -> Option<(PathBuf, i32)> {
    if *line <= 0 || PACKAGES.iter().any(|folder| uri.contains(folder)) {
        return None;
    }
    Some((Url::parse(uri).ok()?.to_file_path().ok()?, *line))
}

fn place(file: &Path, line: i32) -> String {
    format!("{}:{line}", file.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_s_own_calls_are_kept() {
        let at = |file: &&str| SourcePosition { uri: format!("file://{file}"), line: 7 };
        for (files, expected) in [
            (&["/shop/a%20b.py", "/usr/lib/run.py", "/shop/main.py"][..], "a b.py:7 main.py:7"),
            (&["/shop/node_modules/sdk/index.js", "/shop/index.ts"], "index.ts:7"),
            (&["/lib/site.py", "/usr/lib/run.py"], "/lib/site.py:7"),
            (&["/shop/venv/lib/site-packages/sdk.py"], ""),
        ] {
            let trace =
                Trace { caller: files.first().map(at), frames: files.iter().map(at).collect() };
            assert_eq!(trace.position(Path::new("/shop")).join(" "), expected);
        }
    }
}
