use plumb_core::{Problem, event::Severity};
use plumb_state::Snapshot;

use crate::{
    context::Context,
    display::{
        Stream,
        text::{self, Line},
    },
    stacks::{
        Stacks,
        graph::{self, Graph},
    },
};

#[derive(Debug, clap::Args)]
pub(super) struct Resources {
    /// Print each resource's URN, which `state` and `--target` take
    #[arg(short = 'u', long)]
    show_urns: bool,
    /// Print only the stack's name
    #[arg(long, conflicts_with = "show_urns")]
    show_name: bool,
}

impl Resources {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx).await?;
        let stack = stacks.current(None).await?;
        let records = stacks.read(&stack).await?.open_masked()?;
        let urns = records.records.values().map(|record| &record.urn);
        if self.show_name {
            cx.ui.value(stack.as_str());
            return Ok(());
        }
        cx.ui.note(format!("Stack '{stack}'{}.", stacks.suffix()));
        if self.show_urns {
            urns.for_each(|urn| cx.ui.value(urn.as_str()));
        } else {
            let rows = urns.map(|urn| [urn.type_token().to_string(), urn.name().into()]).collect();
            cx.ui.lines(Stream::Out, &text::table(["TYPE", "NAME"], rows));
            show_neighbours(cx, &stacks.graph(&stack), &records).await;
        }
        Ok(())
    }
}

async fn show_neighbours(cx: &Context, graph: &Graph, records: &Snapshot) {
    let readers = graph.readers().await.unwrap_or_else(|why| {
        cx.ui.events().say(Severity::Warning, why.message);
        Vec::new()
    });
    let lists = [
        ("References", graph::listed(graph::references(records, &graph.own.project).keys())),
        ("Dependents", graph::listed(readers.iter().map(|it| &it.id))),
    ];
    let lists = lists.iter().filter(|(_, stacks)| !stacks.is_empty());
    let lines: Vec<_> = lists.map(|(title, it)| Line::plain(format!("{title}: {it}"))).collect();
    cx.ui.paragraph(Stream::Out, &lines);
}
