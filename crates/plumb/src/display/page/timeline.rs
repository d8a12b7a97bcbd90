//! When each step ran, as SVG.

use std::{collections::HashSet, time::Duration};

use maud::{Markup, html};
use plumb_core::Urn;
use plumb_engine::{Span, Timeline};

use super::clipped;
use crate::display::{text::printable, timings};

const WIDTH: f64 = 1100.0;
/// The lanes get thinner until they fit in this.
const HEIGHT: f64 = 420.0;
const AXIS: f64 = 20.0;
/// The height of a lane that has room for names, and the width of a letter.
const LANE: f64 = 20.0;
const LETTER: f64 = 7.0;
const TICKS: u32 = 5;

pub(super) fn render(
    took: Duration,
    timeline: &Timeline,
    class: impl Fn(&Urn) -> &'static str,
) -> Markup {
    let critical: HashSet<_> =
        timeline.critical_path().into_iter().map(std::ptr::from_ref).collect();
    let spans = lanes(timeline.0.iter().filter(|span| timings::is_work(span)).collect());
    let count = spans.iter().map(|(lane, _)| lane + 1).max().unwrap_or(1) as f64;
    let lane_height = (HEIGHT / count).min(LANE);
    let height = AXIS + lane_height * count;
    let x = |time: Duration| time.as_secs_f64() / took.as_secs_f64().max(1e-9) * WIDTH;
    let px = |length: f64| format!("{length:.2}");
    html! {
        p.faint { "Each bar is a step. Those of the critical path have an outline." }
        svg viewBox={ "0 0 " (WIDTH) " " (px(height)) } {
            @for tick in (0..TICKS).map(|tick| took * tick / TICKS) {
                line x1=(px(x(tick))) x2=(px(x(tick))) y2=(px(height)) {}
                text.faint x=(px(x(tick) + 4.0)) y="12" { (timings::seconds(tick)) }
            }
            @for (lane, span) in spans {
                @let (y, length) = (AXIS + lane_height * lane as f64, span.ended - span.began);
                g class={ (class(&span.urn)) @if critical.contains(&std::ptr::from_ref(span)) { " critical" } } {
                    title { (printable(&timings::what(span))) ", " (timings::seconds(length)) }
                    rect x=(px(x(span.began))) y=(px(y)) width=(px(x(length).max(1.0))) height=(px(lane_height * 0.9)) {}
                    @if lane_height == LANE && x(length) > 4.0 * LETTER {
                        text.name x=(px(x(span.began) + 4.0)) y=(px(y + 13.0)) {
                            (clipped(span.urn.name(), (x(length) / LETTER) as usize - 1))
                        }
                    }
                }
            }
        }
    }
}

/// Puts each span in the first lane that is free when it begins.
fn lanes(mut spans: Vec<&Span>) -> Vec<(usize, &Span)> {
    spans.sort_by_key(|span| span.began);
    let (mut ends, mut placed) = (Vec::new(), Vec::new());
    for span in spans {
        let lane = ends.iter().position(|end| *end <= span.began).unwrap_or(ends.len());
        ends.resize(ends.len().max(lane + 1), Duration::ZERO);
        ends[lane] = span.ended;
        placed.push((lane, span));
    }
    placed
}
