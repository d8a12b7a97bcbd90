//! Lines that are printed once, as things happen.

use plumb_core::event::{Diagnostic, Outcome, Severity};

use super::{
    diff,
    model::Row,
    text::{self, Line, Tone},
    words,
};

pub(super) fn diagnostic(Diagnostic { severity, urn, message }: &Diagnostic) -> Vec<Line> {
    let label = match severity {
        Severity::Info => Line::default(),
        Severity::Warning => Line::new(Tone::Warning, "warning:").pad(9),
        Severity::Error => Line::new(Tone::Error, "error:").pad(7),
    };
    let about = urn.iter().filter(|urn| !urn.is_root());
    let label =
        about.fold(label, |it, urn| it.append(words::resource(urn)).push(Tone::Plain, ": "));
    words::labelled(label, message)
}

/// What stands for the live tree in a pipe, after news of `row`.
pub(super) fn step(row: &Row, preview: bool) -> Vec<Line> {
    let Some(line) = progress(row, preview) else { return Vec::new() };
    let reasons = row.outcome.iter().flat_map(|_| diff::reasons(&row.reasons));
    std::iter::once(line).chain(reasons.map(|line| line.indent(5))).collect()
}

fn progress(row: &Row, preview: bool) -> Option<Line> {
    if !row.is_notable() {
        return None;
    }
    match (&row.outcome, &row.waiting) {
        (None, None) => None,
        (None, Some(reason)) => Some(
            columns(Line::default().pad(2), Line::new(Tone::Busy, "waiting"), row)
                .push(Tone::Plain, format!(": {reason}")),
        ),
        // The plan that follows lists it.
        (Some(_), _) if preview => None,
        (Some(Outcome::Failed(problem)), _) => {
            let message = text::foreign(&problem.message).into_iter().next().unwrap_or_default();
            Some(entry(row, preview).push(Tone::Plain, ": ").append(message))
        }
        (Some(_), _) => {
            let time = text::duration(row.ended.saturating_sub(row.began));
            Some(entry(row, preview).push(Tone::Faint, format!(" ({time})")))
        }
    }
}

/// A row outside any tree: its sign, status, type and name.
pub(super) fn entry(row: &Row, preview: bool) -> Line {
    columns(words::sign(row), words::status(row, preview), row)
}

fn columns(sign: Line, status: Line, row: &Row) -> Line {
    let gap = || Line::plain(" ");
    sign.append(gap()).append(status.pad(10)).append(gap()).append(words::resource(&row.urn))
}
