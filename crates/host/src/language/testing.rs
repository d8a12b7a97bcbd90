//! Watches which commands a language runs.

use plumb_core::{Events, Problem};
use serde_json::Value;
use tokio::process::Command;

use super::{Executable, options::Options};
use crate::{
    install::{Installer, When},
    program::{Location, project},
};

/// Makes a project ready and runs it. Each of its `files` is a script that notes how it was called,
/// and the notes are returned with the project's folder left out of them.
pub(super) async fn commands(
    files: &[&str],
    main: &str,
    options: &Value,
    ready: impl AsyncFnOnce(&mut Options, &Location, &Installer) -> Result<Executable, Problem>,
) -> Result<Vec<String>, Problem> {
    let (cache, events) = (tempfile::tempdir().unwrap(), Events::discard());
    let notes = cache.path().join("notes");
    let script = format!("#!/bin/sh\necho \"${{0##*/}}\" \"$@\" >>'{}'\n", notes.display());
    let (_root, location) =
        project(&files.iter().map(|name| (*name, "")).collect::<Vec<_>>(), main);
    // If this process wrote them, another test's fork could hold them open, and they would not run.
    let mut write = Command::new("/bin/sh");
    write.args(["-c", r#"for it; do printf %s "$0" >"$it" && chmod +x "$it"; done"#, &script]);
    assert!(write.args(files).current_dir(&location.root).status().await.unwrap().success());
    let installer = Installer::new(cache.path(), &events, When::Needed)?;
    let mut options = Options::new("test", options.as_object().unwrap());
    let executable = ready(&mut options, &location, &installer).await?;
    assert!(executable.command(&[]).status().await.unwrap().success());
    let notes = fs_err::read_to_string(notes).unwrap().replace(location.root.to_str().unwrap(), "");
    Ok(notes.lines().map(str::to_owned).collect())
}
