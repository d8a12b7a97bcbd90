//! The option `additionalSecretOutputs`, in what is recorded and in what is shown.

use std::sync::Arc;

use plumb_core::{
    Map, Segment, Value,
    diff::{Change, Drift},
};
use plumb_state::Terms;

/// Makes secret the outputs that `terms` name.
pub(crate) fn hide_outputs(outputs: &mut Arc<Map>, terms: &Terms) {
    for name in &terms.secret_outputs {
        if let Some(output) =
            outputs.get(name).filter(|it| !matches!(it, Value::Secret(_))).cloned()
        {
            Arc::make_mut(outputs).insert(name.clone(), output.into_secret());
        }
    }
}

/// As [`hide_outputs`], for what a plan shows.
pub(crate) fn hide_changes(mut changes: Vec<Change>, terms: &Terms) -> Vec<Change> {
    changes.iter_mut().for_each(|change| hide_change(change, terms));
    changes
}

/// As [`hide_outputs`], for what a report of drift shows.
pub(crate) fn hide_drift(mut drift: Vec<Drift>, terms: &Terms) -> Vec<Drift> {
    drift.iter_mut().for_each(|drift| hide_change(&mut drift.change, terms));
    drift
}

fn hide_change(Change { path, old, new }: &mut Change, terms: &Terms) {
    if matches!(path.0.first(), Some(Segment::Key(key)) if terms.secret_outputs.contains(key)) {
        (*old, *new) = (old.take().map(Value::into_secret), new.take().map(Value::into_secret));
    }
}
