//! The Kubernetes provider.
//!
//! `object` holds the pure rules about objects, `readiness` those about when one is ready, and
//! `cluster` all that talks to an API server. `provider` joins them, with one file per verb.
//! `render` is the other provider, which writes files.

mod cluster;
mod object;
mod provider;
mod readiness;
mod render;
mod settings;
mod yaml;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use plumb_core::{Events, Map, Problem, Provider};

use crate::{
    cluster::{Access, Clusters},
    provider::KubeProvider,
    render::Renderer,
    settings::Settings,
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
    only_cluster: Option<PathBuf>,
    policy: Policy,
    clusters: Arc<Clusters>,
}

impl Kubernetes {
    /// Providers that mark what they manage with `owner`, the stack's lasting name.
    ///
    /// With `only_cluster`, the path of a kubeconfig, every provider goes there whatever its
    /// settings say. Each cluster is announced through `events` when it is first reached.
    pub fn new(owner: &str, only_cluster: Option<PathBuf>, policy: Policy, events: Events) -> Self {
        Self { only_cluster, policy, clusters: Arc::new(Clusters::new(owner, events)) }
    }

    /// A provider with these settings. It connects on first use, unless it writes files.
    ///
    /// A relative directory for those starts in `folder`.
    pub fn configure(&self, settings: &Map, folder: &Path) -> Result<Arc<dyn Provider>, Problem> {
        let mut settings = settings.clone();
        let files = render::Request::take(&mut settings, folder)?;
        let mut settings = Settings::read(&settings, |name| std::env::var(name).ok())?;
        if let Some(path) = &self.only_cluster {
            settings.access = Some(Access::file(path));
            settings.rehearsal = true;
        } else if let Some(files) = files {
            return Ok(Arc::new(Renderer::new(files, settings, self.clusters.events.clone())));
        }
        Ok(Arc::new(KubeProvider::new(settings, self.policy, self.clusters.clone())))
    }
}
