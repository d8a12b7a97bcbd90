//! All that talks to an API server.

mod access;
mod api;
mod discovery;
mod error;
mod listing;
mod watch;

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use plumb_core::{Events, Problem, event::Severity, lock, provider::Identity};
use tokio::sync::OnceCell;

pub(crate) use self::{
    access::Access,
    api::{Answer, Api, Apply, Collection},
    discovery::Discovery,
    error::{ApiError, Class},
    listing::Depth,
    watch::{Topic, Watches},
};
use crate::object::address::{Address, Kind};

/// The clusters of one command, each reached once.
pub(crate) struct Clusters {
    pub(crate) events: Events,
    /// The stack's lasting name.
    pub(crate) owner: String,
    connections: Mutex<Vec<(Access, Arc<Connection>)>>,
    announced: Mutex<HashSet<String>>,
}

type Connection = OnceCell<Result<Arc<Cluster>, Problem>>;

impl Clusters {
    pub(crate) fn new(owner: &str, events: Events) -> Self {
        Self {
            events,
            owner: owner.into(),
            connections: Mutex::default(),
            announced: Mutex::default(),
        }
    }

    pub(crate) async fn reach(&self, access: &Access) -> Result<Arc<Cluster>, Problem> {
        let connection = {
            let mut connections = lock(&self.connections);
            match connections.iter().find(|(known, _)| known == access) {
                Some((_, connection)) => connection.clone(),
                None => connections.push_mut((access.clone(), Arc::default())).1.clone(),
            }
        };
        let connect = || async {
            let cluster = Cluster::connect(access, &self.owner).await?;
            if lock(&self.announced).insert(cluster.id.clone()) {
                self.events.say(Severity::Info, format!("using the cluster {}", cluster.label));
            }
            Ok(Arc::new(cluster))
        };
        connection.get_or_init(connect).await.clone()
    }
}

/// A cluster that has answered.
pub(crate) struct Cluster {
    /// The UID of its `kube-system` Namespace, which outlasts credentials and addresses.
    pub(crate) id: String,
    /// Its context and address, for messages.
    pub(crate) label: String,
    /// The context's namespace.
    pub(crate) namespace: String,
    pub(crate) api: Api,
    pub(crate) discovery: Discovery,
    pub(crate) watches: Watches,
    facts: Mutex<HashSet<Fact>>,
}

/// What one resource's step has learnt in this command, and another's needs to know.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fact {
    /// The program declares this Namespace, so it is worth waiting for.
    DeclaresNamespace(String),
    /// The program declares the CRD of this kind.
    DeclaresKind(String),
    /// The program changes the CRD of this kind, so the server's schema may be out of date.
    ChangesKind(String),
    /// The object of this identity has just been created.
    Created(String),
}

impl Cluster {
    async fn connect(access: &Access, owner: &str) -> Result<Self, Problem> {
        let (mut config, label) = access.load().await?;
        // An audit log then shows which stack made each request.
        let agent = format!("plumb/{} ({owner})", env!("CARGO_PKG_VERSION")).parse().ok();
        config.headers.extend(agent.map(|agent| (http::header::USER_AGENT, agent)));
        let (namespace, url) = (config.default_namespace.clone(), config.cluster_url.to_string());
        let client = kube::Client::try_from(config).map_err(|error| {
            Problem::caused(format!("cannot use the credentials for the cluster {label}"), &error)
        })?;
        let api = Api::new(client.clone());

        let namespaces = Collection::new(Kind::new("v1", "Namespace"), "namespaces", None);
        let id = match api.get(&namespaces, "kube-system").await {
            Ok(Some(system)) => system["metadata"]["uid"].as_str().unwrap_or(&url).to_owned(),
            // A user who may not read it can still work; the address then stands for the cluster.
            Ok(None) => url,
            Err(error) if error.class() == Class::Forbidden => url,
            Err(error) => {
                return Err(Problem::new(format!("cannot reach the cluster {label}"))
                    .detail(error.to_string())
                    .hint("check that it is running and that your credentials are valid")
                    .hint("to rehearse on a local cluster instead, add `--sandbox`"));
            }
        };
        let (discovery, watches) = (Discovery::new(api.clone()), Watches::new(client));
        Ok(Self { id, label, namespace, api, discovery, watches, facts: Mutex::default() })
    }

    pub(crate) fn identity(&self, address: &Address) -> Identity {
        Identity { place: self.id.clone(), name: address.to_string() }
    }

    /// Refuses to mistake an object of another cluster for one that is missing from this one.
    pub(crate) fn check_holds(&self, identity: Option<&Identity>) -> Result<(), Problem> {
        let Some(Identity { place, name }) = identity.filter(|it| it.place != self.id) else {
            return Ok(());
        };
        Err(Problem::new(format!("{name} is in another cluster than the one {}", self.label))
            .detail(format!("It was created in cluster {place}, and this is {}.", self.id))
            .detail("Nothing was written for it.")
            .hint("switch to the stack's cluster, or set `kubernetes:context` for the stack")
            .hint(
                "if that cluster is gone for good, forget the stack with `plumb stack rm --force`",
            ))
    }

    pub(crate) fn remember(&self, fact: Fact) {
        lock(&self.facts).insert(fact);
    }

    pub(crate) fn knows(&self, fact: &Fact) -> bool {
        lock(&self.facts).contains(fact)
    }
}
