//! Chosen rows as a table whose first column is a tree.

use std::collections::{BTreeMap, BTreeSet};

use plumb_core::{Urn, event::Outcome};

use super::{
    model::{Model, Row},
    text::{self, Line, Tone},
    words,
};

/// The sign and the space around it.
const MARGIN: usize = 4;
const GAP: usize = 2;
/// Fixed, so that the columns stand still while steps come and go.
const STATUS: usize = "deleting old".len();
const TIME: usize = 5;
const MIN_NAME: usize = 12;

/// What the table must fit, and whether it is redrawn.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) width: usize,
    /// A live table is cut to the width. A final one keeps every name whole.
    pub(super) live: bool,
    /// How many more lines there is room for. A reason that does not fit its row takes one.
    pub(super) spare: usize,
}

/// The heading and one line for each of `chosen`, which must include their ancestors.
/// What `details` gives goes under a row's line.
pub(super) fn render(
    model: &Model,
    chosen: &BTreeSet<usize>,
    frame: Frame,
    details: impl Fn(&Row) -> Vec<Line>,
) -> Vec<Line> {
    let branches = branches(model, chosen, !frame.live);
    let columns = Columns::fit(&branches, model.preview, frame);
    let heading = |text| Line::new(Tone::Faint, text);
    let status = heading(if model.preview { "Plan" } else { "Status" });
    let mut lines = vec![columns.join(Line::default(), heading("Type"), heading("Name"), status)];
    let mut spare = frame.spare;
    for branch in &branches {
        let row = branch.row;
        let (kind, name) = match row.is_notable() {
            true => (Tone::Plain, Tone::Strong),
            false => (Tone::Faint, Tone::Faint),
        };
        let mut name = Line::new(name, row.urn.name());
        if frame.live {
            name = name.clip(columns.name);
        }
        let kind = branch.type_cell(kind, columns.brevity);
        let line = columns.join(words::sign(row), kind, name, progress(model, row));
        let stem = Line::new(Tone::Faint, &branch.below).indent(MARGIN);
        match row.waiting.as_ref().filter(|_| row.outcome.is_none()).map(Line::plain) {
            Some(reason) if spare > 0 && line.width() + GAP + reason.width() > frame.width => {
                spare -= 1;
                lines.extend([line, stem.clone().append(reason)]);
            }
            Some(reason) => lines.push(line.append(reason.indent(GAP))),
            None => lines.push(line),
        }
        lines.extend(details(row).into_iter().map(|line| stem.clone().append(line)));
    }
    if frame.live { lines.into_iter().map(|line| line.clip(frame.width)).collect() } else { lines }
}

/// The status, and the time taken.
fn progress(model: &Model, row: &Row) -> Line {
    let status = words::status(row, model.preview);
    let until = match row.outcome {
        _ if !row.is_notable() => return status,
        Some(_) if model.preview => return status,
        Some(_) => row.ended,
        None => model.elapsed,
    };
    let time = text::duration(until.saturating_sub(row.began));
    status.pad(STATUS).push(Tone::Faint, format!(" {time:>TIME$}"))
}

struct Branch<'a> {
    row: &'a Row,
    /// The tree's lines before the row, and before whatever goes under it.
    before: String,
    below: String,
}

impl Branch<'_> {
    fn type_cell(&self, tone: Tone, brevity: Brevity) -> Line {
        Line::new(Tone::Faint, &self.before).push(tone, brevity.of(&self.row.urn))
    }
}

/// By type and name, with `web-2` before `web-10`. What went wrong comes last, where it is seen.
fn rank(row: &Row) -> (bool, &str, usize, &str) {
    let troubled = matches!(row.outcome, Some(Outcome::Failed(_) | Outcome::Unfinished));
    let stem = row.urn.as_str().trim_end_matches(|c: char| c.is_ascii_digit());
    (troubled, stem, row.urn.as_str().len(), row.urn.as_str())
}

/// The rows of `chosen` in the order of a final table.
pub(super) fn order<'a>(model: &'a Model, chosen: &BTreeSet<usize>) -> Vec<&'a Row> {
    branches(model, chosen, true).into_iter().map(|branch| branch.row).collect()
}

/// Depth first. Siblings come as they arrived or, if `sorted`, in an order that every run shares.
fn branches<'a>(model: &'a Model, chosen: &BTreeSet<usize>, sorted: bool) -> Vec<Branch<'a>> {
    let mut children = BTreeMap::<Option<usize>, Vec<usize>>::new();
    for &at in chosen {
        children.entry(model.rows[at].parent).or_default().push(at);
    }
    if sorted {
        children.values_mut().for_each(|rows| rows.sort_by_cached_key(|&at| rank(&model.rows[at])));
    }
    let tops = children.get(&None).into_iter().flatten().rev();
    let mut pending: Vec<_> = tops.map(|&at| (at, String::new(), String::new())).collect();
    let mut branches = Vec::with_capacity(chosen.len());
    while let Some((at, before, stem)) = pending.pop() {
        let own = children.get(&Some(at)).map_or(&[][..], Vec::as_slice);
        for (from_end, &child) in own.iter().rev().enumerate() {
            let (fork, rest) =
                if from_end == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            pending.push((child, format!("{stem}{fork}"), format!("{stem}{rest}")));
        }
        let below = stem + if own.is_empty() { "  " } else { "│ " };
        branches.push(Branch { row: &model.rows[at], before, below });
    }
    branches
}

/// How much of `kubernetes:apps/v1:Deployment` there is room for.
#[derive(Clone, Copy)]
enum Brevity {
    Whole,
    NoPackage,
    KindOnly,
}

impl Brevity {
    fn of(self, urn: &Urn) -> String {
        let token = urn.type_token();
        let token = token.as_str();
        match self {
            Self::Whole => token,
            Self::NoPackage => token.strip_prefix("kubernetes:").unwrap_or(token),
            Self::KindOnly => words::kind(urn),
        }
        .to_owned()
    }
}

struct Columns {
    brevity: Brevity,
    kind: usize,
    name: usize,
}

impl Columns {
    /// Types give way first, and then names.
    fn fit(branches: &[Branch<'_>], preview: bool, frame: Frame) -> Self {
        /// Kept free in a live table, for what resources wait for.
        const REASON: usize = 30;
        let widest = |cell: &dyn Fn(&Branch<'_>) -> Line| {
            branches.iter().map(|branch| cell(branch).width()).fold("Type".len(), usize::max)
        };
        let name = widest(&|branch| Line::plain(branch.row.urn.name()));
        let status = if preview && !frame.live { STATUS } else { STATUS + 1 + TIME };
        let room = frame.width.saturating_sub(MARGIN + 2 * GAP + status);
        let room = if frame.live { room - REASON.min(room / 2) } else { room };
        let with = |brevity| Self {
            brevity,
            kind: widest(&|branch| branch.type_cell(Tone::Plain, brevity)),
            name,
        };
        let roomy = [Brevity::Whole, Brevity::NoPackage].into_iter().map(with);
        roomy.into_iter().find(|columns| columns.kind + name <= room).unwrap_or_else(|| {
            let columns = with(Brevity::KindOnly);
            Self { name: name.min(room.saturating_sub(columns.kind).max(MIN_NAME)), ..columns }
        })
    }

    fn join(&self, sign: Line, kind: Line, name: Line, status: Line) -> Line {
        let cell = |cell: Line, width| cell.pad(width).append(Line::default().pad(GAP));
        let start = sign.indent(1).pad(MARGIN);
        start.append(cell(kind, self.kind)).append(cell(name, self.name)).append(status)
    }
}
