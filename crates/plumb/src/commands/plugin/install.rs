use std::path::PathBuf;

use plumb_core::Problem;
use plumb_host::plugin::{Name, Store, Supply, latest, parse_version};

use super::Kind;
use crate::context::Context;

/// Install a provider plugin
///
/// `up` and `preview` do this by themselves for the version that the program asks for.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[arg(value_name = "KIND")]
    _kind: Kind,
    /// The plugin, such as `random`
    name: String,
    /// Its version [default: the latest release]
    version: Option<String>,
    /// Take it from this .tar.gz or executable, and download nothing
    #[arg(short, long, requires = "version", conflicts_with = "server")]
    file: Option<PathBuf>,
    /// Download it from here: `https://<host>/<folder>` or `github://<host>/<owner>[/<repository>]`
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// Install this very version even if a newer one is installed
    #[arg(long)]
    exact: bool,
    /// Install it even if it is installed
    #[arg(long)]
    reinstall: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let (name, events): (Name, _) = (self.name.parse()?, cx.ui.events());
        let version = self.version.as_deref().map(parse_version).transpose()?;
        if name.as_str() == plumb_kube::PACKAGE {
            cx.ui.note(format!("The {name} provider is built in, and serves every version."));
            return Ok(());
        }
        let (store, server) = (Store::locate()?, self.server.as_deref());
        let version = match version {
            Some(version) => version,
            None => latest(&name, server, events).await?,
        };
        let present = match store.newest(&name, |it| *it == version)? {
            None if !self.exact => store.newest(&name, |it| *it > version)?,
            same => same,
        };
        if let Some(present) = present.filter(|_| !self.reinstall) {
            let more = match present.version == version {
                true => String::new(),
                false => format!(" To install {version} as well, add `--exact`."),
            };
            cx.ui
                .note(format!("The {name} plugin {} is already installed.{more}", present.version));
            return Ok(());
        }
        let entry = store.entry(name, version);
        let supply = self.file.as_deref().map_or(Supply::Server(server), Supply::File);
        entry.install(supply, self.reinstall, events).await?;
        cx.ui.note(format!("Installed the {} plugin {}.", entry.name, entry.version));
        Ok(())
    }
}
