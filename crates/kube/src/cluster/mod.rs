//! All that talks to an API server.

mod access;
mod api;
mod deletion;
mod discovery;
mod error;
mod evidence;
mod exec;
mod forward;
mod limits;
mod listing;
mod ration;
mod renewal;
mod watch;

use std::{
    collections::HashSet,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use plumb_core::{Events, Problem, event::Severity, lock, provider::Deletions};
use tokio::sync::OnceCell;

pub(crate) use self::{
    access::Access,
    api::{Answer, Api, Apply, Collection},
    discovery::Discovery,
    error::{ApiError, Class},
    evidence::Evidence,
    limits::Limits,
    listing::Depth,
    watch::{Topic, Watches},
};
use self::{exec::Plugin, ration::Ration};
use crate::{object::address::Kind, site::Site};

/// How long a cluster may take over its first answer, unless the provider sets a `timeout`.
const FIRST_ANSWER: Duration = Duration::from_secs(10);
/// How long one failure to connect stands for everybody who waits for that cluster.
const RECONNECT_AFTER: Duration = Duration::from_millis(500);

/// The clusters of one command, each reached once.
pub(crate) struct Clusters {
    pub(crate) events: Events,
    /// The stack's lasting name.
    pub(crate) owner: String,
    /// Where relative paths in settings start.
    pub(crate) root: PathBuf,
    /// The kubeconfig that every provider uses, in a rehearsal.
    pub(crate) only: Option<PathBuf>,
    /// The places that a changed `clusterIdentifier` has confirmed a move from.
    pub(crate) left: Mutex<HashSet<String>>,
    deletions: Arc<dyn Deletions>,
    connections: Mutex<Vec<(Access, Limits, Arc<Connection>)>>,
    announced: Mutex<HashSet<String>>,
}

type Connection = OnceCell<Result<Arc<Cluster>, Unreached>>;

/// Why a cluster was not reached.
#[derive(Clone, Debug)]
pub(crate) struct Unreached {
    pub(crate) cause: Cause,
    pub(crate) problem: Problem,
    at: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The kubeconfig is missing or broken, or its credentials don't work.
    Credentials,
    /// Nothing answers at its address.
    Silence,
    /// The server answers with a fault of its own.
    Fault,
}

impl From<Problem> for Unreached {
    fn from(problem: Problem) -> Self {
        Self { cause: Cause::Credentials, problem, at: Instant::now() }
    }
}

impl Clusters {
    pub(crate) fn new(
        owner: &str,
        root: PathBuf,
        only: Option<PathBuf>,
        deletions: Arc<dyn Deletions>,
        events: Events,
    ) -> Self {
        let (left, connections, announced) = Default::default();
        Self { events, owner: owner.into(), root, only, left, deletions, connections, announced }
    }

    pub(crate) async fn reach(
        &self,
        access: &Access,
        limits: Limits,
    ) -> Result<Arc<Cluster>, Unreached> {
        let connection = {
            let mut connections = lock(&self.connections);
            match connections.iter().find(|known| (&known.0, known.1) == (access, limits)) {
                Some((.., connection)) => connection.clone(),
                None => connections.push_mut((access.clone(), limits, Arc::default())).2.clone(),
            }
        };
        let connect = || async { self.connect(access, limits).await.map(Arc::new) };
        connection.get_or_init(connect).await.clone()
    }

    /// Has [`Self::reach`] try again, unless it has only just failed.
    pub(crate) fn forget_old_failure(&self, access: &Access) {
        lock(&self.connections).retain(|(known, _, connection)| match connection.get() {
            Some(Err(failure)) if known == access => failure.at.elapsed() < RECONNECT_AFTER,
            _ => true,
        });
    }

    /// Says something once in a run, however many providers have it to say.
    pub(crate) fn announce(&self, severity: Severity, message: String) {
        if lock(&self.announced).insert(message.clone()) {
            self.events.say(severity, message);
        }
    }

    pub(crate) fn begin_run(&self) {
        lock(&self.announced).clear();
    }

    async fn connect(&self, access: &Access, limits: Limits) -> Result<Cluster, Unreached> {
        let (mut config, context) = access.load(&self.root).await?;
        // An audit log then shows which stack made each request.
        let agent = format!("plumb/{} ({})", env!("CARGO_PKG_VERSION"), self.owner).parse().ok();
        config.headers.extend(agent.map(|agent| (http::header::USER_AGENT, agent)));
        let mut site = Site::at(context, &config.cluster_url);
        site.fingerprint = deletion::fingerprint(&config);
        let namespace = config.default_namespace.clone();
        let plugin = Plugin::take(&mut config.auth_info, &self.root, &self.events);
        let client = renewal::client(config, plugin).await?;
        let api = Api::new(client.clone(), limits);

        let namespaces = Collection::new(Kind::new("v1", "Namespace"), "namespaces", None);
        let limit = limits.timeout.unwrap_or(FIRST_ANSWER);
        let silence = |_| Err(ApiError::Unanswered(format!("no answer within {limit:?}")));
        let first = tokio::time::timeout(limit, api.get(&namespaces, "kube-system"));
        site.uid = match first.await.unwrap_or_else(silence) {
            Ok(system) => system.and_then(|it| it["metadata"]["uid"].as_str().map(Into::into)),
            Err(error) if error.class() == Class::Forbidden => None,
            Err(error) => return Err(unreached(&site, &error)),
        };
        let evidence = Evidence::new(api.clone(), client.clone());
        let (discovery, watches) = (Discovery::new(api.clone()), Watches::new(client));
        Ok(Cluster { site, namespace, api, discovery, watches, evidence, facts: Mutex::default() })
    }
}

fn unreached(site: &Site, error: &ApiError) -> Unreached {
    let problem =
        Problem::new(format!("cannot reach the cluster {site}")).detail(error.to_string());
    if error.class() == Class::Unauthenticated || error.is_distrust() {
        let message = format!("the credentials for the cluster {site} are rejected");
        return Problem { message, ..problem }.hint("renew them, or correct the kubeconfig").into();
    }
    Unreached {
        at: Instant::now(),
        cause: if matches!(error, ApiError::Unanswered(_)) { Cause::Silence } else { Cause::Fault },
        problem: problem
            .hint("check that it is running, and that this machine can reach it")
            .hint("to rehearse on a local cluster instead, add `--sandbox`"),
    }
}

/// A cluster that has answered.
pub(crate) struct Cluster {
    pub(crate) site: Site,
    /// The context's namespace.
    pub(crate) namespace: String,
    pub(crate) api: Api,
    pub(crate) discovery: Discovery,
    pub(crate) watches: Watches,
    pub(crate) evidence: Evidence,
    facts: Mutex<HashSet<Fact>>,
}

/// What one resource's step has learnt in this command, and another's needs to know.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fact {
    /// The program declares this Namespace, so it is worth waiting for.
    DeclaresNamespace(String),
    /// The program declares the CRD of this kind.
    DeclaresKind(String),
    /// The program has got as far as this workload.
    DeclaresWorkload(String),
    /// The object that was to make this true has been refused.
    Broken(Box<Fact>),
    /// The program changes the CRD of this kind, so the server's schema may be out of date.
    ChangesKind(String),
    /// The object of this identity has just been created.
    Created(String),
    /// The object of this identity is to be replaced.
    Replaced(String),
    /// The object with this UID passes from its own resource to its chart's hooks.
    Hook(String),
}

impl Cluster {
    pub(crate) fn remember(&self, fact: Fact) {
        lock(&self.facts).insert(fact);
    }

    pub(crate) fn knows(&self, fact: &Fact) -> bool {
        lock(&self.facts).contains(fact)
    }
}
