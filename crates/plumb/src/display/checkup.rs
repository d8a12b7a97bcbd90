//! The report of `plumb doctor`.

use serde_json::{Value as Json, json};

use super::{
    text::{self, Line, Tone},
    words,
};
use crate::checkup::{Finding, Verdict};

const STATUS: usize = 9;
const TOPIC: usize = 13;

/// Its word, its tone, its message, its details and its fixes.
fn parts(verdict: &Verdict) -> (&'static str, Tone, &str, &[String], &[String]) {
    match verdict {
        Verdict::Fine(text) => ("ok", Tone::Added, text, &[], &[]),
        Verdict::Skipped(text) => ("skipped", Tone::Faint, text, &[], &[]),
        Verdict::Warning(it) => ("warning", Tone::Warning, &it.message, &it.details, &it.hints),
        Verdict::Failure(it) => ("failed", Tone::Error, &it.message, &it.details, &it.hints),
    }
}

pub(crate) fn lines(Finding { topic, verdict }: &Finding) -> Vec<Line> {
    let (status, tone, message, details, fixes) = parts(verdict);
    let mut lines = text::foreign(message);
    lines.extend(details.iter().flat_map(|it| text::foreign(it)).map(|line| line.indent(2)));
    lines.extend(fixes.iter().flat_map(|it| words::labelled(Line::new(Tone::Busy, "fix: "), it)));
    let mut label = Line::new(tone, status).pad(STATUS).push(Tone::Strong, topic);
    lines
        .into_iter()
        .map(|line| std::mem::take(&mut label).pad(STATUS + TOPIC).append(line))
        .collect()
}

pub(crate) fn json(Finding { topic, verdict }: &Finding) -> Json {
    let (status, _, message, details, fixes) = parts(verdict);
    json!({"check": topic, "status": status, "message": message, "details": details, "fixes": fixes})
}
