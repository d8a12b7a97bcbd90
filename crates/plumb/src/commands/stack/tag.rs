use std::collections::BTreeMap;

use plumb_core::{Problem, StackName};

use crate::{
    context::Context,
    display::{Stream, text},
    stacks::Stacks,
};

const MAX_NAME: usize = 40;
const MAX_VALUE: usize = 256;

/// Label a stack with names and values, which are stored in clear
#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Print a tag's value
    Get {
        /// The tag
        name: String,
    },
    /// Set a tag
    Set {
        /// The tag
        name: String,
        /// Its value
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Remove a tag, if it is there
    #[command(aliases = ["remove", "delete"])]
    Rm {
        /// The tag
        name: String,
    },
    /// List the tags
    #[command(alias = "list")]
    Ls {
        /// Print JSON
        #[arg(short, long)]
        json: bool,
    },
}

impl Command {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx).await?;
        let stack = stacks.current(None).await?;
        let tags = stacks.read(&stack).await?.header.tags;
        match self {
            Self::Get { name } => cx.ui.value(tags.get(&name).ok_or_else(|| {
                Problem::new(format!("stack tag '{name}' not found for stack '{stack}'"))
                    .hint(format!("`plumb stack tag ls {}` lists the tags", stacks.flags(&stack)))
            })?),
            Self::Set { name, value } => {
                check(&name, &value)?;
                change(cx, &stacks, &stack, |tags| drop(tags.insert(name, value))).await?;
            }
            Self::Rm { name } => {
                change(cx, &stacks, &stack, |tags| drop(tags.remove(&name))).await?
            }
            Self::Ls { json: true } => cx.ui.json(&serde_json::json!(tags)),
            Self::Ls { json: false } => {
                let rows = tags.into_iter().map(Into::into).collect();
                cx.ui.lines(Stream::Out, &text::table(["NAME", "VALUE"], rows));
            }
        }
        Ok(())
    }
}

async fn change(
    cx: &Context,
    stacks: &Stacks,
    stack: &StackName,
    change: impl FnOnce(&mut BTreeMap<String, String>),
) -> Result<(), Problem> {
    let (lease, _) = stacks.lock(cx, stack).await?;
    lease.edit_header(|header| change(&mut header.tags)).await
}

/// Pulumi's limits, so that a stack's tags can go back there.
fn check(name: &str, value: &str) -> Result<(), Problem> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.:".contains(c);
    if !(1..=MAX_NAME).contains(&name.len()) || !name.chars().all(allowed) {
        return Err(Problem::new(format!("`{}` is not a valid tag name", name.escape_debug()))
            .hint(format!("use 1 to {MAX_NAME} letters, digits, `-`, `_`, `.` and `:`")));
    }
    if value.len() > MAX_VALUE {
        return Err(Problem::new(format!(
            "the value of `{name}` is longer than {MAX_VALUE} bytes"
        )));
    }
    Ok(())
}
