//! A cluster's control plane, in a task of its own, so that its failure stops nothing else.
//!
//! Its address is handed out before its servers start, and refuses connections until they are
//! ready and EKS's own objects are in place. From then on it is relayed to the API server.

use std::{
    convert::Infallible,
    io,
    sync::{Arc, OnceLock},
    time::Duration,
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use kube::Client;
use plumb_core::Problem;
use serde_json::json;
use tokio::{
    net::TcpStream,
    sync::{mpsc, oneshot},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Eks, JUDGE, chores::Chore, cluster::Cluster};
use crate::{
    aws::{
        EksCluster, EksState,
        folder::{self, Folder},
        net::{self, Port},
    },
    credentials::{Credentials, Identity},
    failure::cannot,
    layout::{self, Layout},
    plane::ControlPlane,
    setup::{AUDIT_LOG, Setup},
};

const CHORE_TIMEOUT: Duration = Duration::from_secs(30);

type Order = (Chore, oneshot::Sender<Result<(), String>>);

pub(super) struct Instance {
    /// Of its address. No other cluster of this sandbox has had it.
    pub(super) port: u16,
    /// Set once the API server answers.
    pub(super) client: OnceLock<Client>,
    orders: mpsc::UnboundedSender<Order>,
    stop: CancellationToken,
    task: TaskTracker,
}

impl Instance {
    /// Begins to start the servers, and tells `cluster` where they will be.
    pub(super) fn start(eks: &Eks, cluster: &mut Cluster) -> io::Result<Arc<Self>> {
        let port = fresh_port(&eks.folder)?;
        let layout = eks.folder.cluster(port.number);
        let endpoint = format!("https://127.0.0.1:{}", port.number);
        layout.create()?;
        let credentials = Credentials::establish(&layout.cluster())?;
        layout::write_json(
            &layout.kubeconfig(),
            &credentials.kubeconfig(&endpoint, Identity::User),
        )?;
        let authority = BASE64_STANDARD.encode(credentials.authority());
        cluster.facts["certificateAuthority"] = json!({"data": authority});
        cluster.facts["endpoint"] = endpoint.clone().into();
        let record = EksCluster {
            name: cluster.name().into(),
            arn: cluster.arn().into(),
            endpoint,
            state: EksState::Starting,
            kubeconfig: layout.kubeconfig(),
            audit_log: layout.log(AUDIT_LOG),
        };
        layout::write_json(&layout.record(), &record)?;

        let mut setup = eks.setup.clone();
        setup.judge = Some(format!("{}{JUDGE}{}", eks.front, port.number));
        let (orders, queue) = mpsc::unbounded_channel();
        let (client, stop, task) = Default::default();
        let instance = Arc::new(Self { port: port.number, client, orders, stop, task });
        for chore in cluster.chores.drain(..).chain([Chore::BindPolicies]) {
            drop(instance.order(chore));
        }
        let life = Life { instance: instance.clone(), layout, record };
        instance.task.spawn(life.run(setup, port, queue));
        instance.task.close();
        Ok(instance)
    }

    /// Waits for the chore if the server is up. Otherwise it is done before anybody can connect.
    pub(super) async fn have_done(&self, chore: Chore) -> Result<(), String> {
        let outcome = self.order(chore);
        // A cluster whose servers have died can still be taken apart.
        if self.client.get().is_some() { outcome.await.unwrap_or(Ok(())) } else { Ok(()) }
    }

    fn order(&self, chore: Chore) -> oneshot::Receiver<Result<(), String>> {
        let (report, outcome) = oneshot::channel();
        let _ = self.orders.send((chore, report));
        outcome
    }

    /// Stops the servers, and removes their files.
    pub(super) async fn stop(&self) {
        self.stop.cancel();
        self.task.wait().await;
    }
}

/// Those that earlier clusters had are held meanwhile, so that the system offers others.
fn fresh_port(folder: &Folder) -> io::Result<Port> {
    let mut used = Vec::new();
    loop {
        let port = Port::reserve()?;
        let mark = folder.endpoint(port.number);
        if !mark.exists() {
            return folder::put(&mark, &folder.generation()?).map(|()| port);
        }
        used.push(port);
    }
}

struct Life {
    instance: Arc<Instance>,
    layout: Layout,
    record: EksCluster,
}

impl Life {
    async fn run(self, setup: Setup, port: Port, queue: mpsc::UnboundedReceiver<Order>) {
        let mut plane = ControlPlane::new(&self.layout);
        let stop = &self.instance.stop;
        let outcome = stop.run_until_cancelled(self.serve(&mut plane, &setup, port, queue)).await;
        plane.stop().await;
        if let Some(Err(problem)) = outcome {
            let failure = Problem { hints: Vec::new(), ..problem };
            let _ = self.announce(EksState::Failed(failure.to_string()));
            stop.cancelled().await;
        }
        // What cannot be removed now goes when the emulator is cleared.
        let _ = fs_err::remove_dir_all(&self.layout.root);
    }

    async fn serve(
        &self,
        plane: &mut ControlPlane<'_>,
        setup: &Setup,
        port: Port,
        mut queue: mpsc::UnboundedReceiver<Order>,
    ) -> Result<Infallible, Problem> {
        let started = plane.start(setup).await?;
        let client = self.instance.client.get_or_init(|| started.client.clone());
        while let Ok((chore, report)) = queue.try_recv() {
            // If nobody waits to hear of a failure, it is the cluster's.
            if let Err(Err(why)) = report.send(carry_out(chore, client).await) {
                return Err(Problem::new("EKS cannot write its own objects").detail(why));
            }
        }
        let listener = port.listen().map_err(cannot("start"))?;
        self.announce(EksState::Running).map_err(cannot("start"))?;

        let server = started.server.trim_start_matches("https://").to_owned();
        let work = async {
            while let Some((chore, report)) = queue.recv().await {
                let _ = report.send(carry_out(chore, client).await);
            }
            std::future::pending().await
        };
        tokio::select! {
            problem = plane.run(started) => Err(problem),
            never = net::accept(&listener, |caller| relay(caller, server.clone())) => Ok(never),
            never = work => Ok(never),
        }
    }

    fn announce(&self, state: EksState) -> io::Result<()> {
        layout::write_json(&self.layout.record(), &EksCluster { state, ..self.record.clone() })
    }
}

async fn carry_out(chore: Chore, client: &Client) -> Result<(), String> {
    let outcome = tokio::time::timeout(CHORE_TIMEOUT, chore.run(client)).await;
    outcome.map_err(|_| "the cluster does not answer")?.map_err(|error| error.to_string())
}

async fn relay(mut caller: TcpStream, server: String) -> io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut caller, &mut server).await.map(drop)
}
