//! The `helm` program: where it is, how it is started, and what it complains of.

use std::{io, path::PathBuf, process::Output};

use plumb_core::Problem;
use plumb_tools::process;
use tokio::process::Command;

use crate::Helm;

pub(crate) struct Program {
    path: PathBuf,
    /// 3 or 4.
    pub(crate) major: u32,
}

impl Helm {
    /// It is found, and asked for its version, on first use.
    pub(crate) async fn program(&self) -> Result<&Program, Problem> {
        let find = || async {
            let mut program = Program { path: self.toolbox.path(self.tool).await?, major: 0 };
            let mut command = program.command();
            command.args(["version", "--short"]);
            let version = run(command, &[]).await?.stdout;
            program.major = match version.get(..3) {
                Some(b"v3.") => 3,
                Some(b"v4.") => 4,
                _ => {
                    return Err(Problem::new(format!(
                        "`{}` is neither Helm 3 nor Helm 4",
                        program.path.display()
                    ))
                    .hint("set PLUMB_HELM to the path of one, or unset it"));
                }
            };
            Ok(program)
        };
        self.program.get_or_try_init(find).await
    }
}

impl Program {
    /// A helm that this machine's settings can't point at any cluster or namespace.
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("HELM_KUBE") || matches!(&*text, "HELM_NAMESPACE" | "HELM_DEBUG") {
                command.env_remove(name);
            }
        }
        // `date` writes local time, which must not depend on who runs the stack.
        command.env("KUBECONFIG", "/dev/null").env("TZ", "UTC");
        command
    }
}

/// Runs helm to its end. Its exit status is the caller's to judge.
pub(crate) async fn run(command: Command, input: &[u8]) -> Result<Output, Problem> {
    process::output(command, input)
        .await
        .map_err(|error| Problem::caused("cannot run helm", &error))
}

/// The error among what helm printed, without its logs.
pub(crate) fn complaint(output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let is_log = |line: &str| line.starts_with("level=") || line.contains(" [debug] ");
    let error = stderr.lines().skip_while(|line| !line.starts_with("Error: "));
    let error = error.take_while(|line| !is_log(line)).collect::<Vec<_>>().join("\n");
    match error.strip_prefix("Error: ") {
        Some(error) => error.trim().to_owned(),
        None => format!("helm ended with {}\n{}", output.status, stderr.trim()),
    }
}

/// For a file, a folder or a port that a run of helm needs.
pub(crate) fn unprepared(error: io::Error) -> Problem {
    Problem::caused("cannot prepare for helm", &error)
}
