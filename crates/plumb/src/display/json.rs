//! A run as one JSON document, in the shape of `pulumi preview --json`.

use std::collections::BTreeSet;

use plumb_core::{
    Map, Problem, Segment, Urn, Value,
    diff::Change,
    event::{Op, Outcome, Role, Severity, Step},
};
use serde_json::{Value as Json, json};

use super::{
    DriftReport,
    model::{Model, Row},
    text,
};

/// What was done. A command that ended at its plan did nothing, and has only diagnostics to tell.
pub(crate) fn result(model: &Model, outputs: &Map, failure: Option<&Problem>) -> Json {
    let mut document = plan(model, failure);
    document["outputs"] = masked(outputs);
    if model.preview {
        for (key, nothing) in
            [("steps", json!([])), ("changeSummary", json!({})), ("outputs", json!({}))]
        {
            document[key] = nothing;
        }
    }
    document
}

/// The steps of a run. `failure` is the error that the command ends with.
pub(crate) fn plan(model: &Model, failure: Option<&Problem>) -> Json {
    let has_reasons = |row: &Row| row.step.as_ref().is_some_and(|step| !step.reasons.is_empty());
    let listed = |row: &&Row| {
        row.is_notable() || row.urn.is_root() || (row.op() == Some(Op::Same) && has_reasons(row))
    };
    let steps = model.rows.iter().filter(listed).filter_map(|row| step(row, model.preview));
    json!({
        "steps": steps.collect::<Json>(),
        "drift": DriftReport::of(model).json(),
        "diagnostics": diagnostics(model, failure),
        "duration": u64::try_from(model.elapsed.as_nanos()).unwrap_or(u64::MAX),
        "changeSummary": change_summary(model),
    })
}

/// What `plumb drift` found.
pub(crate) fn survey(model: &Model, failure: Option<&Problem>) -> Json {
    json!({
        "drift": DriftReport::of(model).json(),
        "checked": model.counts().finished(),
        "diagnostics": diagnostics(model, failure),
    })
}

fn diagnostics(model: &Model, failure: Option<&Problem>) -> Json {
    let logged =
        model.diagnostics.iter().map(|it| diagnostic(it.severity, it.urn.as_ref(), &it.message));
    let failed = model.rows.iter().filter_map(|row| Some((Some(&row.urn), row.problem()?)));
    let failed = failed.chain(failure.map(|problem| (None, problem)));
    let failed =
        failed.map(|(urn, problem)| diagnostic(Severity::Error, urn, &problem.to_string()));
    logged.chain(failed).collect()
}

pub(super) fn change_summary(model: &Model) -> Json {
    json!(Op::tally(&model.counts().done))
}

/// Indented, and with no character that a terminal would act on.
pub(super) fn render(json: &Json) -> String {
    let mut rendered = String::new();
    for c in format!("{json:#}\n").chars() {
        if c != '\n' && text::is_unsafe(c) {
            rendered += &format!("\\u{:04x}", c as u32);
        } else {
            rendered.push(c);
        }
    }
    rendered
}

pub(super) fn masked(map: &Map) -> Json {
    map.iter().map(|(key, value)| (key.clone(), Value::to_masked_json(value))).collect()
}

fn step(row: &Row, preview: bool) -> Option<Json> {
    let step = row.step.as_deref()?;
    let mut json = json!({"op": step.op.name(), "urn": row.urn, "detailedDiff": null});
    for (key, inputs) in [("oldState", &step.old_inputs), ("newState", &step.new_inputs)] {
        if let Some(inputs) = inputs {
            json[key] = state(step, inputs);
        }
    }
    if !step.changes.is_empty() {
        json["diffReasons"] = changed_keys(step);
        if step.op == Op::Replace {
            json["replaceReasons"] = changed_keys(step);
        }
        json["detailedDiff"] = detailed_diff(step, "kind");
    }
    name_action(step, &mut json);
    if !step.reasons.is_empty() {
        json["reasons"] = json!(step.reasons);
    }
    if !preview {
        json["status"] = json!(match row.outcome {
            Some(Outcome::Done) => "done",
            Some(Outcome::Failed(_)) => "failed",
            Some(Outcome::Skipped) => "skipped",
            Some(Outcome::Unfinished) | None => "unfinished",
        });
    }
    Some(json)
}

/// Tells the steps that Pulumi has no `op` for from those whose name they borrow.
pub(super) fn name_action(step: &Step, json: &mut Json) {
    match step.op {
        Op::Adopt => json["action"] = json!("adopt"),
        Op::HandBack => json["action"] = json!("hand-back"),
        Op::Await => json["action"] = json!("await"),
        Op::Pending => json["action"] = json!("not-known-yet"),
        _ => {}
    }
}

/// Pulumi's word for a change.
pub(super) fn kind(change: &Change) -> &'static str {
    match (&change.old, &change.new) {
        (None, _) => "add",
        (_, None) => "delete",
        _ => "update",
    }
}

/// The top-level properties that change.
pub(super) fn changed_keys(step: &Step) -> Json {
    let tops = step.changes.iter().filter_map(|change| match change.path.0.first()? {
        Segment::Key(key) => Some(key),
        Segment::Index(_) => None,
    });
    json!(tops.collect::<BTreeSet<_>>())
}

/// Each path that changes. Pulumi's plans and its events have different names for the `kind_key`.
pub(super) fn detailed_diff(step: &Step, kind_key: &str) -> Json {
    let suffix = if step.op == Op::Replace { "-replace" } else { "" };
    let changes = step.changes.iter().map(|change| {
        let kind = kind(change);
        (change.path.to_string(), json!({kind_key: format!("{kind}{suffix}"), "inputDiff": false}))
    });
    changes.collect()
}

pub(super) fn state(Step { subject, .. }: &Step, inputs: &Map) -> Json {
    let mut state = json!({
        "urn": subject.urn,
        "type": subject.urn.type_token().as_str(),
        "custom": subject.role != Role::Component,
        "inputs": masked(inputs),
    });
    if let Some(parent) = &subject.parent {
        state["parent"] = json!(parent);
    }
    state
}

pub(super) fn diagnostic(severity: Severity, urn: Option<&Urn>, message: &str) -> Json {
    let severity = match severity {
        Severity::Info => "info",
        Severity::Warning => "warning",
        Severity::Error => "error",
    };
    let message = format!("{}\n", console::strip_ansi_codes(message).trim_end());
    let mut json = json!({"severity": severity, "message": message});
    if let Some(urn) = urn {
        json["urn"] = json!(urn);
    }
    json
}
