//! Children that cannot outlive plumb, and neither can theirs.
//!
//! Each child joins a process group of its own, led by a guard: a shell that reads a pipe which
//! only plumb holds. However plumb ends, the kernel closes the pipe, and the guard kills the group.
//! A terminal's Ctrl-C does not reach the group, so plumb decides what it means for each child.
//! Only a descendant that moves to another group on purpose, as a daemon does, escapes.

use std::{
    io,
    process::{ExitStatus, Output, Stdio},
    time::Duration,
};

use plumb_core::MAX_INPUT_BYTES;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
};

/// The guard closes its stdout to say that it has begun to ignore signals.
const GUARD: &str = "trap '' INT TERM HUP QUIT TSTP TTIN TTOU; exec >&-; read _; kill -s KILL 0";

/// Runs `command` to its end with this `input`, and gives what it printed.
///
/// Printing more than [`MAX_INPUT_BYTES`] is an error.
pub async fn output(mut command: Command, input: &[u8]) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = Child::spawn(command)?;
    let (stdin, stdout, stderr) = (child.take_stdin(), child.take_stdout(), child.take_stderr());
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A program need not read its input.
            let _ = stdin.write_all(input).await;
        }
        Ok(())
    };
    let ((), stdout, stderr, status) =
        tokio::try_join!(feed, read_all(stdout), read_all(stderr), child.wait())?;
    Ok(Output { status, stdout, stderr })
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    }
    match bytes.len() > MAX_INPUT_BYTES {
        true => Err(io::Error::other(format!("it printed over {} MiB", MAX_INPUT_BYTES >> 20))),
        false => Ok(bytes),
    }
}

/// A running program. Dropping it kills the program and its descendants.
#[derive(Debug)]
pub struct Child {
    group: Group,
    program: tokio::process::Child,
}

impl Child {
    /// Starts `command`, whose stdio the caller sets. It cannot read from the terminal.
    ///
    /// [`io::ErrorKind::NotFound`] means that the program, or its working directory, is missing.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let group = Group::new()
            .map_err(|error| io::Error::other(format!("cannot start /bin/sh: {error}")))?;
        let program = command.process_group(group.id.as_raw_pid()).kill_on_drop(true).spawn()?;
        Ok(Self { group, program })
    }

    /// The program's stdin, if it is piped and not yet taken.
    pub fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.program.stdin.take()
    }

    /// The program's stdout, if it is piped and not yet taken.
    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.program.stdout.take()
    }

    /// The program's stderr, if it is piped and not yet taken.
    pub fn take_stderr(&mut self) -> Option<ChildStderr> {
        self.program.stderr.take()
    }

    /// Waits for the program to exit, then kills what it left behind, so that its pipes end.
    ///
    /// It is safe to cancel, and gives the same status when called again.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.program.wait().await;
        self.group.signal(Signal::KILL);
        status
    }

    /// Interrupts the program and its descendants, as Ctrl-C would, and kills them once the
    /// program has exited or `grace` has passed. [`Self::wait`] then gives the status at once.
    ///
    /// The caller should have a handler for SIGINT before it spawns. Otherwise, in a script's
    /// background job, the program inherits "ignore" and is only killed.
    pub async fn stop(&mut self, grace: Duration) {
        let polite = async {
            self.group.interrupt().await;
            self.program.wait().await
        };
        let _ = tokio::time::timeout(grace, polite).await;
        self.group.signal(Signal::KILL);
        // This reaps it, and reaches it even if it has left the group.
        let _ = self.program.kill().await;
    }
}

/// A process group and its guard.
#[derive(Debug)]
struct Group {
    id: Pid,
    /// Never waited for: while it is unreaped, no other group can be given this one's id.
    guard: tokio::process::Child,
}

impl Group {
    fn new() -> io::Result<Self> {
        let guard = Command::new("/bin/sh")
            .args(["-c", GUARD, "plumb-guard"])
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let id = guard.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { id: id.ok_or_else(|| io::Error::other("it has no process id"))?, guard })
    }

    async fn interrupt(&mut self) {
        if let Some(armed) = &mut self.guard.stdout {
            let _ = armed.read(&mut [0]).await;
        }
        self.signal(Signal::INT);
    }

    fn signal(&self, signal: Signal) {
        // It fails only when nobody is left to receive it.
        let _ = kill_process_group(self.id, signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use tokio::signal::unix::{SignalKind, signal};

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(60);

    /// Runs a script until it has printed an empty line.
    async fn started(script: &str) -> (Child, ChildStdout) {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).stdin(Stdio::null()).stdout(Stdio::piped());
        let mut child = Child::spawn(command).unwrap();
        let mut stdout = child.take_stdout().unwrap();
        assert_eq!(stdout.read_u8().await.unwrap(), b'\n');
        (child, stdout)
    }

    /// Every descendant holds the pipe, so it ends only when all of them are dead.
    async fn last_words(mut stdout: ChildStdout) -> String {
        let mut text = String::new();
        let read = tokio::time::timeout(PATIENCE, stdout.read_to_string(&mut text));
        read.await.expect("a descendant is still alive").unwrap();
        text
    }

    #[tokio::test]
    async fn grandchildren_die_when_the_child_exits() {
        let (mut child, stdout) = started("sleep 600 & echo; exit 3").await;
        assert_eq!(child.wait().await.unwrap().code(), Some(3));
        assert_eq!(last_words(stdout).await, "");
        assert_eq!(child.wait().await.unwrap().code(), Some(3));
    }

    #[tokio::test]
    async fn grandchildren_die_when_the_child_is_dropped() {
        let (child, stdout) = started("sleep 600 & echo; wait").await;
        drop(child);
        assert_eq!(last_words(stdout).await, "");
    }

    #[tokio::test]
    async fn grandchildren_die_when_plumb_is_killed_even_after_an_interrupt() {
        let (mut child, stdout) = started("trap '' INT; sleep 600 & echo; wait").await;
        child.group.interrupt().await;
        // All that the guard sees of plumb's death is that its pipe closes.
        drop(child.group.guard.stdin.take());
        assert_eq!(last_words(stdout).await, "");
    }

    #[tokio::test]
    async fn a_stopped_child_may_clean_up() {
        let _handler = signal(SignalKind::interrupt()).unwrap();
        let (mut child, stdout) =
            started("trap 'echo bye; exit' INT; sleep 600 & echo; wait").await;
        child.stop(PATIENCE).await;
        assert_eq!(last_words(stdout).await, "bye\n");
    }

    #[tokio::test]
    async fn a_child_that_ignores_the_interrupt_is_killed() {
        let (mut child, stdout) = started("trap '' INT; sleep 600 & echo; wait").await;
        child.stop(Duration::from_millis(10)).await;
        assert_eq!(child.wait().await.unwrap().signal(), Some(Signal::KILL.as_raw()));
        assert_eq!(last_words(stdout).await, "");
    }

    #[tokio::test]
    async fn a_missing_program_is_not_found() {
        let error = Child::spawn(Command::new("/no/such/program")).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
    }
}
