//! The flags that let go of what otherwise stays as it first was.

use plumb_core::{Problem, Urn};
use plumb_state::Snapshot;

#[derive(Debug, Default, clap::Args)]
pub(crate) struct Renewal {
    /// Move each chart and git source that has no fixed version to its newest
    #[arg(long)]
    upgrade: bool,
    /// Draw anew what a chart has generated, for the whole chart or one object. Repeatable
    #[arg(long, value_name = "URN")]
    rotate: Vec<Urn>,
    /// Leave a chart's Secret as it is where chance can't be told from change. Repeatable
    #[arg(long, value_name = "URN")]
    keep: Vec<Urn>,
}

impl Renewal {
    /// Refuses a URN that could have no effect on a stack with these records.
    pub(super) fn checked(&self, stack: &Snapshot) -> Result<plumb_kube::Renewal, Problem> {
        let Self { upgrade, rotate, keep } = self;
        let flags = rotate
            .iter()
            .map(|urn| ("--rotate", urn))
            .chain(keep.iter().map(|urn| ("--keep", urn)));
        for (flag, urn) in flags {
            let record =
                stack.records.values().find(|record| record.urn == *urn).ok_or_else(|| {
                    Problem::new(format!("`{flag}` names `{urn}`, which is not in the stack")).hint(
                        "`plumb stack --show-urns` lists URNs; quote them, as a shell expands `$`",
                    )
                })?;
            let parent = record.parent.and_then(|id| stack.records.get(&id));
            plumb_kube::check_chart_urn(flag, urn, parent.map(|it| &it.urn))?;
        }
        if let Some(both) = rotate.iter().find(|urn| keep.contains(urn)) {
            return Err(Problem::new(format!(
                "`--rotate` and `--keep` both name `{}`",
                both.name()
            )));
        }
        Ok(plumb_kube::Renewal { upgrade: *upgrade, rotate: rotate.clone(), keep: keep.clone() })
    }
}
