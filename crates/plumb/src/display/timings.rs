//! The report of `--timings`.

use std::{cmp::Reverse, time::Duration};

use plumb_engine::{Activity, Span, Spent, Timeline};

use super::{
    text::{Line, Tone, counted, table, titled},
    words,
};

/// A longer critical path shows only its slowest steps, and none that took under a hundredth of it.
const STEPS: usize = 20;
/// What rounds to nothing.
const NO_TIME: Duration = Duration::from_micros(500);

/// The parts of a command, one after the other.
pub(crate) fn phases(phases: &[(&str, Duration)]) -> Vec<Line> {
    let total = ("in all", phases.iter().map(|(_, took)| *took).sum());
    let rows = phases.iter().chain([&total]).map(|(name, took)| [(*name).into(), seconds(*took)]);
    titled(Line::new(Tone::Strong, "Timings:"), table(["PHASE", "TOOK"], rows.collect()), 4)
}

/// The steps that a pass, called `noun`, that `took` so long could not have been faster than.
pub(crate) fn critical_path(noun: &str, took: Duration, timeline: &Timeline) -> Vec<Line> {
    let mut path = timeline.critical_path();
    path.retain(|span| is_work(span));
    let ends = std::iter::once(Duration::ZERO).chain(path.iter().map(|span| span.ended));
    // What passes between a step and the one that it waited for is the program's.
    let legs: Vec<_> = path.iter().zip(ends).map(|(it, end)| (*it, it.began - end)).collect();
    let Some((last, _)) = legs.last() else { return Vec::new() };

    let mut shown = legs.clone();
    shown.sort_by_key(|(span, before)| Reverse(span.ended - span.began + *before));
    if legs.len() > STEPS {
        let counts =
            |(span, before): &&(&Span, Duration)| span.ended - span.began + *before >= took / 100;
        shown.truncate(shown.iter().take_while(counts).count().clamp(1, STEPS));
    }
    shown.sort_by_key(|(span, _)| span.ended);
    let step =
        |(span, before): &(&Span, Duration)| row(span.ended, *before, span.spent, what(span));
    let mut spent = Spent::default();
    legs.iter().for_each(|(span, _)| spent += span.spent);
    let after = took.saturating_sub(last.ended);
    let end = row(took, after, Spent::default(), "after the last step".into());
    let program = legs.iter().map(|(_, before)| *before).sum::<Duration>() + after;
    let sum = row(took, program, spent, format!("in all, {}", counted(legs.len(), "step")));

    let has_program = timeline.0.iter().any(|span| span.needs.is_some());
    let between = if has_program { "PROGRAM" } else { "OTHER" };
    let headings = ["ENDED", between, "QUEUE", "PLAN", "STATE", "WRITE", "WAIT", "STEP"];
    let cut = if legs.len() > STEPS {
        format!(", its {}", counted(shown.len(), "slowest step"))
    } else {
        String::new()
    };
    let rows = shown.iter().map(step).chain([end, sum]).collect();
    let title = Line::new(Tone::Strong, format!("Critical path of the {noun}{cut}:"));
    titled(title, table(headings, rows), 4)
}

/// Whether it is a step, or has taken time.
pub(super) fn is_work(span: &Span) -> bool {
    span.op.is_some() || Activity::ALL.iter().any(|it| span.spent[*it] >= NO_TIME)
}

pub(super) fn what(Span { op, urn, .. }: &Span) -> String {
    format!("{} {} {}", op.map_or("check", words::step), urn.type_token(), urn.name())
}

fn row(ended: Duration, program: Duration, spent: Spent, what: String) -> [String; 8] {
    let [queue, plan, state, write, wait] = Activity::ALL.map(|activity| brief(spent[activity]));
    [seconds(ended), brief(program), queue, plan, state, write, wait, what]
}

pub(super) fn seconds(time: Duration) -> String {
    format!("{:.3}s", time.as_secs_f64())
}

/// Leaves out what rounds to nothing, so that the eye finds the rest.
fn brief(time: Duration) -> String {
    if time < NO_TIME { "-".into() } else { seconds(time) }
}
