mod editor;
mod get;
mod ls;
mod pairs;
mod refresh;
mod rm;
mod set;
mod set_all;

use plumb_core::{Problem, StackName, event::Severity};
use serde::{Deserialize, Serialize};

pub(super) use self::pairs::Assignments;
use super::stack::Anything;
use crate::{context::Context, project::settings::Setting, stacks::Stacks};

/// Read and write a stack's configuration; with no command, list it
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    ls: ls::Listing,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List the values that the program gets
    #[command(alias = "list")]
    Ls(ls::Listing),
    Get(get::Args),
    Set(set::Args),
    SetAll(set_all::Args),
    #[command(aliases = ["remove", "delete"])]
    Rm(rm::One),
    #[command(aliases = ["remove-all", "delete-all"])]
    RmAll(rm::Many),
    Refresh(refresh::Args),
    #[command(hide = true, alias = "copy")]
    Cp(Anything),
    #[command(hide = true)]
    Env(Anything),
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        match self.command.unwrap_or(Command::Ls(self.ls)) {
            Command::Ls(args) => args.run(cx).await,
            Command::Get(args) => args.run(cx).await,
            Command::Set(args) => args.run(cx).await,
            Command::SetAll(args) => args.run(cx).await,
            Command::Rm(args) => args.run(cx).await,
            Command::RmAll(args) => args.run(cx).await,
            Command::Cp(_) => Err(Problem::unsupported("`config cp`")
                .hint("`config --json --show-secrets` prints what `config set-all --json` takes")),
            Command::Env(_) => Err(Problem::unsupported("`config env` (Pulumi ESC)")),
            Command::Refresh(args) => args.run(cx).await,
        }
    }
}

/// The project's stacks, and the one whose configuration is meant.
async fn open(cx: &Context) -> Result<(Stacks, StackName), Problem> {
    let stacks = Stacks::open(cx).await?;
    let stack = stacks.current(None).await?;
    stacks.require_known(&stack).await?;
    Ok((stacks, stack))
}

fn warn(cx: &Context, setting: &Setting) {
    setting.warnings.iter().for_each(|it| cx.ui.events().say(Severity::Warning, it.clone()));
}

/// One value in Pulumi's JSON.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct Described {
    /// Absent for a secret that is not shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object_value: Option<serde_json::Value>,
    secret: bool,
}

impl From<Setting> for Described {
    fn from(Setting { text, structure, secrets, .. }: Setting) -> Self {
        Self { value: Some(text), object_value: structure, secret: !secrets.is_empty() }
    }
}
