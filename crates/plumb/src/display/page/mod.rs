//! A run as one HTML page that loads nothing. It can be read without its script.
//!
//! Text reaches it through [`Line`] or [`printable`], and `maud` escapes all of it.

mod graph;
mod layout;
mod timeline;

use std::{collections::HashMap, time::Duration};

use maud::{DOCTYPE, Markup, PreEscaped, html};
use plumb_core::{
    Problem, Urn,
    event::{Op, Severity},
};
use plumb_engine::Timeline;

use self::layout::Layout;
use super::{
    Detail, DriftReport, Model, Outline, diff,
    model::Row,
    report,
    text::{Line, Tone, at_most, counted, printable},
    timings, words,
};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// With no more changes than this, all are shown unfolded.
const UNFOLDED: usize = 12;
/// How many lines a new resource's inputs get. A CRD has thousands.
const INPUT_LINES: usize = 300;
/// How many of a resource's dependencies are named.
const NEEDS: usize = 12;

pub(crate) struct Page<'a> {
    pub(crate) title: &'a str,
    pub(crate) model: &'a Model,
    pub(crate) outline: &'a Outline,
    /// What the pass is called, how long it took, and its work.
    pub(crate) pass: Option<(&'static str, Duration, &'a Timeline)>,
    /// The error that the command ends with.
    pub(crate) failure: Option<&'a Problem>,
}

pub(crate) fn render(page: &Page<'_>) -> String {
    let Page { title, model, outline, pass, failure } = *page;
    let tones: HashMap<_, _> = model.notable().map(|(_, row)| (&row.urn, tone(row))).collect();
    let tone_of = |urn: &Urn| class(tones.get(urn).copied().unwrap_or(Tone::Faint));
    let layout = Layout::of(outline, tone_of);
    let notes = [
        ("Errors", report::failures(model, failure)),
        ("Warnings", report::diagnostics(model, Severity::Warning)),
        ("Notes", report::diagnostics(model, Severity::Info)),
        ("Changed outputs", diff::listed(&model.outputs, Detail::Values)),
        ("Drift", DriftReport::of(model).lines(Detail::Values, true)),
    ];
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "plumb " (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    h1 { "plumb " (title) @if failure.is_some() { span.error { " failed" } } }
                    @for line in report::totals(model) { p { (spans(&line)) } }
                    nav { a href="#plan" { "Resources" } a href="#graph" { "Dependencies" } a href="#timeline" { "Timeline" } }
                }
                @for (heading, lines) in notes.iter().filter(|(_, lines)| !lines.is_empty()) {
                    section { h2 { (heading) } (block(lines)) }
                }
                section #plan { h2 { "Resources" } (resources(page, &layout)) }
                section #graph { h2 { "Dependencies" } (graph::render(outline, &layout)) }
                section #timeline {
                    h2 { "Timeline" }
                    @if let Some((noun, took, timeline)) = pass {
                        (timeline::render(took, timeline, tone_of))
                        (block(&timings::critical_path(noun, took, timeline)))
                    }
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    markup.into_string()
}

/// Failures first, then what deletes, then other changes, and what stays as it is last.
fn resources(Page { model, outline, .. }: &Page<'_>, layout: &Layout) -> Markup {
    let is_listed =
        |row: &&Row| row.is_notable() || row.subject.is_some() && outline.place(&row.urn).is_some();
    let mut rows: Vec<_> = model.rows.iter().filter(is_listed).collect();
    rows.sort_by_key(|row| (row.problem().is_none(), !row.deletes, !row.is_notable(), &row.urn));
    let notable = model.notable().count();
    html! {
        input #filter type="search" placeholder="Filter by step, type, name or path" aria-label="Filter" hidden;
        input #unchanged type="checkbox" checked[notable == 0];
        label for="unchanged" { "Show unchanged" }
        button #chosen hidden {}
        output #count {}
        div #rows {
            @for row in rows {
                @let place = outline.place(&row.urn);
                details.same[!row.is_notable()] open[row.is_notable() && notable <= UNFOLDED]
                    data-box=[place.map(|at| layout.box_of[at])]
                {
                    summary {
                        span.step { (spans(&words::sign(row))) " " (spans(&words::status(row, model.preview))) }
                        " "
                        span { (spans(&words::resource(&row.urn))) }
                    }
                    (block(&particulars(row, outline, place)))
                }
            }
        }
    }
}

fn particulars(row: &Row, outline: &Outline, place: Option<usize>) -> Vec<Line> {
    let mut lines = row.step.as_deref().map(diff::full).unwrap_or_default();
    if row.op() == Some(Op::Create) {
        lines = at_most(INPUT_LINES, lines, |more| {
            let more = counted(more, "more line");
            Line::new(Tone::Faint, format!("and {more}; `--diff` shows them"))
        });
    }
    let needs = place.into_iter().flat_map(|at| &outline.0[at].needs);
    let name =
        |at: &usize| Line::new(Tone::Faint, "needs ").append(words::resource(&outline.0[*at].urn));
    let rest = |more: usize| Line::new(Tone::Faint, format!("and {more} more"));
    lines.extend(at_most(NEEDS, needs.map(name), rest));
    lines.push(Line::new(Tone::Faint, row.urn.as_str()));
    lines
}

fn tone(row: &Row) -> Tone {
    words::sign(row).spans().next().map_or(Tone::Faint, |(tone, _)| tone)
}

fn block(lines: &[Line]) -> Markup {
    html! { @if !lines.is_empty() { pre { @for line in lines { (spans(line)) "\n" } } } }
}

fn spans(line: &Line) -> Markup {
    html! {
        @for (tone, text) in line.spans() {
            @if tone == Tone::Plain { (text) } @else { span class=(class(tone)) { (text) } }
        }
    }
}

/// At most `width` columns of a text.
fn clipped(text: &str, width: usize) -> String {
    Line::plain(printable(text)).clip(width).render(false)
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain | Tone::Faint => "faint",
        Tone::Strong => "strong",
        Tone::Busy => "busy",
        Tone::Added => "added",
        Tone::Changed | Tone::Warning => "changed",
        Tone::Replaced => "replaced",
        Tone::Removed => "removed",
        Tone::Error => "error",
    }
}
