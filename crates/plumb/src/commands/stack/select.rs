use plumb_core::Problem;

use crate::{context::Context, stacks::Stacks};

/// Choose the stack that later commands in this project use
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The stack
    name: Option<String>,
    /// Create it if it does not exist
    #[arg(short, long)]
    create: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx).await?;
        let name = stacks.named(self.name.as_deref())?.ok_or_else(|| {
            Problem::new("no stack is named")
                .hint("run `plumb stack select <name>`; `plumb stack ls` lists the stacks")
        })?;
        match stacks.state(&name).exists().await? {
            true => {}
            false if self.create => super::init::create(cx, &stacks, &name).await?,
            false => return Err(stacks.not_found(&name).await),
        }
        stacks.select(&name)
    }
}
