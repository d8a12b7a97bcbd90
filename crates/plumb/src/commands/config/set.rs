use std::io::{self, IsTerminal as _};

use plumb_core::{Problem, Secret, event::Severity};

use super::editor::{self, New};
use crate::{
    context::Context,
    project::{Address, Type, Written},
    prompt,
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
    /// Read the key as a path into a list or map, such as `db.hosts[0]`
    ///
    /// Lists and maps are made as needed. Inside them `true`, `false` and whole numbers are stored
    /// as such, unless --type says otherwise.
    #[arg(long)]
    path: bool,
    /// Store the value as this type
    #[arg(long = "type", value_name = "TYPE", conflicts_with = "secret")]
    kind: Option<Type>,
    /// Keep the final line end of standard input
    #[arg(long)]
    raw: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        if self.value.is_none() && self.key.contains('=') && !self.path {
            // What follows the sign may be a secret.
            return Err(Problem::new("the key has a `=`, and no value follows it")
                .hint("write `plumb config set <key> <value>`"));
        }
        let (stacks, stack) = super::open(cx).await?;
        let project = &stacks.project;
        let address = Address::parse(&self.key, self.path, &project.name)?;
        let was_secret = project.stack_file_to_write(&stack)?.is_secret(&address);
        let undecided = !self.plaintext && self.kind.is_none();
        let declared =
            [&address, &address.key.clone().into()].map(|it| project.declares_secret(it));
        let secret = self.secret || (undecided && declared.contains(&true));

        let value = self.value(cx, secret).await?;
        let new = match self.kind {
            _ if secret => New::Secret(value),
            Some(kind) => New::Clear(Written::typed(value.expose(), kind)?),
            None => New::untyped(&address, value.expose()),
        };
        editor::set(cx, &stacks, &stack, vec![(address.clone(), new)]).await?;

        if !secret && !self.plaintext && (was_secret || suggests_secret(&self.key)) {
            let warning = format!(
                "`{address}` was stored in clear; if it is a secret, set it again with `--secret`"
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
            (None, None) => {
                let text = prompt::piped(&cx.signals).await?;
                let line = text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
                Secret::new(line.filter(|_| !self.raw).unwrap_or(&text).to_owned())
            }
        };
        Ok(value)
    }
}

fn suggests_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    ["password", "passwd", "secret", "token"].iter().any(|word| key.ends_with(word))
}
