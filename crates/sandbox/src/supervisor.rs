//! The process that owns a sandbox's servers and plays its node. If one server dies, all stop.

use std::{convert::Infallible, io, net::Ipv4Addr, time::Duration};

use k8s_openapi::api::core::v1::{ConfigMap, ServiceAccount};
use kube::{Api, Client};
use plumb_core::Problem;
use plumb_tools::{FileLock, Tool};
use tokio::{
    signal::unix::{SignalKind, signal},
    time::{Instant, sleep, timeout},
};

use crate::{
    Running,
    control::cannot,
    credentials::{Credentials, Identity},
    egress,
    layout::{self, Layout, if_present},
    node::{self, kubelet::Kubelet},
    server::{self, Programs, Server},
    status::Record,
};

pub(crate) const LOG: &str = "supervisor";

/// Many times the usual few seconds, for a machine that is busy with other things.
pub(crate) const START_TIMEOUT: Duration = Duration::from_secs(180);

const POLL: Duration = Duration::from_millis(50);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const PORT_ATTEMPTS: u32 = 5;

pub(crate) async fn serve(layout: &Layout) -> Result<(), Problem> {
    // It fails only in a group's leader, which is what a shell makes of a supervisor run by hand.
    let _ = rustix::process::setsid();
    std::env::set_current_dir("/").map_err(cannot("start"))?;
    let stop_requested = stop_signal().map_err(cannot("start"))?;
    let (_owner, alive) = announce(layout).await.map_err(cannot("start"))?;

    let mut plane =
        ControlPlane { layout, servers: Vec::new(), deadline: Instant::now() + START_TIMEOUT };
    let outcome = tokio::select! {
        Err(problem) = plane.run() => Err(problem),
        () = stop_requested => Ok(()),
        () = abandoned(&alive) => Ok(()),
    };
    for server in plane.servers.iter_mut().rev() {
        server.stop().await;
    }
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

struct ControlPlane<'a> {
    layout: &'a Layout,
    /// In the order of their start.
    servers: Vec<Server>,
    deadline: Instant,
}

impl ControlPlane<'_> {
    async fn run(&mut self) -> Result<Infallible, Problem> {
        let (kubelet, door) = Kubelet::new().map_err(cannot("start"))?;
        tokio::spawn(egress::serve(egress::listen(self.layout).map_err(cannot("start"))?, door));
        let (client, running) = self.start().await?;
        let log = node::Log::create(&self.layout.log("node")).map_err(cannot("start"))?;
        let record = Record::Running(running);
        layout::write_json(&self.layout.record(), &record).map_err(cannot("start"))?;
        tokio::select! {
            problem = self.first_death() => Err(problem),
            () = node::simulate(client, log, kubelet) => Err(Problem::new("the sandbox's node stopped")),
        }
    }

    async fn start(&mut self) -> Result<(Client, Running), Problem> {
        let layout = self.layout;
        let programs: Programs = layout::read_json(&layout.programs())
            .map_err(cannot("start"))?
            .ok_or_else(|| Problem::new("only `plumb sandbox start` can start the supervisor"))?;
        let credentials = Credentials::establish(&layout.cluster())
            .map_err(|error| cannot("start")(error).hint(server::RESET_HINT))?;
        let webhooks = layout.webhooks().exists();

        self.servers.push(programs.etcd(layout).map_err(cannot("start"))?);
        let (server, client) = self.start_api_server(&programs, &credentials, webhooks).await?;
        for (path, who) in [
            (layout.kubeconfig(), Identity::User),
            (layout.cluster().join(server::CONTROLLERS_KUBECONFIG), Identity::Controllers),
        ] {
            let kubeconfig = credentials.kubeconfig(&server, who);
            layout::write_json(&path, &kubeconfig).map_err(cannot("start"))?;
        }
        self.servers.push(programs.controllers(layout).map_err(cannot("start"))?);

        self.until(Tool::KubeApiserver, || node::ensure(&client)).await?;
        let version = self.until(Tool::KubeApiserver, || client.apiserver_version()).await?;
        // A pod is refused until its service account exists, and mounts the published authority.
        let accounts = Api::<ServiceAccount>::namespaced(client.clone(), "default");
        self.until(Tool::KubeControllerManager, || accounts.get("default")).await?;
        let config_maps = Api::<ConfigMap>::namespaced(client.clone(), "default");
        self.until(Tool::KubeControllerManager, || config_maps.get("kube-root-ca.crt")).await?;
        let (version, pid) = (version.git_version, std::process::id());
        Ok((client, Running { server, version, pid, webhooks }))
    }

    /// Gives its URL and a client. Somebody may take a free port before the server binds it.
    async fn start_api_server(
        &mut self,
        programs: &Programs,
        credentials: &Credentials,
        webhooks: bool,
    ) -> Result<(String, Client), Problem> {
        let mut attempt = 1;
        loop {
            let port = free_port().map_err(cannot("start"))?;
            let url = format!("https://127.0.0.1:{port}");
            let client = credentials.client(&url, Identity::Node).map_err(cannot("start"))?;
            let server = programs.api_server(self.layout, port, webhooks);
            self.servers.push(server.map_err(cannot("start"))?);
            let Err(problem) = self.until(Tool::KubeApiserver, || readiness(&client)).await else {
                return Ok((url, client));
            };
            let retry = |server: &mut Server| attempt < PORT_ATTEMPTS && server.lost_its_port();
            if self.servers.pop_if(retry).is_none() {
                return Err(problem);
            }
            attempt += 1;
        }
    }

    /// Repeats a request until it succeeds, a server dies, or `awaited` has taken too long.
    async fn until<T, F>(&mut self, awaited: Tool, request: impl Fn() -> F) -> Result<T, Problem>
    where
        F: Future<Output = kube::Result<T>>,
    {
        let (deadline, log) = (self.deadline, self.layout.log(awaited.name()));
        let success = async {
            loop {
                let error: Box<dyn std::error::Error + Send> =
                    match timeout(REQUEST_TIMEOUT, request()).await {
                        Ok(Ok(answer)) => return Ok(answer),
                        Ok(Err(error)) => Box::new(error),
                        Err(silence) => Box::new(silence),
                    };
                if Instant::now() >= deadline {
                    let (name, seconds) = (awaited.name(), START_TIMEOUT.as_secs());
                    let message = format!("the sandbox's {name} was not ready after {seconds} s");
                    return Err(server::quote_log(Problem::caused(message, &*error), &log));
                }
                sleep(POLL).await;
            }
        };
        tokio::select! {
            biased;
            problem = self.first_death() => Err(problem),
            outcome = success => outcome,
        }
    }

    /// There must be a server.
    async fn first_death(&mut self) -> Problem {
        let deaths = self.servers.iter_mut().map(|server| Box::pin(server.death()));
        futures::future::select_all(deaths).await.0
    }
}

async fn readiness(client: &Client) -> kube::Result<String> {
    let request = http::Request::get("/readyz").body(Vec::new());
    client.request_text(request.map_err(kube::Error::HttpError)?).await
}

fn free_port() -> io::Result<u16> {
    Ok(std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}
