//! What a step changes: its paths or, in full, its values. Secrets are always masked.

use std::time::Duration;

use plumb_core::{
    Map, PropertyPath, Secret, Segment, Value,
    diff::Change,
    event::{Op, Step},
};
use similar::{ChangeTag, TextDiff};

use super::{
    Detail,
    text::{Line, Tone, at_most},
};

/// The paths listed for one step. `--diff` lists them all.
const PATHS: usize = 8;
/// The same for the lines of its reasons.
const REASONS: usize = 40;
/// The unchanged lines shown around a changed one.
const CONTEXT: usize = 2;

/// The reasons for a step, and the paths that it changes.
pub(super) fn summary(step: &Step) -> Vec<Line> {
    let mut lines = at_most(REASONS, reasons(&step.reasons), the_rest);
    lines.extend(paths(&step.changes));
    lines
}

/// The changes with their values or, with less `detail`, their first few paths.
pub(super) fn listed<'a>(
    changes: impl IntoIterator<Item = &'a Change>,
    detail: Detail,
) -> Vec<Line> {
    match detail {
        Detail::Values => changes.into_iter().flat_map(change).collect(),
        Detail::Paths | Detail::Reasons => paths(changes),
    }
}

/// The first few paths that change.
fn paths<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Line> {
    at_most(PATHS, changes.into_iter().map(heading), the_rest)
}

fn the_rest(more: usize) -> Line {
    Line::new(Tone::Faint, format!("and {more} more; `--diff` shows them"))
}

/// The reasons for a step, and its old and new values.
pub(super) fn full(step: &Step) -> Vec<Line> {
    let mut lines = reasons(&step.reasons);
    if let (Op::Create | Op::Import, Some(inputs), []) =
        (step.op, &step.new_inputs, &step.changes[..])
    {
        lines.extend(
            properties(inputs, Tone::Added).into_iter().map(|it| signed(ChangeTag::Insert, it)),
        );
    } else {
        lines.extend(step.changes.iter().flat_map(change));
    }
    lines
}

pub(super) fn reasons(reasons: &[String]) -> Vec<Line> {
    let lines = reasons.iter().flat_map(|reason| reason.lines());
    lines.map(|line| Line::new(Tone::Replaced, line)).collect()
}

fn heading(change: &Change) -> Line {
    let (tone, sign) = match (&change.old, &change.new) {
        (None, _) => (Tone::Added, "+ "),
        (_, None) => (Tone::Removed, "- "),
        _ => (Tone::Changed, "~ "),
    };
    Line::new(tone, sign).push(Tone::Plain, change.path.to_string())
}

/// A path with its old and new values.
fn change(change: &Change) -> Vec<Line> {
    let heading = heading(change).push(Tone::Plain, ":");
    let body = match (&change.old, &change.new) {
        (None, None) => Vec::new(),
        (None, Some(new)) => return entry(heading, new, Tone::Added, 4),
        (Some(old), None) => return entry(heading, old, Tone::Removed, 4),
        (Some(old), Some(new)) => {
            match (inline(old, Tone::Removed), inline(new, Tone::Added), old, new) {
                (Some(old), Some(new), ..) => {
                    return vec![
                        heading
                            .push(Tone::Plain, " ")
                            .append(old)
                            .push(Tone::Faint, " => ")
                            .append(new),
                    ];
                }
                (.., Value::String(old), Value::String(new)) => by_line(old, new),
                _ => [(ChangeTag::Delete, old), (ChangeTag::Insert, new)]
                    .into_iter()
                    .flat_map(|(tag, side)| {
                        block(side, tone(tag)).into_iter().map(move |it| signed(tag, it))
                    })
                    .collect(),
            }
        }
    };
    std::iter::once(heading).chain(body.into_iter().map(|line| line.indent(2))).collect()
}

fn by_line(old: &str, new: &str) -> Vec<Line> {
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, new);
    let mut lines = Vec::new();
    for (index, hunk) in diff.grouped_ops(CONTEXT).iter().enumerate() {
        if index > 0 {
            lines.push(Line::new(Tone::Faint, "  ..."));
        }
        for change in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
            let (tag, text) = (change.tag(), change.value());
            let mut line = Line::new(tone(tag), text.strip_suffix('\n').unwrap_or(text));
            if change.missing_newline() && old.ends_with('\n') != new.ends_with('\n') {
                line = line.push(Tone::Faint, "  (no line end)");
            }
            lines.push(signed(tag, line));
        }
    }
    lines
}

fn tone(tag: ChangeTag) -> Tone {
    match tag {
        ChangeTag::Equal => Tone::Faint,
        ChangeTag::Delete => Tone::Removed,
        ChangeTag::Insert => Tone::Added,
    }
}

fn signed(tag: ChangeTag, line: Line) -> Line {
    Line::new(tone(tag), format!("{tag} ")).append(line)
}

/// Named values, laid out as YAML is.
pub(super) fn properties(map: &Map, tone: Tone) -> Vec<Line> {
    let property = |(key, value): (&String, &Value)| {
        let simple = !key.is_empty() && !key.contains([' ', ':', '"']);
        let key = if simple {
            key.clone()
        } else {
            PropertyPath(vec![Segment::Key(key.clone())]).to_string()
        };
        entry(Line::new(tone, format!("{key}:")), value, tone, 2)
    };
    // Providers note there which inputs they have filled in.
    map.iter().filter(|(key, _)| *key != "__defaults").flat_map(property).collect()
}

fn entry(label: Line, value: &Value, tone: Tone, indent: usize) -> Vec<Line> {
    if let Some(text) = inline(value, tone) {
        return vec![label.push(tone, " ").append(text)];
    }
    let label = label.push(Tone::Faint, if matches!(value, Value::String(_)) { " |" } else { "" });
    std::iter::once(label)
        .chain(block(value, tone).into_iter().map(|it| it.indent(indent)))
        .collect()
}

/// A value that takes one line.
fn inline(value: &Value, tone: Tone) -> Option<Line> {
    match value {
        Value::Secret(_) => Some(Line::new(Tone::Faint, Secret::MASK)),
        Value::Unknown => Some(Line::new(Tone::Busy, "[unknown]")),
        Value::String(text) if text.trim_end_matches('\n').contains('\n') => None,
        Value::Array(items) if !items.is_empty() => None,
        Value::Object(map) if !map.is_empty() => None,
        _ => Some(Line::new(tone, value.to_masked_json().to_string())),
    }
}

fn block(value: &Value, tone: Tone) -> Vec<Line> {
    match (inline(value, tone), value) {
        (Some(line), _) => vec![line],
        (None, Value::String(text)) => {
            text.split_terminator('\n').map(|it| Line::new(tone, it)).collect()
        }
        (None, Value::Object(map)) => properties(map, tone),
        (None, Value::Array(items)) => {
            let bulleted =
                |(at, line)| Line::new(tone, if at == 0 { "- " } else { "  " }).append(line);
            items
                .iter()
                .flat_map(|item| block(item, tone).into_iter().enumerate().map(bulleted))
                .collect()
        }
        (None, _) => Vec::new(),
    }
}
