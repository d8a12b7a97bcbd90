use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use plumb_core::{Problem, event::Severity};
use plumb_state::{Snapshot, Stored, pulumi::Document};

use crate::{
    context::Context,
    display::text::counted,
    prompt,
    stacks::{Keys, Stacks},
};

/// Replace the stack's state with an export of plumb's or Pulumi's; no object is touched
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Read this file, and not standard input
    #[arg(long)]
    file: Option<PathBuf>,
    /// Also replace a state that is damaged, and accept resources of another stack
    #[arg(short, long)]
    force: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx).await?;
        let name = stacks.current(None).await?;
        if !stacks.is_usable(&name).await? {
            return Err(stacks.not_found(&name).await);
        }
        let document = match &self.file {
            Some(path) => read(cx, path)?,
            None => Document::parse(prompt::piped(&cx.signals).await?.as_bytes(), "the input")?,
        };
        if !self.force {
            stacks
                .require_own(&document, &name)
                .map_err(|why| why.hint("to import it all the same, add `--force`"))?;
        }
        let (mut keys, heritage) = (Keys::new(cx, &stacks.home), document.heritage());
        let arrival = keys.open(document).await?;
        let lease = stacks.take(cx, &name, self.force).await?;
        warn_of_forgotten(cx, lease.stored().await?.as_ref(), &arrival.snapshot);
        let mut header = stacks
            .header(&lease, &mut stacks.project.stack_file_to_write(&name)?, &mut keys)
            .await?;
        heritage.restore(&mut header);
        stacks.install(&name, &lease, header, &arrival.snapshot, &mut keys).await?;

        arrival.repairs.iter().for_each(|it| cx.ui.note(format!("Repaired: {it}")));
        let records = counted(arrival.snapshot.records.len(), "record");
        cx.ui.note(format!("Imported {records} into '{name}'{}.", stacks.suffix()));
        Ok(())
    }
}

pub(crate) fn read(cx: &Context, path: &Path) -> Result<Document, Problem> {
    let bytes = fs_err::read(cx.path(path))
        .map_err(|error| Problem::caused("cannot read the export", &error))?;
    Document::parse(&bytes, &path.display().to_string())
}

/// Warns of the objects that the `present` state records, and the `new` one does not.
fn warn_of_forgotten(cx: &Context, present: Option<&Stored>, new: &Snapshot) {
    let present = present.and_then(|it| it.open_masked().ok()).unwrap_or_default();
    let kept: HashSet<_> = new.records.values().map(|it| &it.urn).collect();
    let objects = present.records.values().filter(|it| it.life().is_some());
    let forgotten: Vec<_> =
        objects.filter(|it| !kept.contains(&it.urn)).map(|it| it.urn.as_str()).collect();
    if !forgotten.is_empty() {
        let (count, list) = (counted(forgotten.len(), "object"), forgotten.join("\n"));
        let notice =
            format!("the new state lacks {count} that the stack had; none is deleted:\n{list}");
        cx.ui.events().say(Severity::Warning, notice);
    }
}
