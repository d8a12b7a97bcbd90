//! What is printed when a run has ended.

use std::collections::{BTreeSet, HashMap};

use plumb_core::{Map, Problem, Urn, event::Severity};

use super::{
    diff, log,
    model::{Model, Row},
    text::{self, Line, Tone, counted},
    tree::{self, Frame},
    words,
};

/// How much is said of each change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Only the reasons that no plan has given.
    Reasons,
    Paths,
    Values,
}

/// What changed, or would: a tree on a terminal of some `width`, and a flat list in a pipe.
pub(super) fn changes(model: &Model, detail: Detail, width: Option<usize>) -> Vec<Line> {
    let details = |row: &Row| match (detail, &row.step) {
        (Detail::Paths, Some(step)) => diff::summary(step),
        (Detail::Values, Some(step)) => diff::full(step),
        _ => diff::reasons(&row.reasons),
    };
    let chosen: BTreeSet<_> = model.notable().flat_map(|(at, _)| model.lineage(at)).collect();
    if let Some(width) = width.filter(|_| !chosen.is_empty()) {
        return tree::render(model, &chosen, Frame { width, live: false, spare: 0 }, details);
    }
    let entry = |row: &Row| {
        let details = details(row).into_iter().map(|line| line.indent(5));
        std::iter::once(log::entry(row, model.preview)).chain(details)
    };
    tree::order(model, &chosen).into_iter().filter(|row| row.is_notable()).flat_map(entry).collect()
}

/// Every error, one paragraph each. Resources that failed alike share theirs.
pub(super) fn errors(model: &Model) -> Vec<Vec<Line>> {
    let mut groups: Vec<(&Problem, Vec<&Urn>)> = Vec::new();
    let mut places = HashMap::new();
    for (problem, urn) in model.rows.iter().filter_map(|row| Some((row.problem()?, &row.urn))) {
        let at = *places.entry(problem.to_string()).or_insert_with(|| {
            groups.push((problem, Vec::new()));
            groups.len() - 1
        });
        groups[at].1.push(urn);
    }
    let logged = model.diagnostics.iter().filter(|it| it.severity == Severity::Error);
    let failed = groups.iter().map(|(problem, about)| words::problem(problem, about));
    failed.chain(logged.map(log::diagnostic)).collect()
}

pub(super) fn diagnostics(model: &Model, severity: Severity) -> Vec<Line> {
    model
        .diagnostics
        .iter()
        .filter(|it| it.severity == severity)
        .flat_map(log::diagnostic)
        .collect()
}

/// All errors, with the one that the command ends with.
pub(super) fn failures(model: &Model, failure: Option<&Problem>) -> Vec<Line> {
    let last = failure.map(|problem| words::problem(problem, &[]));
    errors(model).into_iter().chain(last).collect::<Vec<_>>().join(&Line::default())
}

pub(super) fn outputs(outputs: &Map) -> Vec<Line> {
    let values = diff::properties(outputs, Tone::Plain).into_iter().map(|line| line.indent(4));
    let heading = (!outputs.is_empty()).then(|| Line::new(Tone::Strong, "Outputs:"));
    heading.into_iter().chain(values).collect()
}

pub(super) fn counts(label: &str, model: &Model) -> Line {
    let counts = words::counts(&model.counts(), model.preview);
    let counts = if counts.width() == 0 { Line::plain("none") } else { counts };
    Line::new(Tone::Strong, label).push(Tone::Plain, " ").append(counts)
}

pub(super) fn totals(model: &Model) -> Vec<Line> {
    let time = Line::plain(text::duration(model.elapsed));
    vec![counts("Resources:", model), Line::new(Tone::Strong, "Duration:").pad(11).append(time)]
}

/// The state that a failed or interrupted run has left things in, one sentence to a line.
pub(crate) fn aftermath(model: &Model) -> String {
    if model.preview {
        return "Nothing was changed.".into();
    }
    let counts = model.counts();
    let were = |count, noun| {
        format!("{} {}", counted(count, noun), if count == 1 { "was" } else { "were" })
    };
    let deleted = model.notable().any(|(_, row)| row.deletes);
    let mut sentences = vec![match counts.changes() {
        0 => "No change was completed.".to_owned(),
        changes if model.unrecorded => format!("{} made.", were(changes, "change")),
        changes => format!("{} made and recorded.", were(changes, "change")),
    }];
    if counts.unfinished > 0 {
        let unfinished = were(counts.unfinished, "write");
        sentences.push(format!("{unfinished} recorded, but not waited for to the end."));
    }
    if counts.skipped > 0 {
        sentences.push(format!("{} skipped.", were(counts.skipped, "resource")));
    }
    if !deleted {
        sentences.push("Nothing was deleted.".into());
    }
    sentences.join("\n")
}
