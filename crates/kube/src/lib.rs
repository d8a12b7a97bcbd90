//! The Kubernetes provider.
//!
//! `object` holds the pure rules about objects, `ownership` those about whose they are, and
//! `readiness` those about when one is ready. `diagnosis` words why it is not.
//! `release` holds the rules about Helm releases.
//! `cluster` is all that talks to an API server.
//! `provider` joins them, with one file per verb. `render` is the other provider, which writes files.
//! `families` sends the types that are no objects to providers of their own.
//! `hooks` holds the rules about a chart's hooks.
//! `inspection` answers a person's questions about a cluster, outside any run.
//! `source` gets objects from YAML, Kustomize and Helm, for both.

mod cluster;
mod diagnosis;
mod endpoint;
mod families;
mod hooks;
pub mod inspection;
#[cfg(any(test, fuzzing))]
pub mod laws;
pub mod migration;
mod object;
mod ownership;
mod provider;
mod readiness;
mod release;
mod render;
pub mod rollback;
mod settings;
mod site;
mod source;

use std::{path::PathBuf, sync::Arc};

use plumb_core::{
    Events, Map, Problem, Provider, Urn,
    provider::{Deletions, Logins, ProviderRef},
};

use crate::{
    cluster::{Access, Clusters},
    families::Families,
    provider::KubeProvider,
    render::Renderer,
    source::Sources,
};
pub use crate::{
    endpoint::Endpoint,
    site::Site,
    source::{Renewal, chart::is_chart},
};

/// The package whose resources this crate serves.
pub const PACKAGE: &str = "kubernetes";

/// What the project and the command line allow, whichever provider is used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    /// `plumb:adopt: false`.
    pub refuse_adoption: bool,
    /// `plumb:requireExplicitCluster`.
    pub require_explicit_cluster: bool,
    /// `--allow-cascade`.
    pub allow_cascade: bool,
    /// `--allow-move`.
    pub allow_move: bool,
    /// Whether other stacks are destroyed first, whose objects a preview still sees.
    pub after_others: bool,
}

/// What all the providers of one command have in common.
pub struct Setup {
    /// The stack's lasting name, with which they mark what they manage.
    pub owner: String,
    /// Where relative paths start.
    pub root: PathBuf,
    /// Where downloads are kept.
    pub cache: PathBuf,
    /// Set if no real cluster may be reached.
    pub rehearsal: Option<Rehearsal>,
    /// What is allowed.
    pub policy: Policy,
    /// What is resolved or drawn anew.
    pub renewal: Renewal,
    /// The clusters that are known to be deleted.
    pub deletions: Arc<dyn Deletions>,
    /// Who makes tokens in place of credential plugins.
    pub logins: Arc<dyn Logins>,
}

/// The local clusters to which every provider goes, whatever its settings say.
pub struct Rehearsal {
    /// The path of the usual one's kubeconfig.
    pub kubeconfig: PathBuf,
    /// Whether a server is one of the others, so that a kubeconfig for it is used as it is.
    pub has_server: Box<dyn Fn(&str) -> bool + Send + Sync>,
}

/// Makes the Kubernetes providers of one stack. They share their connections.
pub struct Kubernetes {
    policy: Policy,
    clusters: Arc<Clusters>,
    sources: Arc<Sources>,
}

impl Kubernetes {
    /// Nothing is read or reached yet.
    pub fn new(mut setup: Setup, events: Events) -> Self {
        let (root, cache, renewal) =
            (setup.root.clone(), setup.cache.clone(), std::mem::take(&mut setup.renewal));
        let sources = Arc::new(Sources::new(root, cache, renewal, events.clone()));
        let (policy, clusters) = (setup.policy, Arc::new(Clusters::new(setup, events)));
        Self { policy, clusters, sources }
    }

    /// Marks the start of a preview or an update, each of which names the clusters that it uses.
    pub fn begin_run(&self) {
        self.clusters.begin_run();
        self.sources.begin_run();
    }

    /// Whether an SDK may have left this component empty only because a value is not known yet.
    pub fn may_hide_children(&self, component: &Urn) -> bool {
        self.sources.may_hide_children(component)
    }

    /// The provider of `resource`, for one run. It connects on first use, unless it writes files.
    pub fn configure(
        &self,
        resource: &ProviderRef,
        settings: &Map,
    ) -> Result<Arc<dyn Provider>, Problem> {
        settings::check_strictness(settings, resource.default)?;
        let mut settings = settings.clone();
        let files = render::Request::take(&mut settings, &self.clusters.root)?;
        let (settings, clusters) = (self.clusters.settings(&settings)?, self.clusters.clone());
        let (resource, sources) = (resource.clone(), self.sources.clone());
        Ok(match files.filter(|_| clusters.rehearsal.is_none()) {
            Some(files) => Arc::new(Renderer::new(files, settings, sources)),
            None => {
                let objects =
                    Arc::new(KubeProvider::new(resource, settings, self.policy, clusters, sources));
                Arc::new(Families {
                    others: vec![
                        provider::release::family(objects.clone()),
                        provider::hooks::family(objects.clone()),
                    ],
                    objects,
                })
            }
        })
    }

    /// Takes out of a program's settings the KUBECONFIG that its SDK has copied into them.
    pub fn make_portable(&self, settings: &mut Map) {
        let rehearsal =
            self.clusters.rehearsal.as_ref().map(|it| it.kubeconfig.display().to_string());
        if let Some(ambient) = rehearsal.or_else(|| std::env::var("KUBECONFIG").ok()) {
            settings::drop_ambient(settings, &ambient);
        }
    }

    /// Why the kubeconfig or context that recorded settings name no longer works, if it doesn't.
    ///
    /// None is needed if the cluster of the `sites` of its objects has been deleted.
    pub async fn stale_credentials(&self, settings: &Map, sites: Vec<Site>) -> Option<Problem> {
        self.clusters.events.conceal_all(settings);
        let settings = self.clusters.settings(settings).ok()?;
        let is_named = |access: &Access| !access.is_ambient() && self.clusters.rehearsal.is_none();
        let access = settings.access.filter(is_named)?;
        let unreached = self.clusters.reach(&access, settings.limits).await.err()?;
        let is_stale = unreached.cause.is_of_credentials()
            && !matches!(self.clusters.deletion(&sites).await, Ok(Some(_)));
        is_stale.then_some(unreached.problem)
    }
}
