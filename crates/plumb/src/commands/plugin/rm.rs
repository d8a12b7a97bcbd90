use plumb_core::Problem;
use plumb_host::plugin::{Entry, Name, Store, is_in_range};

use super::Kind;
use crate::context::Context;

/// Remove installed provider plugins
///
/// One that is still needed is downloaded again on its next use.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[arg(value_name = "KIND", required_unless_present = "all")]
    _kind: Option<Kind>,
    /// Only this plugin
    name: Option<String>,
    /// Only this version, or a range such as `<4.0.0`
    version: Option<String>,
    /// Every provider plugin, unless the arguments say which
    #[arg(short, long)]
    all: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let name: Option<Name> = self.name.as_deref().map(str::parse).transpose()?;
        let mut doomed = Vec::new();
        for entry in Store::locate()?.list()? {
            let in_range = self.version.as_ref().map(|it| is_in_range(&entry.version, it));
            if in_range.unwrap_or(Ok(true))? && name.as_ref().is_none_or(|it| *it == entry.name) {
                doomed.push(entry);
            }
        }
        if doomed.is_empty() {
            cx.ui.note("No installed plugin matches.");
            return Ok(());
        }
        let label = |it: &Entry| format!("{} {}", it.name, it.version);
        let listed = doomed.iter().map(label).collect::<Vec<_>>().join(", ");
        if !self.yes {
            let prompt = cx.prompt().ok_or_else(|| {
                Problem::new("removing plugins needs confirmation, and there is no terminal")
                    .hint("add `--yes`")
            })?;
            if !prompt.agrees(&format!("Remove {listed}?")).await? {
                return Err(Problem::new("confirmation declined; no plugin was removed"));
            }
        }
        for entry in &doomed {
            entry.remove(cx.ui.events()).await?;
        }
        cx.ui.note(format!("Removed {listed}."));
        Ok(())
    }
}
