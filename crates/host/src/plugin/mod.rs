//! Pulumi's resource plugins as providers: finding, installing, starting and speaking to them.

mod component;
mod connection;
mod failure;
mod locate;
pub(crate) mod logs;
mod name;
mod origin;
mod plan;
mod process;
mod provider;
mod source;
mod store;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use plumb_core::{
    Events, Map, Problem, Provider,
    provider::{ProviderRef, ProviderSource},
};

use self::{connection::Connection, provider::Plugin};
pub use self::{
    name::{Name, is_in_range, parse_version},
    store::{Entry, Store, Supply, latest},
};
use crate::{Launch, Program};

/// What a project says of its plugins.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// The folder of `Pulumi.yaml`.
    pub root: PathBuf,
    /// The folders that `plugins.providers` names.
    pub folders: BTreeMap<Name, PathBuf>,
    /// The program. It is made ready, and its faults matter, only for a dynamic provider.
    pub program: Result<Program, Problem>,
    /// Where dependencies are installed, for a plugin that is source code.
    pub cache: PathBuf,
}

impl Workspace {
    /// Where a provider's relative paths start: the program's folder.
    pub fn folder(&self) -> &Path {
        self.program.as_ref().map_or(&self.root, Program::folder)
    }
}

/// Serves any package through its plugin, for one run.
pub struct Plugins(Arc<Setting>);

/// What all the plugins of a run share.
struct Setting {
    workspace: Workspace,
    launch: Launch,
    events: Events,
}

impl Plugins {
    /// Nothing is looked for or started until a provider is first used.
    pub fn new(workspace: Workspace, launch: Launch, events: Events) -> Self {
        Self(Arc::new(Setting { workspace, launch, events }))
    }
}

impl ProviderSource for Plugins {
    fn configure(
        &self,
        resource: &ProviderRef,
        settings: &Map,
    ) -> Result<Arc<dyn Provider>, Problem> {
        Ok(Arc::new(Plugin(Connection::new(self.0.clone(), resource.clone(), settings)?)))
    }
}
