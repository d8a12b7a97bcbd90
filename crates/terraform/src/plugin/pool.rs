//! The processes of one command: one for each configuration of each provider.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex},
};

use plumb_aws::Emulator;
use plumb_core::{Map, Problem, lock, provider::Failure};
use plumb_tools::{Scratch, Toolbox};
use tokio::{process::Command, sync::OnceCell};

use super::{Catalog, Session, process::Process, proto};
use crate::{Package, Setup, settings};

/// Where Go looks for certificate authorities, besides the system's bundle, unless it is told.
const AUTHORITIES: &str = "/etc/ssl/certs:/etc/pki/tls/certs";

type Once<T> = Arc<OnceCell<Result<T, Problem>>>;
type Slot = Arc<tokio::sync::Mutex<Option<Result<Arc<Process>, Problem>>>>;
/// A provider, and its configuration if that is known.
type Key = (Package, Option<Vec<u8>>);

pub(crate) struct Pool {
    pub setup: Setup,
    catalogs: Mutex<HashMap<Package, Once<Arc<Catalog>>>>,
    processes: Mutex<HashMap<Key, Slot>>,
    emulator: OnceCell<Result<Emulator, Problem>>,
    assets: OnceCell<Scratch>,
}

impl Pool {
    pub(crate) fn new(setup: Setup) -> Self {
        let (catalogs, processes, emulator, assets) = Default::default();
        Self { setup, catalogs, processes, emulator, assets }
    }

    /// A provider's schemas. Only the first use on a machine starts it for them.
    pub(crate) async fn catalog(&self, package: Package) -> Result<Arc<Catalog>, Problem> {
        let once = lock(&self.catalogs).entry(package).or_default().clone();
        let load = || async {
            let file = self.setup.cache.join("terraform-schemas").join(package.tool().name());
            if let Some(catalog) = Catalog::load(package, &file) {
                return Ok(Arc::new(catalog));
            }
            // The answer costs the process hundreds of megabytes, so it is not used again.
            let process = self.start(package, None).await?;
            let answer =
                process.call(|mut it| async move { it.get_schema(proto::Nothing {}).await });
            let schemas = answer.await.map_err(Failure::into_problem)?;
            if let Some(fault) = schemas.diagnostics.first().filter(|_| schemas.provider.is_empty())
            {
                let problem = Problem::new(format!("the {package} provider gave no schema"));
                return Err(problem.detail(&fault.summary));
            }
            let catalog = Catalog::new(package, schemas);
            // Without the file the next run only takes longer.
            let _ = catalog.save(&file);
            Ok(Arc::new(catalog))
        };
        once.get_or_init(load).await.clone()
    }

    /// The process that serves these settings. With none it can only validate.
    ///
    /// One that has crashed is started again, and one that could not be started is not.
    pub(crate) async fn process(
        &self,
        package: Package,
        settings: Option<&Map>,
    ) -> Result<Arc<Process>, Problem> {
        let schema = self.catalog(package).await?.settings()?;
        let emulator = if settings.is_some() { self.emulator(package).await? } else { None };
        let config = settings.map(|given| match emulator {
            Some(emulator) => settings::config(&schema, &emulator.settings(given)),
            None => settings::config(&schema, given),
        });
        let config = config.transpose()?;
        let key = (package, config.as_ref().map(|it| it.to_msgpack()));
        let slot = lock(&self.processes).entry(key).or_default().clone();
        let mut slot = slot.lock().await;
        if let Some(found) = slot.as_ref().filter(|it| !it.as_ref().is_ok_and(|it| it.has_ended()))
        {
            return found.clone();
        }
        let start = async {
            let process = Arc::new(self.start(package, emulator).await?);
            if let Some(config) = &config {
                let session = Session { process: process.clone(), schema, cx: None };
                let configured = session.configure(config).await;
                configured.map_err(|why| settings::advise(why.into_problem(), package, config))?;
            }
            Ok(process)
        };
        slot.insert(start.await).clone()
    }

    /// The folder for the files that stand for assets.
    pub(crate) async fn assets(&self) -> Result<&Path, Problem> {
        let scratch = self.assets.get_or_try_init(|| async { Scratch::new() }).await;
        scratch.map(Scratch::path).map_err(|it| Problem::caused("cannot store an asset", &it))
    }

    async fn emulator(&self, package: Package) -> Result<Option<&Emulator>, Problem> {
        let Some(stand_in) = self.setup.stand_in.as_ref().filter(|_| package == Package::Aws)
        else {
            return Ok(None);
        };
        self.emulator
            .get_or_init(|| stand_in.start())
            .await
            .as_ref()
            .map(Some)
            .map_err(Clone::clone)
    }

    pub(super) async fn start(
        &self,
        package: Package,
        emulator: Option<&Emulator>,
    ) -> Result<Process, Problem> {
        let Setup { cache, root, stand_in, events } = &self.setup;
        let program = Toolbox::new(cache.clone(), events.clone()).path(package.tool()).await?;
        let mut command = Command::new(program);
        command.current_dir(root);
        if let Some(emulator) = emulator {
            for (name, _) in std::env::vars_os() {
                if Emulator::is_in_the_way(&name.to_string_lossy()) {
                    command.env_remove(name);
                }
            }
            command.envs(emulator.environment());
        }
        if let Some(stand_in) = stand_in.as_ref().filter(|_| package == Package::Tls) {
            let mut folders = std::env::var_os("SSL_CERT_DIR").unwrap_or(AUTHORITIES.into());
            folders.extend([":".as_ref(), stand_in.authorities().as_os_str()]);
            command.env("SSL_CERT_DIR", folders);
        }
        Process::start(package, command).await
    }
}
