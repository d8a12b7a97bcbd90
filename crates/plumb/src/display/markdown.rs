//! A plan as a comment on a pull request. A user's text stands only in code blocks.

use plumb_core::{Problem, event::Severity};

use super::{
    Detail, DriftReport, Model, diff, log, report,
    text::{Line, Tone, counted},
};

/// What the blocks may take together. GitHub refuses a comment of more than 65,536 characters.
const ROOM: usize = 60_000;
/// What is kept for each block that is still to come.
const LEAST: usize = 4000;
const WIDEST: usize = 400;
/// More lines than this are folded.
const UNFOLDED: usize = 40;

/// `title` is made of plumb's words and of checked names. `failure` is what the command ends with.
pub(crate) fn plan(
    title: &str,
    model: &Model,
    detail: Detail,
    failure: Option<&Problem>,
) -> String {
    let losses = model.notable().filter(|(_, row)| row.deletes);
    let blocks = [
        ("Errors", report::failures(model, failure)),
        ("Deleted or replaced", losses.map(|(_, row)| log::entry(row, model.preview)).collect()),
        ("Warnings", report::diagnostics(model, Severity::Warning)),
        ("Changes", report::changes(model, detail, None)),
        ("Changed outputs", diff::listed(&model.outputs, detail)),
        ("Drift", DriftReport::of(model).lines(detail, true)),
        ("Notes", report::diagnostics(model, Severity::Info)),
    ];
    let blocks: Vec<_> = blocks.into_iter().filter(|(_, lines)| !lines.is_empty()).collect();

    let verdict = match (failure, model.counts().changes()) {
        (Some(_), _) => "failed".into(),
        (None, 0) if model.outputs.is_empty() => "no changes".into(),
        (None, 0) => "only outputs change".into(),
        (None, changes) => counted(changes, "change"),
    };
    let counts = report::counts("Resources:", model).render(false);
    let mut text = format!("### `plumb {title}`: {verdict}\n\n{counts}");
    for (done, (heading, lines)) in blocks.iter().enumerate() {
        let room = ROOM.saturating_sub(text.len() + (blocks.len() - done - 1) * LEAST);
        let open = if lines.len() <= UNFOLDED || *heading == "Errors" { " open" } else { "" };
        let block = block(lines, room);
        text +=
            &format!("\n\n<details{open}><summary>{heading}</summary>\n\n{block}\n\n</details>");
    }
    text
}

/// As many of the lines as fit in `room` bytes, and then how many did not.
fn block(lines: &[Line], room: usize) -> String {
    let (mut body, mut shown) = (String::new(), 0);
    for line in lines.iter().map(marked) {
        if body.len() + line.len() >= room {
            break;
        }
        body += &(line + "\n");
        shown += 1;
    }
    let longest_run = body.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    let rest = match lines.len() - shown {
        0 => String::new(),
        more => format!("\n\nAnd {} that a comment has no room for.", counted(more, "more line")),
    };
    format!("{fence}diff\n{body}{fence}{rest}")
}

/// A diff is coloured by its first column, which takes the place of the line's own sign.
fn marked(line: &Line) -> String {
    let text = line.clone().clip(WIDEST).render(false);
    let (tone, first) =
        line.spans().find(|(_, it)| !it.trim().is_empty()).unwrap_or((Tone::Plain, ""));
    let (mark, sign) = match tone {
        Tone::Added => ('+', "+"),
        Tone::Removed | Tone::Error => ('-', "-"),
        Tone::Changed | Tone::Warning => ('!', "~"),
        Tone::Replaced => ('!', "+-"),
        _ => return format!(" {text}").trim_end().into(),
    };
    let is_signed = first.trim_end() == sign;
    let text = if is_signed {
        text.replacen(sign, &" ".repeat(sign.len()), 1)
    } else {
        format!(" {text}")
    };
    format!("{mark}{text}")
}
