//! What a stack's history keeps of a run's steps.

use std::collections::BTreeMap;

use plumb_core::event::{Op, Outcome};
use plumb_state::Deed;

use super::{Model, text::at_most, words};

/// How many of a step's paths are kept, and how many lines of its reasons.
const KEPT: usize = 20;

/// The steps that have changed something, or may have. Those that are alike are one deed.
pub(crate) fn deeds(model: &Model) -> Vec<Deed> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for (_, row) in model.notable() {
        let changes = |op: Op| op.is_counted() && !matches!(op, Op::Same | Op::Await | Op::Pending);
        let Some(step) = row.step.as_ref().filter(|step| changes(step.op)) else { continue };
        let paths = cut(step.changes.iter().map(|change| change.path.to_string()));
        let reasons = cut(step.reasons.iter().flat_map(|it| it.lines()).map(str::to_owned));
        let done = row.outcome == Some(Outcome::Done);
        alike.entry((step.op, done, paths, reasons)).or_default().push(&row.urn);
    }
    let deed = |((op, done, paths, reasons), urns): (_, Vec<_>)| Deed {
        op: words::step(op).into(),
        done,
        paths,
        reasons,
        resources: urns.into_iter().collect(),
    };
    alike.into_iter().map(deed).collect()
}

fn cut(texts: impl Iterator<Item = String>) -> Vec<String> {
    at_most(KEPT, texts, |more| format!("and {more} more"))
}
