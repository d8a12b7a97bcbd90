use std::path::PathBuf;

use plumb_core::Problem;

use crate::{
    context::Context,
    display::{Outline, diagram},
    project,
    stacks::Stacks,
};

/// Draw the stack's resources and their dependencies, for Graphviz or Mermaid
///
/// An arrow leads from a resource to what needs it, and a dashed one from a parent to its child.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The file to write [default: standard output]
    file: Option<PathBuf>,
    /// The language [default: mermaid for a FILE that ends in .mmd, else dot]
    #[arg(long)]
    format: Option<Format>,
    /// Leave out the arrows from parents to children
    #[arg(long)]
    ignore_parent_edges: bool,
    /// Leave out the arrows of dependencies
    #[arg(long)]
    ignore_dependency_edges: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Dot,
    Mermaid,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx).await?;
        let records = stacks.read(&stacks.current(None).await?).await?.open_masked()?;
        let mut outline = Outline::of(&[&records]);
        if self.ignore_parent_edges {
            outline.drop_parents();
        }
        if self.ignore_dependency_edges {
            outline.drop_needs();
        }
        let is_mmd = self.file.as_ref().and_then(|it| it.extension()).is_some_and(|it| it == "mmd");
        let text = match (self.format, is_mmd) {
            (Some(Format::Mermaid), _) | (None, true) => diagram::mermaid(&outline),
            (Some(Format::Dot), _) | (None, false) => diagram::dot(&outline),
        };
        match &self.file {
            Some(file) => project::save(&cx.path(file), &(text + "\n"))?,
            None => cx.ui.value(&text),
        }
        Ok(())
    }
}
