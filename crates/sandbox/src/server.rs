//! A server's process, and what is said when it dies.

use std::{
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use plumb_core::Problem;
use plumb_tools::{Tool, process::Child};

use crate::layout::{self, Layout};

/// A running server. Dropping it kills it.
pub(crate) struct Server {
    tool: Tool,
    child: Child,
    log: PathBuf,
}

impl Server {
    pub(crate) fn spawn(
        tool: Tool,
        program: &Path,
        flags: &[(&str, &str)],
        layout: &Layout,
    ) -> io::Result<Self> {
        let log = layout.log(tool.name());
        let output = layout::create_private(&log)?.into_file();
        let mut command = tokio::process::Command::new(program);
        command
            .args(flags.iter().map(|(name, value)| format!("--{name}={value}")))
            .current_dir(layout.cluster())
            // Proxies and `ETCD_*` settings must not apply. A version manager's shim needs these two.
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"))
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output);
        let child = Child::spawn(command).map_err(|error| {
            io::Error::other(format!("cannot run `{}`: {error}", program.display()))
        })?;
        Ok(Self { tool, child, log })
    }

    /// Waits until the server exits, which it should not, and says why it did.
    pub(crate) async fn death(&mut self) -> Problem {
        let how = self.child.wait().await.map_or_else(|e| e.to_string(), |exit| exit.to_string());
        let problem = Problem::new(format!("the sandbox's {} ended ({how})", self.tool.name()));
        quote_log(problem, &self.log)
    }

    pub(crate) fn lost_its_port(&self) -> bool {
        last_lines(&self.log).is_ok_and(|lines| lines.contains("address already in use"))
    }

    pub(crate) async fn stop(&mut self) {
        // Only etcd has anything to save, and the API server would wait for its watchers.
        let grace = if self.tool == Tool::Etcd { Duration::from_secs(5) } else { Duration::ZERO };
        self.child.stop(grace).await;
    }
}

/// Adds the end of a log to `problem`, and the ways out of a sandbox that does not run.
pub(crate) fn quote_log(problem: Problem, log: &Path) -> Problem {
    with_last_words(problem, log).hint("run `plumb sandbox start` to try again").hint(RESET_HINT)
}

/// Adds the end of a log to `problem`.
pub(crate) fn with_last_words(problem: Problem, log: &Path) -> Problem {
    match last_lines(log).ok().filter(|lines| !lines.is_empty()) {
        Some(lines) => problem.detail(format!("{} ends with:", log.display())).detail(lines),
        None => problem,
    }
}

pub(crate) const RESET_HINT: &str =
    "if its data is damaged, `plumb sandbox reset` deletes the cluster and its stacks";

fn last_lines(log: &Path) -> io::Result<String> {
    const LINES: usize = 8;
    const BYTES: u64 = 4096;
    let mut file = fs_err::File::open(log)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(BYTES)))?;
    let mut end = Vec::new();
    file.take(BYTES).read_to_end(&mut end)?;
    let end = String::from_utf8_lossy(&end);
    let lines: Vec<_> = end.lines().filter(|line| !line.trim().is_empty()).collect();
    Ok(lines[lines.len().saturating_sub(LINES)..].join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_of_a_long_log_is_quoted() {
        let dir = tempfile::tempdir().unwrap();
        let log = dir.path().join("log");
        fs_err::write(&log, (0..9000).map(|n| format!("é{n}\n\n")).collect::<String>()).unwrap();
        let problem = quote_log(Problem::new("it died"), &log);
        assert_eq!(problem.details[1], "é8992\né8993\né8994\né8995\né8996\né8997\né8998\né8999");
    }

    #[tokio::test]
    async fn a_death_is_told_with_its_status_and_last_words() {
        let dir = tempfile::tempdir().unwrap();
        let layout = Layout { root: dir.path().into() };
        layout.create().unwrap();
        let flags = [("no-such-flag", "1")];
        let mut server = Server::spawn(Tool::Etcd, Path::new("ls"), &flags, &layout).unwrap();
        let problem = server.death().await;
        assert!(problem.message.starts_with("the sandbox's etcd ended (exit status"), "{problem}");
        assert!(problem.details[1].contains("no-such-flag"), "{problem}");
        assert!(!server.lost_its_port());
    }
}
