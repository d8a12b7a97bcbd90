//! Finds and runs the user's own interpreters, compilers and package managers.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Stdio,
};

use plumb_core::{Events, Problem};
use plumb_tools::process::Child;
use tokio::{io::AsyncReadExt, process::Command};
use tokio_util::sync::CancellationToken;

use crate::lines::{self, Tail};

/// The absolute path of the program `name`, if it is on `PATH`.
pub(crate) fn on_path(name: &str) -> Option<PathBuf> {
    std::path::absolute(which::which(name).ok()?).ok()
}

/// The first of `names` that is on `PATH`. `fix` says how to get one.
pub(crate) fn find(names: &[&str], fix: &str) -> Result<PathBuf, Problem> {
    let found = names.iter().find_map(|name| on_path(name));
    found.ok_or_else(|| {
        Problem::new(format!("cannot find `{}` on PATH", names.join("` or `"))).hint(fix)
    })
}

/// A command that runs in `dir`.
pub(crate) fn command(program: impl AsRef<OsStr>, args: &[&str], dir: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(args).current_dir(dir).stdin(Stdio::null());
    command
}

/// Starts `command` with pipes for its output.
pub(crate) fn spawn(mut command: Command) -> Result<Child, Problem> {
    let program = command.as_std().get_program().display().to_string();
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    Child::spawn(command)
        .map_err(|error| Problem::caused(format!("cannot start `{program}`"), &error))
}

/// Runs `command` as the activity `doing`. If it fails, the problem quotes its last lines.
pub(crate) async fn run(doing: &str, command: Command, events: &Events) -> Result<(), Problem> {
    let _activity = events.activity(doing);
    let shown = describe(&command);
    let tail = Tail::default();
    let keep = |line: String| tail.push(&line);
    let status = lines::follow(spawn(command)?, &CancellationToken::new(), keep).await;
    let status = status.map_err(|error| Problem::caused(format!("{doing} failed"), &error))?;
    if status.success() {
        return Ok(());
    }
    let last = tail.text();
    let problem = Problem::new(format!("{doing} failed: `{shown}` ended with {status}"));
    Err(if last.trim().is_empty() { problem } else { problem.detail(last) })
}

/// What `command` prints, if it succeeds.
pub(crate) async fn ask(mut command: Command) -> Option<String> {
    command.stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = Child::spawn(command).ok()?;
    let (mut stdout, mut answer) = (child.take_stdout()?, String::new());
    let (read, status) = tokio::join!(stdout.read_to_string(&mut answer), child.wait());
    (read.is_ok() && status.ok()?.success()).then(|| answer.trim().to_owned())
}

/// The program's name and its leading words, such as `go build`.
fn describe(command: &Command) -> String {
    let command = command.as_std();
    let name = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words = command.get_args().map_while(OsStr::to_str);
    let words = words.take_while(|it| *it == "-m" || it.chars().all(char::is_alphabetic));
    words.fold(name.display().to_string(), |text, word| format!("{text} {word}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failure_quotes_the_last_lines() {
        let script = command("/bin/sh", &["-c", "seq 100; printf end; exit 4"], Path::new("/"));
        let problem = run("counting", script, &Events::discard()).await.unwrap_err();
        assert_eq!(problem.message, "counting failed: `sh` ended with exit status: 4");
        assert!(problem.details[0].starts_with("72\n") && problem.details[0].ends_with("100\nend"));
    }

    #[test]
    fn a_missing_tool_is_named_with_its_fix() {
        let problem = find(&["no-such-tool", "nor-this"], "install it").unwrap_err();
        let expected = "cannot find `no-such-tool` or `nor-this` on PATH\nhint: install it";
        assert_eq!(problem.to_string(), expected);
    }
}
