//! Looks at a cluster for a person, outside any run. It changes nothing.

mod rights;

use std::sync::Arc;

use plumb_core::{Map, Problem, provider::Object};

pub use self::rights::{Lack, Need};
pub use crate::ownership::holdings::Holding;
use crate::{
    Kubernetes, Site,
    cluster::{ApiError, Cluster},
    object::{
        address::{Address, Kind},
        notes,
    },
    ownership::{holdings, managers, tenure::Tenure},
};

/// A cluster that a provider's settings lead to.
pub struct Visit {
    cluster: Arc<Cluster>,
    /// The namespace of objects that name none.
    namespace: String,
    /// The stack's field manager. Those of its Patches begin so.
    manager: String,
    /// Where helm keeps its revisions.
    storage: Kind,
}

impl Kubernetes {
    /// Reaches the cluster of a provider with these `settings`, which must be that of its `objects`.
    ///
    /// `None` if the provider writes files, and so has no cluster.
    pub async fn visit(
        &self,
        settings: &Map,
        objects: &[&Object],
    ) -> Result<Option<Visit>, Problem> {
        self.clusters.events.conceal_all(settings);
        let mut settings = settings.clone();
        let files = crate::render::Request::take(&mut settings, &self.clusters.root)?;
        let settings = self.clusters.settings(&settings)?;
        let has_cluster = files.is_none() || self.clusters.rehearsal.is_some();
        let Some(access) = settings.access.filter(|_| has_cluster) else { return Ok(None) };
        let cluster =
            self.clusters.reach(&access, settings.limits).await.map_err(|it| it.problem)?;
        let homes: Vec<_> = objects.iter().filter_map(|object| Site::of(object)).collect();
        if let (Some(false), Some(home)) = (cluster.site.is_by_uid(&homes), homes.first()) {
            return Err(Problem::new(format!("the cluster {} is not the stack's", cluster.site))
                .detail(format!("Its objects are in the cluster {home}."))
                .hint("choose that one with the kubeconfig's context, or `kubernetes:context`")
                .hint("if it was rebuilt, or the objects are to move, `plumb preview` gives the commands"));
        }
        let namespace = settings.namespace.unwrap_or_else(|| cluster.namespace.clone());
        let manager = managers::of_stack(&self.clusters.owner);
        Ok(Some(Visit { cluster, namespace, manager, storage: settings.helm.storage() }))
    }
}

impl Visit {
    /// Which cluster it is.
    pub fn site(&self) -> &Site {
        &self.cluster.site
    }

    /// Its version of Kubernetes.
    pub async fn version(&self) -> Result<String, Problem> {
        let version = self.cluster.discovery.version().await;
        let version = version.map_err(|error| self.failed("ask for its version", &error))?;
        Ok(version["gitVersion"].as_str().unwrap_or_default().to_owned())
    }

    /// Who the credentials are to it, if it tells.
    pub async fn user(&self) -> Option<String> {
        self.cluster.api.caller().await.ok()?["username"].as_str().map(str::to_owned)
    }

    /// Who holds which field of a recorded object, as it is now.
    pub async fn holdings(&self, object: &Object) -> Result<Vec<Holding>, Problem> {
        let address = Address::of(&object.inputs)?;
        let live = self.cluster.read(&address).await;
        let live = live.map_err(|error| self.failed(&format!("read {address}"), &error))?;
        let live = live.ok_or_else(|| Problem::new(format!("{address} no longer exists")))?;
        if notes::uid(object).is_some_and(|uid| live["metadata"]["uid"] != uid) {
            return Err(Problem::new(format!("{address} is another object than the recorded one")));
        }
        let own = Tenure::of(object)?.manager;
        Ok(holdings::of(&live, |it| it.starts_with(&self.manager) || own.as_deref() == Some(it)))
    }

    fn failed(&self, action: &str, error: &ApiError) -> Problem {
        let message = format!("cannot {action} in the cluster {}", self.cluster.site);
        Problem::new(message).detail(error.to_string())
    }
}

/// Whether a record is that of one object in a cluster, and not of a release or a chart's hooks.
pub fn is_single(object: &Object) -> bool {
    Site::of(object).is_some() && Address::of(&object.inputs).is_ok()
}
