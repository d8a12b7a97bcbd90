//! All that talks to an API server.

mod access;
mod api;
mod changes;
mod connect;
mod deletion;
mod discovery;
mod dry_runs;
mod error;
mod evidence;
mod exec;
mod forward;
mod limits;
mod listing;
mod mirror;
pub(crate) mod patience;
mod ration;
mod renewal;
mod watch;
mod window;

use std::{
    collections::HashSet,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use plumb_core::{
    Events, Problem,
    event::Severity,
    lock,
    provider::{Deletions, Logins},
};
use serde_json::Value as Json;
use tokio::sync::OnceCell;

use self::ration::Ration;
pub(crate) use self::{
    access::Access,
    api::{Answer, Api, Apply, Collection},
    discovery::Discovery,
    dry_runs::{DryRuns, Trial},
    error::{ApiError, Class},
    evidence::Evidence,
    limits::Limits,
    listing::Depth,
    mirror::{Call, Key, Mirror, Reflection},
    watch::{Topic, Watches},
};
use crate::{Rehearsal, Setup, object::address::Address, site::Site};

/// How long one failure to connect stands for everybody who waits for that cluster.
const RECONNECT_AFTER: Duration = Duration::from_millis(500);

/// The clusters of one command, each reached once.
pub(crate) struct Clusters {
    pub(crate) events: Events,
    /// The stack's lasting name.
    pub(crate) owner: String,
    /// Where relative paths in settings start.
    pub(crate) root: PathBuf,
    pub(crate) rehearsal: Option<Rehearsal>,
    /// The places that a changed `clusterIdentifier` has confirmed a move from.
    pub(crate) left: Mutex<HashSet<String>>,
    deletions: Arc<dyn Deletions>,
    logins: Arc<dyn Logins>,
    connections: Mutex<Vec<(Access, Limits, Arc<Connection>)>>,
    announced: Mutex<HashSet<String>>,
}

type Connection = OnceCell<Result<Arc<Cluster>, Unreached>>;

/// Why a cluster was not reached.
#[derive(Clone, Debug)]
pub(crate) struct Unreached {
    pub(crate) cause: Cause,
    pub(crate) problem: Problem,
    /// Of the cluster that was tried, if it came to that.
    pub(crate) fingerprint: Option<String>,
    at: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The kubeconfig is missing or broken, or gives no credentials that can be shown.
    Credentials,
    /// The server does not know whose the credentials are.
    Rejection,
    /// Nothing answers at its address.
    Silence,
    /// The server answers with a fault of its own.
    Fault,
}

impl Cause {
    pub(crate) fn is_of_credentials(self) -> bool {
        matches!(self, Self::Credentials | Self::Rejection)
    }
}

impl From<Problem> for Unreached {
    fn from(problem: Problem) -> Self {
        Self { cause: Cause::Credentials, problem, fingerprint: None, at: Instant::now() }
    }
}

impl Clusters {
    pub(crate) fn new(setup: Setup, events: Events) -> Self {
        let Setup { owner, root, rehearsal, deletions, logins, .. } = setup;
        let (left, connections, announced) = Default::default();
        Self { events, owner, root, rehearsal, left, deletions, logins, connections, announced }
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
}

/// A cluster that has answered.
pub(crate) struct Cluster {
    pub(crate) site: Site,
    /// The context's namespace.
    pub(crate) namespace: String,
    pub(crate) api: Api,
    pub(crate) discovery: Discovery,
    pub(crate) mirror: Mirror,
    pub(crate) dry_runs: DryRuns,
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
    /// The object at `address`, at whichever version its kind is served.
    pub(crate) async fn read(&self, address: &Address) -> Result<Option<Json>, ApiError> {
        match self.discovery.any_collection(address).await? {
            Some(collection) => self.api.get(&collection, &address.name).await,
            None => Ok(None),
        }
    }

    pub(crate) fn remember(&self, fact: Fact) {
        lock(&self.facts).insert(fact);
    }

    pub(crate) fn knows(&self, fact: &Fact) -> bool {
        lock(&self.facts).contains(fact)
    }
}
