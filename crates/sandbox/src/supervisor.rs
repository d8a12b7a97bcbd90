//! The process that owns a sandbox's servers and plays its node. If one server dies, all stop.

use std::{convert::Infallible, io, time::Duration};

use plumb_core::Problem;
use plumb_tools::FileLock;
use tokio::{
    signal::unix::{SignalKind, signal},
    time::{sleep, timeout},
};

use crate::{
    Running, aws,
    credentials::Identity,
    failure::cannot,
    layout::{self, Layout, if_present},
    plane::ControlPlane,
    setup::Setup,
    status::Record,
};

pub(crate) const LOG: &str = "supervisor";

pub(crate) async fn serve(layout: &Layout) -> Result<(), Problem> {
    // It fails only in a group's leader, which is what a shell makes of a supervisor run by hand.
    let _ = rustix::process::setsid();
    std::env::set_current_dir("/").map_err(cannot("start"))?;
    let stop_requested = stop_signal().map_err(cannot("start"))?;
    let (_owner, alive) = announce(layout).await.map_err(cannot("start"))?;

    let mut aws = aws::Service::new(layout).map_err(cannot("start"))?;
    let mut plane = ControlPlane::new(layout);
    let outcome = tokio::select! {
        Err(problem) = run(layout, &mut plane, &mut aws) => Err(problem),
        () = stop_requested => Ok(()),
        () = abandoned(&alive) => Ok(()),
    };
    tokio::join!(plane.stop(), aws.stop());
    if alive.is_void() {
        // The path may be another sandbox's by now.
        return outcome;
    }
    let recorded = match outcome.clone() {
        Ok(()) => if_present(fs_err::remove_file(layout.record())).map(drop),
        Err(Problem { message, details, hints }) => {
            layout::write_json(&layout.record(), &Record::Failed { message, details, hints })
        }
    };
    outcome.and(recorded.map_err(cannot("stop")))
}

/// Keeps supervisors away from the folder. It waits a little, for one that is just ending.
pub(crate) async fn take_ownership(layout: &Layout) -> io::Result<FileLock> {
    let lock = timeout(Duration::from_secs(5), FileLock::acquire(&layout.owner_lock())).await;
    lock.map_err(|_| io::Error::other("another supervisor is running it"))?
}

async fn announce(layout: &Layout) -> io::Result<(FileLock, FileLock)> {
    layout.create()?;
    let owner = take_ownership(layout).await?;
    layout::write_json(&layout.record(), &Record::Starting { pid: std::process::id() })?;
    Ok((owner, FileLock::acquire(&layout.alive_lock()).await?))
}

fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Ends once the folder has been deleted, after which no command could find and stop us.
async fn abandoned(lock: &FileLock) {
    while !lock.is_void() {
        sleep(Duration::from_secs(1)).await;
    }
}

async fn run(
    layout: &Layout,
    plane: &mut ControlPlane<'_>,
    aws: &mut aws::Service,
) -> Result<Infallible, Problem> {
    let setup = Setup::read(layout)?;
    let started = plane.start(&setup).await?;
    let kubeconfig = started.credentials.kubeconfig(&started.server, Identity::User);
    layout::write_json(&layout.kubeconfig(), &kubeconfig).map_err(cannot("start"))?;
    let running = Running {
        server: started.server.clone(),
        version: started.version.clone(),
        pid: std::process::id(),
        webhooks: setup.webhooks,
    };
    layout::write_json(&layout.record(), &Record::Running(running)).map_err(cannot("start"))?;
    tokio::select! {
        problem = plane.run(started) => Err(problem),
        never = aws.run(&setup) => match never {},
    }
}
