use plumb_core::{Problem, StackName};

use crate::{
    context::Context,
    project::{Keying, SecretsProvider, StackFile},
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
    /// `awskms://<key>` uses AWS KMS, `passphrase` insists on one, and `default` changes nothing
    #[arg(long, value_name = "KIND")]
    secrets_provider: Option<String>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let provider = self.secrets_provider.as_deref().unwrap_or("default").parse()?;
        match provider {
            SecretsProvider::Passphrase => stacks::require_passphrase()?,
            SecretsProvider::Kms(_) if cx.globals.sandbox => {
                return Err(Problem::new("a rehearsal's state cannot be under a KMS key")
                    .hint("leave out `--sandbox` or `--secrets-provider`"));
            }
            SecretsProvider::Kms(_) | SecretsProvider::Default => {}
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
        create_with(cx, &stacks, &name, provider).await?;
        if self.no_select { Ok(()) } else { stacks.select(&name) }
    }
}

pub(crate) async fn create(cx: &Context, stacks: &Stacks, name: &StackName) -> Result<(), Problem> {
    create_with(cx, stacks, name, SecretsProvider::Default).await
}

async fn create_with(
    cx: &Context,
    stacks: &Stacks,
    name: &StackName,
    provider: SecretsProvider,
) -> Result<(), Problem> {
    let state = stacks.state(name);
    // Said first, so that neither a held lock nor a missing passphrase hides it.
    if state.read().await?.is_some() {
        return Err(Problem::new(format!("stack '{name}' already exists"))
            .hint(format!("to use it, run `plumb stack select {name}`")));
    }
    let mut file = stacks.project.stack_file_to_write(name)?;
    ask_for(provider, &mut file)?;
    stacks
        .create(cx, &state.lock().await?, &mut file, &mut Keys::new(cx, &stacks.home))
        .await
        .map(drop)
}

/// Makes a file that is already there give up a key of another kind, unless it has secrets.
fn ask_for(provider: SecretsProvider, file: &mut StackFile) -> Result<(), Problem> {
    let keying = match provider {
        SecretsProvider::Passphrase if file.salt().is_none() => Keying::Unstated,
        SecretsProvider::Kms(url) if file.kms() != Some(&url) => Keying::Wanted(url),
        _ => return Ok(()),
    };
    if !file.ciphertexts().is_empty() {
        let path = file.path().display();
        return Err(Problem::new(format!("{path} has secrets under another provider's key")).hint(
            "leave out `--secrets-provider`, then run `plumb stack change-secrets-provider`",
        ));
    }
    file.set_keying(&keying)
}
