use plumb_core::{Problem, StackName};

use crate::{
    context::Context,
    stacks::{self, Keys, Stacks},
};

/// Create an empty stack, and select it
///
/// Its secrets are encrypted with a passphrase if PULUMI_CONFIG_PASSPHRASE or
/// PULUMI_CONFIG_PASSPHRASE_FILE is set, and otherwise with the key file in plumb's home.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The new stack
    name: Option<String>,
    /// Leave the selection as it is
    #[arg(long)]
    no_select: bool,
    /// `passphrase` insists on a passphrase, and `default` changes nothing
    #[arg(long, value_name = "KIND")]
    secrets_provider: Option<String>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        match self.secrets_provider.as_deref() {
            None | Some("default") => {}
            Some("passphrase") => stacks::require_passphrase()?,
            Some(other) => {
                // The rest of an address may hold credentials.
                let kind = other.split(':').next().unwrap_or_default();
                return Err(Problem::unsupported(format!("the secrets provider `{kind}`")));
            }
        }
        let stacks = Stacks::open(cx).await?;
        let name = match (stacks.named(self.name.as_deref())?, cx.prompt()) {
            (Some(name), _) => name,
            (None, Some(prompt)) => prompt.text("Name of the new stack:").await?.trim().parse()?,
            (None, None) => {
                return Err(Problem::new("the new stack needs a name")
                    .hint("run `plumb stack init <name>`"));
            }
        };
        create(cx, &stacks, &name).await?;
        if self.no_select { Ok(()) } else { stacks.select(&name) }
    }
}

pub(super) async fn create(cx: &Context, stacks: &Stacks, name: &StackName) -> Result<(), Problem> {
    let state = stacks.state(name);
    // Said first, so that neither a held lock nor a missing passphrase hides it.
    if state.read().await?.is_some() {
        return Err(Problem::new(format!("stack '{name}' already exists"))
            .hint(format!("to use it, run `plumb stack select {name}`")));
    }
    let mut file = stacks.project.stack_file_to_write(name)?;
    stacks
        .create(cx, &state.lock().await?, &mut file, &mut Keys::new(cx, &stacks.home))
        .await
        .map(drop)
}
