//! The Kubernetes provider.
//!
//! `object` holds the pure rules about objects, `ownership` those about whose they are, and
//! `readiness` those about when one is ready. `diagnosis` words why it is not.
//! `cluster` is all that talks to an API server.
//! `provider` joins them, with one file per verb. `render` is the other provider, which writes files.

mod cluster;
mod diagnosis;
mod object;
mod ownership;
mod provider;
mod readiness;
mod render;
mod settings;
mod site;
mod yaml;

use std::{path::PathBuf, sync::Arc};

use plumb_core::{Events, Map, Problem, Provider, provider::ProviderRef};

pub use crate::site::Site;
use crate::{
    cluster::{Access, Cause, Clusters},
    provider::KubeProvider,
    render::Renderer,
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
}

/// Makes the Kubernetes providers of one stack. They share their connections.
pub struct Kubernetes {
    policy: Policy,
    clusters: Arc<Clusters>,
}

impl Kubernetes {
    /// Providers that mark what they manage with `owner`, the stack's lasting name.
    ///
    /// Relative paths in their settings start at `root`. With `only_cluster`, the path of a
    /// kubeconfig, every provider goes there whatever its settings say.
    pub fn new(
        owner: &str,
        root: PathBuf,
        only_cluster: Option<PathBuf>,
        policy: Policy,
        events: Events,
    ) -> Self {
        Self { policy, clusters: Arc::new(Clusters::new(owner, root, only_cluster, events)) }
    }

    /// Marks the start of a preview or an update, each of which names the clusters that it uses.
    pub fn begin_run(&self) {
        self.clusters.begin_run();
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
        Ok(match files.filter(|_| clusters.only.is_none()) {
            Some(files) => Arc::new(Renderer::new(files, settings, clusters.events.clone())),
            None => Arc::new(KubeProvider::new(resource.clone(), settings, self.policy, clusters)),
        })
    }

    /// Takes out of a program's settings the KUBECONFIG that its SDK has copied into them.
    pub fn make_portable(&self, settings: &mut Map) {
        let rehearsal = self.clusters.only.as_ref().map(|path| path.display().to_string());
        if let Some(ambient) = rehearsal.or_else(|| std::env::var("KUBECONFIG").ok()) {
            settings::drop_ambient(settings, &ambient);
        }
    }

    /// Why the kubeconfig or context that recorded settings name no longer works, if it doesn't.
    pub async fn stale_credentials(&self, settings: &Map) -> Option<Problem> {
        settings.values().for_each(|setting| self.clusters.events.conceal(setting));
        let settings = self.clusters.settings(settings).ok()?;
        let is_named = |access: &Access| !access.is_ambient() && self.clusters.only.is_none();
        let access = settings.access.filter(is_named)?;
        let unreached = self.clusters.reach(&access, settings.limits).await.err()?;
        (unreached.cause == Cause::Credentials).then_some(unreached.problem)
    }
}
