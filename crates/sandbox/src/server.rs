//! A server's process, and what is said when it dies.

use std::{
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use plumb_core::Problem;
use plumb_tools::{Tool, process::Child};

use crate::{
    failure::{last_lines, quote_log},
    layout::{self, Layout},
};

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

#[cfg(test)]
mod tests {
    use super::*;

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
