use plumb_core::Problem;

use crate::{context::Context, project::Address};

/// Remove one value from the stack's file, if it is there
#[derive(Debug, clap::Args)]
pub(crate) struct One {
    /// `name` for the project's own keys, or `namespace:name`
    key: String,
    /// Read the key as a path into a list or map, such as `db.hosts[0]`
    #[arg(long)]
    path: bool,
}

/// Remove several values in the order given: all of them, or none
#[derive(Debug, clap::Args)]
pub(crate) struct Many {
    /// `name` for the project's own keys, or `namespace:name`
    #[arg(required = true)]
    keys: Vec<String>,
    /// Read the keys as paths into lists and maps
    #[arg(long)]
    path: bool,
}

impl One {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        Many { keys: vec![self.key], path: self.path }.run(cx).await
    }
}

impl Many {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let (stacks, stack) = super::open(cx).await?;
        let project = &stacks.project;
        let _turn = cx.signals.unless_stopped(async { Ok(project.take_turn().await) }).await?;
        let mut file = project.stack_file(&stack)?;
        for key in &self.keys {
            file.remove(&Address::parse(key, self.path, &project.name)?)?;
        }
        file.save()
    }
}
