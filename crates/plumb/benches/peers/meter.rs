//! Runs one command, and measures it and its descendants.

use std::{
    collections::HashMap,
    fs::File,
    io::Read as _,
    os::fd::OwnedFd,
    process::{Command, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

use procfs::process::{Process, Stat, all_processes};
use rustix::{
    process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid},
    pty::{self, OpenptFlags},
    termios::{Winsize, tcsetwinsize},
};

use crate::support::Result;

/// How often the command's own memory is looked at, and at every how many looks its descendants'.
const LOOK: Duration = Duration::from_millis(10);
const WIDE_LOOK: u32 = 20;

/// In seconds and megabytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) wall: f64,
    pub(crate) own_cpu: f64,
    /// With the descendants'.
    pub(crate) cpu: f64,
    pub(crate) own_memory: f64,
    /// The sum of each process's peak.
    pub(crate) memory: f64,
    /// To disk.
    pub(crate) written: f64,
}

pub(crate) enum Ending {
    Done(Usage),
    /// With what it printed.
    Failed(String),
    TooSlow,
}

/// What a command prints to.
#[derive(Clone, Copy)]
pub(crate) enum Sink {
    Pipe,
    Terminal,
}

impl Sink {
    /// Our end and the command's.
    fn open(self) -> Result<(OwnedFd, OwnedFd)> {
        if let Self::Pipe = self {
            return Ok(std::io::pipe().map(|(ours, theirs)| (ours.into(), theirs.into()))?);
        }
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let ours = pty::openpt(flags)?;
        pty::unlockpt(&ours)?;
        tcsetwinsize(&ours, Winsize { ws_row: 50, ws_col: 160, ws_xpixel: 0, ws_ypixel: 0 })?;
        let theirs = pty::ioctl_tiocgptpeer(&ours, flags)?;
        Ok((ours, theirs))
    }
}

pub(crate) fn measure(command: &mut Command, sink: Sink, limit: Duration) -> Result<Ending> {
    let ((ours, theirs), began) = (sink.open()?, Instant::now());
    let spawned = command.stdin(Stdio::null()).stdout(theirs.try_clone()?).stderr(theirs).spawn();
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = spawned?;
    let pid = Pid::from_child(&child);
    let process = Process::new(pid.as_raw_pid())?;
    let printed = std::thread::spawn(move || {
        let mut printed = Vec::new();
        // A terminal ends with an error.
        let _ = File::from(ours).read_to_end(&mut printed);
        String::from_utf8_lossy(&printed).into_owned()
    });
    let (running, ended) = mpsc::channel();
    let watcher = std::thread::spawn(move || watch(pid.as_raw_pid(), &ended, began + limit));

    // It is left a zombie for now, whose totals can still be read.
    waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)?;
    let wall = began.elapsed();
    drop(running);
    let seen = watcher.join().map_err(|_| "the watcher has panicked")?;
    let (stat, written) = (process.stat()?, process.io().map_or(0, |it| it.write_bytes));
    if !child.wait()?.success() {
        let failed = || Ending::Failed(printed.join().unwrap_or_default());
        return Ok(if wall >= limit { Ending::TooSlow } else { failed() });
    }
    let reaped = own_cpu(&stat) + seconds((stat.cutime + stat.cstime).unsigned_abs());
    Ok(Ending::Done(Usage {
        wall: wall.as_secs_f64(),
        own_cpu: own_cpu(&stat),
        // A plugin that nobody waits for is missing from the kernel's sum.
        cpu: reaped.max(seen.values().map(|it| it.cpu).sum()),
        own_memory: seen.get(&stat.pid).map_or(0.0, |it| it.memory),
        memory: seen.values().fold(0.0, |sum, it| sum + it.memory),
        written: written as f64 / 1e6,
    }))
}

/// The CPU time so far of a process and its living descendants.
pub(crate) fn cpu_of_tree(root: i32) -> f64 {
    tree(root).iter().map(own_cpu).sum()
}

#[derive(Default)]
struct Seen {
    cpu: f64,
    memory: f64,
}

/// Follows a tree of processes until it has `ended`, and kills it at the `deadline`.
fn watch(root: i32, ended: &mpsc::Receiver<()>, deadline: Instant) -> HashMap<i32, Seen> {
    let (mut seen, mut looks) = (HashMap::<_, Seen>::new(), 0);
    while ended.recv_timeout(LOOK) == Err(mpsc::RecvTimeoutError::Timeout) {
        looks += 1;
        let stats = if looks % WIDE_LOOK == 0 { tree(root) } else { Vec::new() };
        stats.iter().for_each(|it| seen.entry(it.pid).or_default().cpu = own_cpu(it));
        for pid in stats.iter().map(|it| it.pid).chain([root]) {
            let status = Process::new(pid).and_then(|it| it.status());
            if let Some(kibibytes) = status.ok().and_then(|it| it.vmhwm) {
                seen.entry(pid).or_default().memory = kibibytes as f64 * 1024.0 / 1e6;
            }
        }
        let overdue = stats.iter().filter(|_| Instant::now() >= deadline);
        for pid in overdue.filter_map(|it| Pid::from_raw(it.pid)) {
            // It may have ended meanwhile.
            let _ = kill_process(pid, Signal::KILL);
        }
    }
    seen
}

fn tree(root: i32) -> Vec<Stat> {
    let all = all_processes().into_iter().flatten().filter_map(|it| it.ok()?.stat().ok());
    let (mut tree, mut rest): (Vec<_>, Vec<_>) = all.partition(|it| it.pid == root);
    let mut at = 0;
    while let Some(parent) = tree.get(at).map(|it| it.pid) {
        tree.extend(rest.extract_if(.., |it| it.ppid == parent));
        at += 1;
    }
    tree
}

fn own_cpu(stat: &Stat) -> f64 {
    seconds(stat.utime + stat.stime)
}

fn seconds(ticks: u64) -> f64 {
    ticks as f64 / procfs::ticks_per_second() as f64
}
