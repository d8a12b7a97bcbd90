//! Styled lines. All text enters through [`Line::push`], so no control character gets past it.

use std::{borrow::Cow, time::Duration};

use console::{Style, measure_text_width, truncate_str};

/// What a piece of text means. Nothing needs its colour to be understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Plain,
    Strong,
    Faint,
    Busy,
    Added,
    Changed,
    Replaced,
    Removed,
    Warning,
    Error,
}

impl Tone {
    fn style(self) -> Style {
        let style = Style::new().force_styling(true);
        match self {
            Self::Plain => style,
            Self::Strong => style.bold(),
            Self::Faint => style.dim(),
            Self::Busy => style.cyan(),
            Self::Added => style.green(),
            Self::Changed => style.yellow(),
            Self::Replaced => style.magenta(),
            Self::Removed => style.red(),
            Self::Warning => style.yellow().bold(),
            Self::Error => style.red().bold(),
        }
    }
}

/// One line of output.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Line(Vec<(Tone, String)>);

impl Line {
    pub(crate) fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().push(tone, text)
    }

    pub(crate) fn plain(text: impl AsRef<str>) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub(crate) fn push(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        if !text.as_ref().is_empty() {
            self.0.push((tone, printable(text.as_ref()).into_owned()));
        }
        self
    }

    pub(crate) fn append(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub(crate) fn indent(self, columns: usize) -> Self {
        Self::plain(" ".repeat(columns)).append(self)
    }

    pub(super) fn spans(&self) -> impl Iterator<Item = (Tone, &str)> {
        self.0.iter().map(|(tone, text)| (*tone, text.as_str()))
    }

    /// The columns that it takes on a terminal.
    pub(crate) fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| measure_text_width(text)).sum()
    }

    /// Filled up with spaces to `width`.
    pub(crate) fn pad(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.push(Tone::Plain, " ".repeat(missing))
    }

    /// Cut to `width`, with an ellipsis if anything is lost.
    pub(crate) fn clip(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let Some(mut room) = width.checked_sub(1) else { return Self::default() };
        let mut clipped = Self::default();
        for (tone, text) in self.0 {
            let Some(left) = room.checked_sub(measure_text_width(&text)) else {
                return clipped.push(tone, truncate_str(&text, room, "")).push(tone, "…");
            };
            room = left;
            clipped.0.push((tone, text));
        }
        clipped
    }

    /// The text without trailing spaces, and without a line end.
    pub(crate) fn render(&self, color: bool) -> String {
        let paint = |(tone, text): &(Tone, String)| match color {
            true => tone.style().apply_to(text).to_string(),
            false => text.clone(),
        };
        self.0.iter().map(paint).collect::<String>().trim_end_matches(' ').to_owned()
    }
}

/// The lines as one text, each with its line end.
pub(crate) fn render(lines: &[Line], color: bool) -> String {
    lines.iter().map(|line| line.render(color) + "\n").collect()
}

/// The lines of a log or a stack trace. Programs colour theirs, which is dropped and not escaped.
pub(crate) fn foreign(text: &str) -> Vec<Line> {
    console::strip_ansi_codes(text)
        .trim_end()
        .split('\n')
        .map(|it| Line::plain(it.trim_end()))
        .collect()
}

/// Whether a terminal would act on `c`, or reorder the text around it.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with those characters spelled out.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let show = |c: char| match c {
        '\t' => "    ".to_owned(),
        c if is_unsafe(c) => c.escape_default().to_string(),
        c => c.to_string(),
    };
    text.chars().map(show).collect()
}

/// Such as `0.4s`, `12s`, `3m05s` or `2h10m`.
pub(crate) fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..10 => format!("{}.{}s", time.as_secs(), time.subsec_millis() / 100),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Such as `1 resource` or `2 resources`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first `limit` items. Any others give way to one, which `rest` makes of their number.
pub(crate) fn at_most<T>(
    limit: usize,
    items: impl IntoIterator<Item = T>,
    rest: impl FnOnce(usize) -> T,
) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    if let Some(more @ 1..) = items.len().checked_sub(limit) {
        items.truncate(limit);
        items.push(rest(more));
    }
    items
}

/// A title, and lines under it that are indented by `margin`.
pub(super) fn titled(
    title: Line,
    lines: impl IntoIterator<Item = Line>,
    margin: usize,
) -> Vec<Line> {
    [title].into_iter().chain(lines.into_iter().map(|line| line.indent(margin))).collect()
}

/// Rows of cells, lined up under their headings.
pub(crate) fn table<const N: usize>(headings: [&str; N], rows: Vec<[String; N]>) -> Vec<Line> {
    let headings = headings.map(|heading| Line::new(Tone::Faint, heading));
    let rows: Vec<_> =
        std::iter::once(headings).chain(rows.into_iter().map(|row| row.map(Line::plain))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].width()).max().unwrap_or(0));
    let join = |row: [Line; N]| {
        let cells = row.into_iter().zip(widths);
        cells.fold(Line::default(), |line, (cell, width)| line.append(cell.pad(width + 2)))
    };
    rows.into_iter().map(join).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        let line = Line::plain("a\u{1b}]0;title\u{7}\r\n\u{9b}\u{202e}b");
        assert_eq!(line.render(true), r"a\u{1b}]0;title\u{7}\r\n\u{9b}\u{202e}b");
    }

    #[test]
    fn a_program_s_colours_are_dropped() {
        assert_eq!(render(&foreign("\u{1b}[31mred\u{1b}[0m\r\n\tat x\n"), true), "red\n    at x\n");
    }

    #[test]
    fn clipping_counts_columns() {
        let line = Line::plain("ab").push(Tone::Added, "日本語");
        let clipped = [8, 7, 6, 3, 2, 0].map(|width| line.clone().clip(width).render(false));
        assert_eq!(clipped, ["ab日本語", "ab日本…", "ab日…", "ab…", "a…", ""]);
    }

    #[test]
    fn only_what_is_over_the_limit_is_counted() {
        let cut = |limit: usize| at_most(limit, [7, 8, 9], |more| more);
        assert_eq!([cut(1), cut(3), cut(4)], [vec![7, 2], vec![7, 8, 9], vec![7, 8, 9]]);
    }

    #[test]
    fn durations_are_short() {
        let shown =
            [450, 9_999, 12_000, 185_000, 7_800_000].map(Duration::from_millis).map(duration);
        assert_eq!(shown, ["0.4s", "9.9s", "12s", "3m05s", "2h10m"]);
    }
}
