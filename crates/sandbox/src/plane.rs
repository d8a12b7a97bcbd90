//! One cluster's three servers and its simulated node.

use std::{convert::Infallible, io, net::Ipv4Addr, time::Duration};

use k8s_openapi::api::core::v1::{ConfigMap, ServiceAccount};
use kube::{Api, Client};
use plumb_core::Problem;
use plumb_tools::Tool;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

use crate::{
    credentials::{Credentials, Identity},
    egress,
    failure::{RESET_HINT, cannot, quote_log},
    layout::{self, Layout},
    node::{self, kubelet::Kubelet},
    server::Server,
    setup::{CONTROLLERS_KUBECONFIG, Setup},
};

/// Many times the usual few seconds, for a machine that is busy with other things.
pub(crate) const START_TIMEOUT: Duration = Duration::from_secs(180);

const POLL: Duration = Duration::from_millis(50);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const PORT_ATTEMPTS: u32 = 5;

pub(crate) struct ControlPlane<'a> {
    layout: &'a Layout,
    /// In the order of their start.
    servers: Vec<Server>,
    egress: JoinSet<Infallible>,
    deadline: Instant,
}

/// A control plane that is ready for its node.
pub(crate) struct Started {
    /// The API server's URL.
    pub(crate) server: String,
    pub(crate) version: String,
    pub(crate) credentials: Credentials,
    /// The node's, whose requests are not audited.
    pub(crate) client: Client,
    kubelet: Kubelet,
    log: node::Log,
}

impl<'a> ControlPlane<'a> {
    pub(crate) fn new(layout: &'a Layout) -> Self {
        let deadline = Instant::now() + START_TIMEOUT;
        Self { layout, servers: Vec::new(), egress: JoinSet::new(), deadline }
    }

    pub(crate) async fn start(&mut self, setup: &Setup) -> Result<Started, Problem> {
        let layout = self.layout;
        let (kubelet, door) = Kubelet::new().map_err(cannot("start"))?;
        self.egress.spawn(egress::serve(egress::listen(layout).map_err(cannot("start"))?, door));
        let credentials = Credentials::establish(&layout.cluster())
            .map_err(|error| cannot("start")(error).hint(RESET_HINT))?;

        self.servers.push(setup.etcd(layout).map_err(cannot("start"))?);
        let (server, client) = self.start_api_server(setup, &credentials).await?;
        let kubeconfig = credentials.kubeconfig(&server, Identity::Controllers);
        layout::write_json(&layout.cluster().join(CONTROLLERS_KUBECONFIG), &kubeconfig)
            .map_err(cannot("start"))?;
        self.servers.push(setup.controllers(layout).map_err(cannot("start"))?);

        self.until(Tool::KubeApiserver, || node::ensure(&client)).await?;
        let version = self.until(Tool::KubeApiserver, || client.apiserver_version()).await?;
        // A pod is refused until its service account exists, and mounts the published authority.
        let accounts = Api::<ServiceAccount>::namespaced(client.clone(), "default");
        self.until(Tool::KubeControllerManager, || accounts.get("default")).await?;
        let config_maps = Api::<ConfigMap>::namespaced(client.clone(), "default");
        self.until(Tool::KubeControllerManager, || config_maps.get("kube-root-ca.crt")).await?;
        let log = node::Log::create(&layout.log("node")).map_err(cannot("start"))?;
        Ok(Started { server, version: version.git_version, credentials, client, kubelet, log })
    }

    /// Plays the node until a server dies.
    pub(crate) async fn run(&mut self, Started { client, kubelet, log, .. }: Started) -> Problem {
        tokio::select! {
            problem = self.first_death() => problem,
            () = node::simulate(client, log, kubelet) => Problem::new("the sandbox's node stopped"),
        }
    }

    pub(crate) async fn stop(&mut self) {
        for server in self.servers.iter_mut().rev() {
            server.stop().await;
        }
    }

    /// Gives its URL and a client. Somebody may take a free port before the server binds it.
    async fn start_api_server(
        &mut self,
        setup: &Setup,
        credentials: &Credentials,
    ) -> Result<(String, Client), Problem> {
        let mut attempt = 1;
        loop {
            let port = free_port().map_err(cannot("start"))?;
            let url = format!("https://127.0.0.1:{port}");
            let client = credentials.client(&url, Identity::Node).map_err(cannot("start"))?;
            let server = setup.api_server(self.layout, port);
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
                    return Err(quote_log(Problem::caused(message, &*error), &log));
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
