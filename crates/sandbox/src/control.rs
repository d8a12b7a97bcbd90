//! What commands do to a sandbox from outside.

use std::{
    io,
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use plumb_core::{Events, Problem};
use plumb_tools::{FileLock, Toolbox};
use rustix::process::{Pid, Signal, kill_process};

use crate::{
    Running, Status,
    failure::{cannot, quote_log, unresponsive},
    layout::{self, Layout, if_present},
    plane,
    setup::{self, Programs},
    supervisor,
};

pub(crate) const POLL: Duration = Duration::from_millis(25);

/// How long a supervisor gets to end before it is killed, and then to die.
const STOP_TIMEOUT: Duration = Duration::from_secs(15);

/// A sandbox, running or not. Those in different folders have nothing in common.
#[derive(Clone, Debug)]
pub struct Sandbox {
    pub(crate) layout: Layout,
}

impl Sandbox {
    /// The sandbox that lives in `dir`, which need not exist yet.
    pub fn new(dir: PathBuf) -> Self {
        Self { layout: Layout { root: std::path::absolute(&dir).unwrap_or(dir) } }
    }

    /// The kubeconfig of the user `plumb`, an administrator. Each start writes it anew.
    pub fn kubeconfig_path(&self) -> PathBuf {
        self.layout.kubeconfig()
    }

    /// The API server's log of the requests made with the kubeconfig, as one JSON event a line.
    pub fn audit_log_path(&self) -> PathBuf {
        self.layout.log(setup::AUDIT_LOG)
    }

    /// The folder in which the stacks that are deployed here have their store. It may not exist yet.
    pub fn state_dir(&self) -> PathBuf {
        self.layout.data()
    }

    /// What the sandbox is doing now.
    pub async fn status(&self) -> Result<Status, Problem> {
        Status::read(&self.layout).map_err(cannot("look at"))
    }

    /// Starts the sandbox unless it runs, and waits until it can run pods.
    ///
    /// `webhooks` says whether admission webhooks are called, from now until a reset. A running
    /// sandbox is never restarted for it: that would cut off whoever uses it.
    ///
    /// `supervisor` must call [`Self::serve`] for the same folder. It outlives this process, and
    /// goes on starting if this call is cancelled.
    pub async fn start(
        &self,
        toolbox: &Toolbox,
        supervisor: Command,
        webhooks: Option<bool>,
        events: &Events,
    ) -> Result<Running, Problem> {
        if let Status::Running(running) = self.status().await? {
            return suitable(running, webhooks);
        }
        let programs = Programs::find(toolbox).await?;
        let _activity = events.activity("starting the sandbox");
        let _turn = self.take_turn().await.map_err(cannot("start"))?;
        let mut child = match self.status().await? {
            Status::Stopped { .. } => {
                Some(self.launch(supervisor, &programs, webhooks).map_err(cannot("start"))?)
            }
            Status::Starting { .. } | Status::Running(_) => None,
        };

        // The supervisor gives up first, and knows more. This is for one that hangs.
        let deadline = Instant::now() + plane::START_TIMEOUT + STOP_TIMEOUT;
        while Instant::now() < deadline {
            let launching = child.as_mut().is_some_and(|c| matches!(c.try_wait(), Ok(None)));
            match self.status().await? {
                Status::Running(running) => return suitable(running, webhooks),
                Status::Stopped { failure } if !launching => {
                    return Err(failure.unwrap_or_else(|| {
                        let problem = Problem::new("the sandbox stopped before it was ready");
                        quote_log(problem, &self.layout.log(supervisor::LOG))
                    }));
                }
                Status::Stopped { .. } | Status::Starting { .. } => tokio::time::sleep(POLL).await,
            }
        }
        Err(unresponsive())
    }

    /// Runs the sandbox in this process, until a signal stops it or a server dies.
    ///
    /// The process leaves its terminal's session and its working directory.
    pub async fn serve(&self) -> Result<(), Problem> {
        supervisor::serve(&self.layout).await
    }

    /// Stops the sandbox if it runs, and waits until it has. The cluster's objects are kept.
    pub async fn stop(&self) -> Result<(), Problem> {
        if !self.layout.root.exists() {
            return Ok(());
        }
        let _turn = self.take_turn().await.map_err(cannot("stop"))?;
        self.halt().await.map_err(cannot("stop"))
    }

    /// Stops the sandbox, and removes its cluster together with [`Self::state_dir`].
    pub async fn reset(&self) -> Result<(), Problem> {
        if !self.layout.root.exists() {
            return Ok(());
        }
        let _turn = self.take_turn().await.map_err(cannot("reset"))?;
        self.halt().await.map_err(cannot("stop"))?;
        self.erase().await.map_err(cannot("reset"))
    }

    pub(crate) async fn take_turn(&self) -> io::Result<FileLock> {
        fs_err::create_dir_all(&self.layout.root)?;
        FileLock::acquire(&self.layout.command_lock()).await
    }

    fn launch(
        &self,
        command: Command,
        programs: &Programs,
        webhooks: Option<bool>,
    ) -> io::Result<tokio::process::Child> {
        self.layout.create()?;
        if_present(fs_err::remove_file(self.layout.record()))?;
        layout::write_json(&self.layout.programs(), programs)?;
        match webhooks {
            Some(true) => layout::write(&self.layout.webhooks(), "")?,
            Some(false) => drop(if_present(fs_err::remove_file(self.layout.webhooks()))?),
            None => {}
        }
        let log = layout::create_private(&self.layout.log(supervisor::LOG))?.into_file();
        // A pipe or lock that our caller passed down would stay open for as long as the sandbox runs.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        let mut command = tokio::process::Command::from(command);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()
    }

    /// Signals the supervisor, if there is one.
    pub(crate) fn signal(&self, signal: Signal) -> io::Result<()> {
        let pid = Status::read(&self.layout)?.pid();
        let pid = pid.and_then(|pid| Pid::from_raw(pid.try_into().ok()?));
        match pid.map(|pid| kill_process(pid, signal)) {
            None | Some(Ok(()) | Err(rustix::io::Errno::SRCH)) => Ok(()),
            Some(Err(error)) => Err(error.into()),
        }
    }

    async fn halt(&self) -> io::Result<()> {
        for signal in [Signal::TERM, Signal::KILL] {
            self.signal(signal)?;
            let deadline = Instant::now() + STOP_TIMEOUT;
            while Instant::now() < deadline {
                if !FileLock::is_held(&self.layout.alive_lock())? {
                    return if_present(fs_err::remove_file(self.layout.record())).map(drop);
                }
                tokio::time::sleep(POLL).await;
            }
        }
        Err(io::Error::other("its supervisor does not end"))
    }

    async fn erase(&self) -> io::Result<()> {
        let _owner = supervisor::take_ownership(&self.layout).await?;
        let discarded = self.layout.discarded();
        if_present(fs_err::remove_file(self.layout.kubeconfig()))?;
        if_present(fs_err::remove_dir_all(&discarded))?;
        if_present(fs_err::rename(self.layout.data(), &discarded))?;
        if_present(fs_err::remove_dir_all(&discarded)).map(drop)
    }
}

fn suitable(running: Running, webhooks: Option<bool>) -> Result<Running, Problem> {
    let (does, flag) = match (running.webhooks, webhooks) {
        (false, Some(true)) => ("does not call", "--webhooks"),
        (true, Some(false)) => ("calls", "--webhooks=false"),
        _ => return Ok(running),
    };
    Err(Problem::new(format!("the sandbox is already running, and {does} admission webhooks"))
        .hint(format!(
            "run `plumb sandbox stop`, then `plumb sandbox start {flag}`; its objects are kept"
        )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::status::Record;

    #[tokio::test]
    async fn a_sandbox_that_never_ran_is_stopped_and_leaves_no_trace() {
        let home = tempfile::tempdir().unwrap();
        let sandbox = Sandbox::new(home.path().join("sandbox"));
        sandbox.stop().await.unwrap();
        sandbox.reset().await.unwrap();
        assert_eq!(sandbox.status().await.unwrap(), Status::Stopped { failure: None });
        assert!(!sandbox.layout.root.exists());
    }

    #[tokio::test]
    async fn stopping_spares_a_process_that_has_a_dead_supervisors_pid() {
        use std::os::unix::process::ExitStatusExt;

        let home = tempfile::tempdir().unwrap();
        let sandbox = Sandbox::new(home.path().into());
        let mut bystander = Command::new("sleep").arg("600").spawn().unwrap();
        let stale = Record::Starting { pid: bystander.id() };
        layout::write_json(&sandbox.layout.record(), &stale).unwrap();

        sandbox.stop().await.unwrap();
        bystander.kill().unwrap();
        assert_eq!(bystander.wait().unwrap().signal(), Some(Signal::KILL.as_raw()));
    }

    #[tokio::test]
    async fn a_reset_removes_the_cluster_and_its_stacks_and_nothing_else() {
        let home = tempfile::tempdir().unwrap();
        let sandbox = Sandbox::new(home.path().into());
        sandbox.layout.create().unwrap();
        fs_err::create_dir(sandbox.state_dir().join("state")).unwrap();
        fs_err::write(home.path().join("notes"), "mine").unwrap();

        sandbox.reset().await.unwrap();
        assert!(!sandbox.state_dir().exists() && !sandbox.layout.cluster().exists());
        assert!(home.path().join("notes").exists());
    }
}
