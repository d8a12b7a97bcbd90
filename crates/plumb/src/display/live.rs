//! The part of a terminal that is redrawn: activities, the tree of a run, and its counts.

use std::{cmp::Reverse, collections::BTreeSet, time::Duration};

use plumb_core::event::Progress;

use super::{
    model::{Model, Row},
    text::{self, Line, Tone},
    tree::{self, Frame},
    words,
};

/// Quicker activities would only flicker.
const NOTICEABLE: Duration = Duration::from_millis(200);

/// Work that belongs to no resource.
pub(super) struct Activity {
    pub(super) name: String,
    pub(super) progress: Progress,
    pub(super) began: Duration,
}

/// At most `height` lines of at most `width` columns.
pub(super) fn frame(
    activities: &[Activity],
    run: Option<&Model>,
    now: Duration,
    (width, height): (usize, usize),
) -> Vec<Line> {
    let spinner = spinner(now);
    let mut footer: Vec<_> = activities
        .iter()
        .map(|it| (it, now.saturating_sub(it.began)))
        .filter(|(_, age)| *age >= NOTICEABLE)
        .map(|(it, age)| spinner.clone().append(activity(it, age)))
        .collect();
    let mut lines = Vec::new();
    if let Some(model) = run {
        let counts = match model.surveys {
            true => Line::plain(format!("{} checked", model.counts().finished())),
            false => words::counts(&model.counts(), model.preview),
        };
        let time =
            Line::new(Tone::Faint, text::duration(model.elapsed)).pad(5).push(Tone::Plain, " ");
        footer.push(spinner.append(time).append(counts));
        // The heading, the count of hidden rows and two blank lines need room too.
        let room = height.saturating_sub(footer.len() + 4);
        let (chosen, hidden) = choose(model, room);
        lines.push(Line::default());
        if !chosen.is_empty() {
            let frame = Frame { width, live: true, spare: room - chosen.len() };
            lines.extend(tree::render(model, &chosen, frame, |_| Vec::new()));
            if hidden > 0 {
                lines.push(Line::new(Tone::Faint, format!("… and {hidden} more")).indent(4));
            }
            lines.push(Line::default());
        }
    }
    lines.extend(footer);
    let excess = lines.len().saturating_sub(height);
    lines.into_iter().skip(excess).map(|line| line.clip(width)).collect()
}

/// The rows most worth `room` lines, with their ancestors, and how many others are left out.
fn choose(model: &Model, room: usize) -> (BTreeSet<usize>, usize) {
    let urgency = |row: &Row| match (&row.outcome, &row.waiting) {
        (None, Some(_)) => (0, Reverse(Duration::ZERO)),
        (None, None) => (1, Reverse(Duration::ZERO)),
        _ if row.problem().is_some() => (2, Reverse(row.ended)),
        _ => (3, Reverse(row.ended)),
    };
    let shown = model.notable().filter(|(_, row)| !model.surveys || row.outcome.is_none());
    let mut wanted: Vec<_> = shown.map(|(at, row)| (urgency(row), at)).collect();
    let notable = wanted.len();
    if notable > room {
        wanted.select_nth_unstable(room);
        wanted.truncate(room);
    }
    wanted.sort_unstable();
    let mut chosen = BTreeSet::new();
    for (_, at) in wanted {
        let new: Vec<_> = model.lineage(at).take_while(|at| !chosen.contains(at)).collect();
        if chosen.len() + new.len() <= room {
            chosen.extend(new);
        }
    }
    let shown = chosen.iter().filter(|&&at| model.rows[at].is_notable()).count();
    (chosen, notable - shown)
}

fn spinner(now: Duration) -> Line {
    const FRAMES: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
    Line::new(Tone::Busy, format!(" {}  ", FRAMES[(now.as_millis() / 100) as usize % FRAMES.len()]))
}

fn activity(activity: &Activity, age: Duration) -> Line {
    const BAR: u64 = 24;
    let line = Line::plain(format!("{}  ", activity.name));
    let mebibytes = |bytes: u64| bytes as f64 / f64::from(1 << 20);
    match activity.progress {
        Progress::Bytes { done, total } if total > 0 => {
            let full = done.min(total).saturating_mul(BAR) / total;
            line.push(Tone::Busy, "━".repeat(full as usize))
                .push(Tone::Faint, "─".repeat((BAR - full) as usize))
                .push(
                    Tone::Faint,
                    format!("  {:.1} of {:.1} MiB", mebibytes(done), mebibytes(total)),
                )
        }
        _ => line.push(Tone::Faint, text::duration(age)),
    }
}
