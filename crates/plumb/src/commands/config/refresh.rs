use std::path::{Path, PathBuf};

use plumb_core::Problem;
use plumb_state::Setting as Recorded;

use crate::{
    context::Context,
    project::{Address, Written, settings},
    stacks::Keys,
};

/// Set the stack's file back to the values of the last update
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Keep no copy of the present file
    #[arg(short, long)]
    force: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let (stacks, stack) = super::open(cx).await?;
        let (project, encryption) = (&stacks.project, stacks.read(&stack).await?.header.encryption);
        // A run without the program has no configuration to record.
        let history = stacks.state(&stack).history(0, usize::MAX).await?.into_iter();
        let last = history.map(|(_, update)| update).find(|update| update.kind == "update");
        let last = last.ok_or_else(|| {
            Problem::new(format!("stack '{stack}' has no previous deployment"))
                .hint("`plumb config set` sets a value")
        })?;

        let _turn = cx.signals.unless_stopped(async { Ok(project.take_turn().await) }).await?;
        let (mut file, mut keys) =
            (project.stack_file_to_write(&stack)?, Keys::new(cx, &stacks.home));
        let decrypt = keys.decrypter(&file, !file.ciphertexts().is_empty()).await?;
        let is_new = |key: &&_| !last.config.contains_key(&format!("{key}"));
        for key in file.keys().filter(is_new).cloned().collect::<Vec<_>>() {
            file.remove(&key.into())?;
        }
        for (key, recorded) in &last.config {
            let address = Address::parse(key, false, &project.name)?;
            let (text, secret) = match recorded {
                Recorded::Plain(text) => (text.clone(), false),
                Recorded::Sealed(sealed) => {
                    (keys.for_state(&encryption).await?.decrypt(sealed)?.into_exposed(), true)
                }
            };
            let now = settings::one(project, &file, &address, &decrypt).ok().flatten();
            if now.is_some_and(|now| now.text == text && now.secrets.is_empty() != secret) {
                continue;
            }
            let written = if secret {
                let (_, cipher) = keys.for_writing(&mut file, Some(&encryption)).await?;
                Written::secure(&cipher.encrypt(&text)?)
            } else {
                Written::recorded(&text)
            };
            file.set(&address, written)?;
        }
        if !self.force && file.is_edited() && file.path().exists() {
            cx.ui.note(format!("Kept the old file as {}.", back_up(file.path())?.display()));
        }
        file.save()?;
        cx.ui.note(format!("Refreshed the configuration of stack '{stack}'."));
        Ok(())
    }
}

fn back_up(path: &Path) -> Result<PathBuf, Problem> {
    let mut copy = path.with_added_extension("bak");
    while copy.exists() {
        copy.add_extension("bak");
    }
    fs_err::copy(path, &copy).map_err(|error| Problem::caused("cannot copy the file", &error))?;
    Ok(copy)
}
