//! A server's process, and what is said when it dies.

use std::{
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use plumb_core::Problem;
use plumb_tools::{Tool, process::Child};
use tokio::process::Command;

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
        let mut command = logged_command(program, &log)?;
        command
            .args(flags.iter().map(|(name, value)| format!("--{name}={value}")))
            .current_dir(layout.cluster());
        let child = Child::spawn(command).map_err(|error| {
            io::Error::other(format!("cannot run `{}`: {error}", program.display()))
        })?;
        Ok(Self { tool, child, log })
    }

    /// Waits until the server exits, which it should not, and says why it did.
    pub(crate) async fn death(&mut self) -> Problem {
        quote_log(ended(self.tool.name(), &mut self.child).await, &self.log)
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

/// A command that prints to a fresh `log`, and has next to nothing of this process's environment.
pub(crate) fn logged_command(program: &Path, log: &Path) -> io::Result<Command> {
    let output = layout::create_private(log)?.into_file();
    let mut command = Command::new(program);
    command
        // Proxies and `ETCD_*` settings must not apply. A version manager's shim needs these two.
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"))
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output);
    Ok(command)
}

/// Waits until the program called `name` exits, and says how it did.
pub(crate) async fn ended(name: &str, child: &mut Child) -> Problem {
    let how = child.wait().await.map_or_else(|e| e.to_string(), |exit| exit.to_string());
    Problem::new(format!("the sandbox's {name} ended ({how})"))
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
