//! How steps, resources, counts and problems are put into words.

use plumb_core::{
    Problem, Urn,
    event::{Op, Outcome},
};

use super::{
    model::{Counts, Row},
    text::{self, Line, Tone},
};

struct Verb {
    sign: &'static str,
    tone: Tone,
    planned: &'static str,
    doing: &'static str,
    done: &'static str,
}

fn verb(op: Op) -> Verb {
    let (sign, tone, planned, doing, done) = match op {
        Op::Create => ("+", Tone::Added, "create", "creating", "created"),
        Op::Update => ("~", Tone::Changed, "update", "updating", "updated"),
        Op::Replace => ("+-", Tone::Replaced, "replace", "replacing", "replaced"),
        Op::Delete => ("-", Tone::Removed, "delete", "deleting", "deleted"),
        Op::DeleteReplaced => ("-", Tone::Removed, "delete old", "deleting old", "deleted old"),
        Op::Import => ("=", Tone::Added, "import", "importing", "imported"),
        Op::Adopt => ("=", Tone::Changed, "adopt", "adopting", "adopted"),
        Op::HandBack => ("<", Tone::Changed, "hand back", "handing back", "handed back"),
        Op::Read => (">", Tone::Faint, "read", "reading", "read"),
        Op::Discard => ("<", Tone::Faint, "discard", "discarding", "discarded"),
        Op::Await => ("~", Tone::Changed, "await again", "awaiting", "awaited"),
        Op::Pending => ("?", Tone::Warning, "not known yet", "waiting", "not known yet"),
        Op::Same => ("", Tone::Faint, "", "waiting", ""),
    };
    Verb { sign, tone, planned, doing, done }
}

/// A step, in a word or two.
pub(super) fn step(op: Op) -> &'static str {
    if op == Op::Same { "keep" } else { verb(op).planned }
}

/// The mark at the start of a row, two columns wide.
pub(super) fn sign(row: &Row) -> Line {
    let Verb { sign, tone, .. } = verb(row.op().unwrap_or(Op::Same));
    match row.outcome {
        Some(Outcome::Failed(_)) => Line::new(Tone::Error, "!"),
        Some(Outcome::Skipped) => Line::default(),
        _ => Line::new(tone, sign),
    }
    .pad(2)
}

/// Where a row stands, in a word or two.
pub(super) fn status(row: &Row, preview: bool) -> Line {
    let verb = verb(row.op().unwrap_or(Op::Same));
    match &row.outcome {
        Some(Outcome::Failed(_)) => Line::new(Tone::Error, "failed"),
        Some(Outcome::Skipped) => Line::new(Tone::Faint, "skipped"),
        Some(Outcome::Unfinished) => Line::new(Tone::Warning, "unfinished"),
        Some(Outcome::Done) if row.op() == Some(Op::Same) && row.is_notable() => {
            Line::new(verb.tone, "unchanged")
        }
        Some(Outcome::Done) if preview => Line::new(verb.tone, verb.planned),
        Some(Outcome::Done) => Line::new(verb.tone, verb.done),
        None if !row.is_notable() => Line::default(),
        None if preview => Line::new(Tone::Busy, "planning"),
        None => Line::new(Tone::Busy, verb.doing),
    }
}

/// A resource's type and name.
pub(super) fn resource(urn: &Urn) -> Line {
    Line::plain(format!("{} ", urn.type_token())).push(Tone::Strong, urn.name())
}

/// The last part of a resource's type, such as `Deployment`.
pub(super) fn kind(urn: &Urn) -> &str {
    let own = Urn::own_type(urn.qualified_type());
    match own.starts_with("pulumi:providers:") {
        true => "Provider",
        false => own.rsplit(':').next().unwrap_or(own),
    }
}

/// Such as `2 created, 1 failed, 5 unchanged`.
pub(super) fn counts(counts: &Counts, preview: bool) -> Line {
    let changes = counts.done.iter().filter(|(op, _)| **op != Op::Same).map(|(op, count)| {
        let Verb { tone, planned, done, .. } = verb(*op);
        let is_to_come = preview && *op != Op::Pending;
        (*count, tone, if is_to_come { format!("to {planned}") } else { done.to_owned() })
    });
    let others = [
        (counts.active, Tone::Busy, "in progress"),
        (counts.failed, Tone::Error, "failed"),
        (counts.unfinished, Tone::Warning, "unfinished"),
        (counts.skipped, Tone::Warning, "skipped"),
        (counts.done.get(&Op::Same).copied().unwrap_or(0), Tone::Plain, "unchanged"),
    ];
    let parts = changes.chain(others.map(|(count, tone, word)| (count, tone, word.to_owned())));
    parts.filter(|(count, ..)| *count > 0).fold(Line::default(), |line, (count, tone, word)| {
        let comma = if line.width() > 0 { ", " } else { "" };
        line.push(Tone::Plain, comma).push(tone, format!("{count} {word}"))
    })
}

/// `message` after `label`, with its further lines indented.
pub(super) fn labelled(label: Line, message: &str) -> Vec<Line> {
    let mut lines = text::foreign(message).into_iter();
    let first = label.append(lines.next().unwrap_or_default());
    std::iter::once(first).chain(lines.map(|line| line.indent(2))).collect()
}

/// `error:`, the details, and the hints. `about` are the resources that it struck.
pub(super) fn problem(problem: &Problem, about: &[&Urn]) -> Vec<Line> {
    const NAMED: usize = 3;
    let mut lines = labelled(Line::new(Tone::Error, "error:").pad(7), &problem.message);
    let details = problem.details.iter().flat_map(|detail| text::foreign(detail));
    lines.extend(details.map(|line| line.indent(2)));
    let name = |urn: &&Urn| Line::new(Tone::Faint, "  resource: ").append(resource(urn));
    let rest = |more: usize| Line::new(Tone::Faint, format!("  and {more} more"));
    lines.extend(text::at_most(NAMED, about.iter().map(name), rest));
    for hint in &problem.hints {
        lines.extend(labelled(Line::new(Tone::Busy, "hint:").pad(6), hint));
    }
    lines
}
