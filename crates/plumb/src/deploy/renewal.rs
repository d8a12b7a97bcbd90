//! The flags that let go of what otherwise stays as it first was.

use plumb_core::{Problem, Urn};
use plumb_engine::UrnPattern;
use plumb_state::Snapshot;

#[derive(Debug, Default, clap::Args)]
pub(crate) struct Renewal {
    /// Move each chart, git source, node image and add-on that has no fixed version to its newest
    #[arg(long)]
    pub(super) upgrade: bool,
    /// Draw anew what a chart has generated, for the whole chart or one object. Repeatable
    #[arg(long, value_name = "URN")]
    rotate: Vec<UrnPattern>,
    /// Leave a chart's Secret as it is where chance can't be told from change. Repeatable
    #[arg(long, value_name = "URN")]
    keep: Vec<UrnPattern>,
}

impl Renewal {
    /// The flags as they would be typed.
    pub(super) fn spelt(&self) -> impl Iterator<Item = String> {
        let rotate = self.rotate.iter().map(|urn| format!("--rotate {urn}"));
        let keep = self.keep.iter().map(|urn| format!("--keep {urn}"));
        rotate.chain(keep).chain(self.upgrade.then(|| "--upgrade".into()))
    }

    /// The flags, with their patterns matched against a stack's records.
    pub(super) fn resolve(&self, stack: &Snapshot) -> Result<plumb_kube::Renewal, Problem> {
        let (rotate, keep) =
            (named("--rotate", &self.rotate, stack)?, named("--keep", &self.keep, stack)?);
        if let Some(both) = rotate.iter().find(|urn| keep.contains(urn)) {
            return Err(Problem::new(format!(
                "`--rotate` and `--keep` both name `{}`",
                both.name()
            )));
        }
        Ok(plumb_kube::Renewal { upgrade: self.upgrade, rotate, keep })
    }
}

/// The charts, releases and charts' objects that `patterns` match. Each must match one.
fn named(flag: &str, patterns: &[UrnPattern], stack: &Snapshot) -> Result<Vec<Urn>, Problem> {
    let of_charts = stack.records.values().filter(|record| {
        let parent = record.parent.and_then(|id| stack.records.get(&id));
        [Some(*record), parent].into_iter().flatten().any(|it| plumb_kube::is_chart(&it.urn))
    });
    let mut urns: Vec<_> = of_charts.map(|record| record.urn.clone()).collect();
    urns.retain(|urn| patterns.iter().any(|pattern| pattern.matches(urn)));
    match patterns.iter().find(|pattern| !urns.iter().any(|urn| pattern.matches(urn))) {
        Some(idle) => Err(Problem::new(format!(
            "`{flag}` names no Chart, Release or object of a Chart in the stack"
        ))
        .detail(idle.to_string())
        .hint("`plumb stack --show-urns` lists URNs; quote them, as a shell expands `$`")),
        None => Ok(urns),
    }
}
