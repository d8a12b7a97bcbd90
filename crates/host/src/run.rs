//! One run of a program: its socket, its process and the verdict on it.

use std::{
    io,
    path::Path,
    process::{ExitStatus, Stdio},
    sync::Arc,
};

use plumb_core::{Event, Events, Monitor, Problem};
use tokio::{io::AsyncWriteExt, net::UnixListener, process::Command};
use tokio_util::sync::CancellationToken;

use crate::{
    install::tool, language::Executable, launch::Launch, lines, program::Location, server::Session,
    verdict,
};

/// The longest temporary folder that leaves room for our socket in an address of 104 bytes.
const MAX_TEMP_DIR_BYTES: usize = 80;

/// A program whose process plumb starts.
#[derive(Debug)]
pub(crate) struct Launched {
    pub(crate) location: Location,
    pub(crate) executable: Executable,
}

impl Launched {
    /// See [`crate::Prepared::run`].
    pub(crate) async fn run(
        &self,
        launch: Launch,
        monitor: Arc<dyn Monitor>,
        events: &Events,
        cancel: CancellationToken,
    ) -> Result<(), Problem> {
        if cancel.is_cancelled() {
            return Err(verdict::interrupted());
        }
        let no_room = |error: io::Error| {
            Problem::caused("cannot set up a temporary folder for the program", &error)
                .hint("set `TMPDIR` to a folder that you can write to")
        };
        let folder = private_folder().map_err(no_room)?;
        let report = folder.path().join("report.json");

        let mut command = self.executable.command(&launch.env);
        command.current_dir(&self.location.dir);
        let config_exported = launch.export_config(&mut command);
        let input = if let Some(launcher) = &self.executable.launcher {
            command.arg(launcher.write(folder.path()).map_err(no_room)?);
            launch.launcher_input(&self.location.entry, &report, launcher.cache.as_deref())?
        } else {
            config_exported?;
            String::new()
        };

        let session = Session::new(launch.clone(), self.location.dir.clone(), monitor);
        let address = if self.executable.needs_loopback {
            session.loopback_address().await?
        } else {
            let socket = folder.path().join("rpc");
            session.listen(UnixListener::bind(&socket).map_err(no_room)?);
            format!("unix:{}", socket.display())
        };
        launch.export(&mut command, &self.location.root, &address);
        if self.executable.launcher.is_some() {
            session.expect_report(report);
        }
        let status = session.serve_during(execute(command, input, events, &cancel)).await?;
        if cancel.is_cancelled() {
            return Err(verdict::interrupted());
        }
        let traffic = *session.traffic();
        verdict::judge(status, session.report().as_ref(), traffic)
    }
}

/// The socket has no authentication, so only its owner may enter its folder.
fn private_folder() -> io::Result<plumb_tools::Scratch> {
    let usual = std::env::temp_dir();
    let parent = if suits_socket(&usual) { &usual } else { Path::new("/tmp") };
    plumb_tools::Scratch::new_in(parent)
}

/// SDKs read the socket's path as a URI, so it must need no escaping.
fn suits_socket(folder: &Path) -> bool {
    let bytes = folder.as_os_str().as_encoded_bytes();
    folder.is_absolute()
        && !bytes.starts_with(b"//")
        && bytes.len() <= MAX_TEMP_DIR_BYTES
        && bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(byte))
}

async fn execute(
    mut command: Command,
    input: String,
    events: &Events,
    cancel: &CancellationToken,
) -> Result<ExitStatus, Problem> {
    command.stdin(Stdio::piped());
    let mut child = tool::spawn(command)?;
    let stdin = child.take_stdin();
    let feed = async {
        if let Some(mut stdin) = stdin {
            // It fails only if the program has died, and the exit status tells of that.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    let follow = lines::follow(child, cancel, |line| events.emit(Event::Output(line)));
    let ((), status) = tokio::join!(feed, follow);
    status.map_err(|error| Problem::caused("cannot wait for the program", &error))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt as _;

    use super::*;

    #[test]
    fn a_socket_needs_a_short_plain_absolute_folder() {
        assert!(suits_socket(Path::new("/var/folders/zz/a_b-c.d/T/")));
        for folder in ["tmp", "//tmp", "/my files", "/50%", &"/long".repeat(20)] {
            assert!(!suits_socket(Path::new(folder)), "{folder}");
        }
    }

    #[test]
    fn nobody_else_can_enter_the_sockets_folder() {
        let folder = private_folder().unwrap();
        assert_eq!(folder.path().metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}
