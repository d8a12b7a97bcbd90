use plumb_core::Problem;

use crate::{context::Context, project::SecretsProvider, stacks::Stacks};

/// Encrypt the secrets of the stack's file, state and history with a new key
///
/// Naming the present provider changes the key as well. A new passphrase is asked for, or read from
/// standard input. If the command is cut short, run it again.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// `passphrase`, `awskms://<key>`, or `default` for what a new stack would get
    provider: String,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let provider: SecretsProvider = self.provider.parse()?;
        if cx.globals.sandbox {
            return Err(Problem::new("a rehearsal has no secrets provider of its own")
                .hint("change the real stack's, without `--sandbox`; its rehearsal follows"));
        }
        let stacks = Stacks::open(cx).await?;
        let name = stacks.current(None).await?;
        stacks.rekey(cx, &name, &provider).await?;
        cx.ui.note(format!("Encrypted the secrets of stack '{name}' with the new key."));
        Ok(())
    }
}
