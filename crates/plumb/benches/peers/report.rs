//! A race as a Markdown table.

use crate::race::{Mishap, Race, Row, Sample};

const HEAD: &str = "\
| Contender | Work | Runs | Median | Range | CPU: own, all, server | Peak MB: own, all | Requests: all, lists, writes |
|---|---|--:|--:|--:|--:|--:|--:|";

pub(crate) fn table(race: &Race) -> String {
    let rows: Vec<_> = race.rows.iter().filter_map(line).collect();
    format!("### {}\n\n{HEAD}\n{}\n", race.suite.title(race.size), rows.join("\n"))
}

/// With about three digits that count.
pub(crate) fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 0.1].iter().filter(|limit| value < **limit).count();
    format!("{value:.decimals$}")
}

fn line(row: &Row) -> Option<String> {
    let Row { contender, act, samples, mishap } = row;
    let mishap = mishap.map(|mishap| match mishap {
        Mishap::TooSlow(limit) => format!("over {limit} s"),
        Mishap::Failed => "failed".into(),
    });
    let Some([least, median, most]) = row.spread(|it| it.usage.wall).map(|it| it.map(figure))
    else {
        return Some(format!("| {contender} | {act} | 1 | {} | | | | |", mishap?));
    };
    let medians = |parts: &[fn(&Sample) -> f64], decimals: usize| {
        let parts = parts.iter().filter_map(|part| row.median(part));
        parts.map(|it| format!("{it:.decimals$}")).collect::<Vec<_>>().join(", ")
    };
    let cpu = medians(&[|it| it.usage.own_cpu, |it| it.usage.cpu, |it| it.server_cpu], 2);
    let memory = medians(&[|it| it.usage.own_memory, |it| it.usage.memory], 0);
    let requests = medians(
        &[
            |it| it.requests.all as f64,
            |it| it.requests.lists as f64,
            |it| it.requests.writes as f64,
        ],
        0,
    );
    let (runs, then) = (samples.len(), mishap.map(|it| format!(", then {it}")).unwrap_or_default());
    let range = if runs > 1 { format!("{least} to {most}") } else { String::new() };
    Some(format!(
        "| {contender} | {act} | {runs}{then} | {median} s | {range} | {cpu} | {memory} | {requests} |"
    ))
}
