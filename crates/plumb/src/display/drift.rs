//! What others have changed, and a run leaves as it is.

use std::{collections::BTreeMap, sync::Arc};

use plumb_core::{
    Urn, Value,
    diff::Drift,
    event::{Op, Step},
};
use serde_json::{Value as Json, json};

use super::{
    Detail, Model, diff, json,
    text::{Line, Tone, counted},
    words,
};

/// The resources that a plan lists. `--diff` and `plumb drift` list them all.
const LISTED: usize = 10;

/// The resources of one run that have drifted.
#[derive(Default)]
pub(crate) struct DriftReport {
    steps: BTreeMap<Urn, Arc<Step>>,
    /// How many resources were looked at, if drift is all that the run was after.
    surveyed: Option<usize>,
}

impl DriftReport {
    pub(crate) fn of(model: &Model) -> Self {
        // A plan makes a vanished object again, so there it is a change.
        let has_drifted =
            |step: &Arc<Step>| !step.drift.is_empty() || (model.surveys && step.op == Op::Delete);
        let steps = model.rows.iter().filter_map(|row| row.step.clone().filter(has_drifted));
        Self {
            steps: steps.map(|step| (step.subject.urn.clone(), step)).collect(),
            surveyed: model.surveys.then(|| model.counts().finished()),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Without the resources of which `earlier` has said the same.
    pub(crate) fn since(mut self, earlier: &Self) -> Self {
        self.steps.retain(|urn, now| earlier.steps.get(urn).is_none_or(|it| it.drift != now.drift));
        self
    }

    /// Without the resources whose changes say it all, as a refresh's may.
    pub(crate) fn beyond_changes(mut self) -> Self {
        self.steps.retain(|_, step| {
            !step.changes.iter().cloned().map(Drift::from).eq(step.drift.iter().cloned())
        });
        self
    }

    /// `curable` is whether the report may end by saying how to set the drift back.
    pub(crate) fn lines(&self, detail: Detail, curable: bool) -> Vec<Line> {
        let resources = |count| counted(count, "resource");
        let drifted = match (self.steps.len(), self.surveyed) {
            (0, None) => return Vec::new(),
            (0, Some(all)) => return vec![Line::plain(format!("No drift in {}.", resources(all)))],
            (count, None) => resources(count),
            (count, Some(all)) => format!("{count} of {}", resources(all)),
        };
        let heading = format!(" {drifted} changed outside this stack");
        let mut lines = vec![Line::new(Tone::Warning, "Drift:").push(Tone::Plain, heading)];
        let lists_all = detail == Detail::Values || self.surveyed.is_some();
        let listed = if lists_all { self.steps.len() } else { LISTED };
        for (urn, step) in self.steps.iter().take(listed) {
            lines.push(words::resource(urn).indent(4));
            lines.extend(account(step, detail).into_iter().map(|line| line.indent(6)));
        }
        if let Some(more @ 1..) = self.steps.len().checked_sub(listed) {
            let rest = format!("and {more} more; `plumb drift` lists them");
            lines.push(Line::new(Tone::Faint, rest).indent(4));
        }
        lines.extend(curable.then(|| Line::plain("`plumb up --refresh` sets it back.")));
        lines
    }

    pub(super) fn json(&self) -> Json {
        let resource = |(urn, step): (&Urn, &Arc<Step>)| {
            json!({
                "urn": urn,
                "id": step.old_state.as_ref().and_then(|state| state.id.as_deref()),
                "vanished": step.drift.is_empty(),
                "fields": step.drift.iter().map(field).collect::<Json>(),
            })
        };
        self.steps.iter().map(resource).collect()
    }
}

/// One resource's fields under whoever changed them, and each piece of advice once.
fn account(step: &Step, detail: Detail) -> Vec<Line> {
    if step.drift.is_empty() {
        return vec![Line::new(
            Tone::Removed,
            "it no longer exists, or another object has taken its name",
        )];
    }
    let mut edits = BTreeMap::<_, Vec<_>>::new();
    let mut advice = Vec::new();
    for drift in &step.drift {
        edits.entry((&drift.at, &drift.by)).or_default().push(&drift.change);
        advice.extend(drift.advice.as_ref().filter(|it| !advice.contains(it)));
    }
    let mut lines = Vec::new();
    for ((at, by), changes) in edits {
        let by = by.iter().map(|by| format!("by `{by}`"));
        let origin: Vec<_> = by.chain(at.iter().map(|at| format!("at {at}"))).collect();
        if !origin.is_empty() {
            lines.push(Line::new(Tone::Faint, origin.join(" ") + ":"));
        }
        let fields = diff::listed(changes, detail);
        let margin = if origin.is_empty() { 0 } else { 2 };
        lines.extend(fields.into_iter().map(|line| line.indent(margin)));
    }
    let hint = |advice: &String| words::labelled(Line::new(Tone::Busy, "hint:").pad(6), advice);
    lines.into_iter().chain(advice.into_iter().flat_map(hint)).collect()
}

fn field(Drift { change, by, at, advice }: &Drift) -> Json {
    json!({
        "path": change.path.to_string(),
        "kind": json::kind(change),
        "declared": change.old.as_ref().map(Value::to_masked_json),
        "live": change.new.as_ref().map(Value::to_masked_json),
        "by": by,
        "at": at,
        "advice": advice,
    })
}
