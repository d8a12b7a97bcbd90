use std::{io::Write as _, os::unix::fs::OpenOptionsExt as _, path::PathBuf};

use plumb_core::{Problem, event::Severity};
use plumb_state::Encryption;

use crate::{
    context::Context,
    stacks::{Keys, Stacks, pulumi},
};

/// Print the stack's state, in Pulumi's format
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Write it to this file
    #[arg(long)]
    file: Option<PathBuf>,
    /// Write secrets in clear
    #[arg(long)]
    show_secrets: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx).await?;
        let stored = stacks.read(&stacks.current(None).await?).await?;
        let cipher = Keys::new(cx, &stacks.home).for_state(&stored.header.encryption).await?;
        let sealing = Some(&cipher).filter(|_| !self.show_secrets);
        let (document, mut warnings) =
            pulumi::export(&stored.header, &stored.open(&cipher)?, sealing)?;
        if matches!(stored.header.encryption, Encryption::KeyFile { .. }) {
            warnings.push("Pulumi cannot open a stack under plumb's key file; to go back to it, first run `plumb stack change-secrets-provider passphrase`".into());
        }
        warnings.into_iter().for_each(|text| cx.ui.events().say(Severity::Warning, text));

        let json = serde_json::to_value(document)
            .map_err(|error| Problem::caused("cannot encode the state", &error))?;
        let Some(path) = self.file.map(|it| cx.path(&it)) else {
            cx.ui.json(&json);
            return Ok(());
        };
        let file = std::fs::File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&path);
        file.and_then(|mut it| it.write_all(format!("{json:#}\n").as_bytes()))
            .map_err(|error| Problem::caused(format!("cannot write {}", path.display()), &error))
    }
}
