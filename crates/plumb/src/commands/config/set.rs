use std::io::{self, IsTerminal as _};

use plumb_core::{Problem, Secret, event::Severity};

use crate::{
    context::Context,
    project::{Key, Written},
    prompt,
    stacks::{Keys, Stacks},
};

/// Set one value in the stack's file, keeping its comments and order
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// `name` for the project's own keys, or `namespace:name`
    key: String,
    /// The value [default: read from standard input, which keeps a secret out of the shell's history]
    #[arg(allow_negative_numbers = true)]
    value: Option<String>,
    /// Encrypt the value
    #[arg(long)]
    secret: bool,
    /// Store the value in clear, although its key suggests a secret
    #[arg(long, conflicts_with = "secret")]
    plaintext: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx)?;
        let (key, stack) = (Key::parse(&self.key, &stacks.project.name)?, stacks.current(None)?);
        let was_secret = stacks.config_file(&stack)?.is_secret(&key);
        let declared = stacks.project.declares_secret(&key);
        if declared && self.plaintext {
            return Err(Problem::new(format!("the project declares `{key}` secret"))
                .hint("leave out `--plaintext`"));
        }
        let secret = self.secret || declared;
        let value = self.value(cx, secret).await?;

        let _turn =
            cx.signals.unless_stopped(async { Ok(stacks.project.take_turn().await) }).await?;
        let mut file = stacks.config_file(&stack)?;
        let mut keys = Keys::new(cx, &stacks.home);
        let state = stacks.state(&stack);
        if !stacks.in_sandbox() && !state.exists() && stacks.is_usable(&stack)? {
            stacks.create(cx, &state.lock()?, &mut file, &mut keys).await.map(drop)?;
        }
        if secret {
            let encryption = state.read()?.map(|stored| stored.header.encryption);
            let (_, cipher) = keys.for_writing(&mut file, encryption.as_ref()).await?;
            file.set(&key, Written::Secure(&cipher.encrypt(value.expose())?))?;
        } else {
            file.set(&key, Written::Plain(value.expose()))?;
        }
        file.save()?;

        if !secret && !self.plaintext && (was_secret || suggests_secret(&self.key)) {
            let warning = format!(
                "`{key}` was stored in clear; if it is a secret, set it again with `--secret`"
            );
            cx.ui.events().say(Severity::Warning, warning);
        }
        Ok(())
    }

    async fn value(&self, cx: &Context, secret: bool) -> Result<Secret<String>, Problem> {
        let question = format!("Value of {}:", self.key);
        let value = match (&self.value, cx.prompt()) {
            (Some(value), _) => Secret::new(value.clone()),
            (None, Some(prompt)) if secret => prompt.hidden(&question).await?,
            (None, Some(prompt)) => Secret::new(prompt.text(&question).await?),
            (None, None) if io::stdin().is_terminal() => {
                return Err(Problem::new(format!("no value is given for `{}`", self.key))
                    .hint("put it after the key, or pipe it in"));
            }
            (None, None) => Secret::new(prompt::piped(&cx.signals).await?),
        };
        Ok(value)
    }
}

fn suggests_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    ["password", "passwd", "secret", "token"].iter().any(|word| key.ends_with(word))
}
