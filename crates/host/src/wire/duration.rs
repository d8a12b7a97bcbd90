//! Durations as Go writes them.

use std::time::Duration;

/// Reads `90s`, `1h30m` or `1.5h`. Negative durations are refused.
pub(super) fn parse(text: &str) -> Option<Duration> {
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.strip_prefix('+').unwrap_or(text);
    if rest == "0" {
        return Some(Duration::ZERO);
    }
    let mut total = Duration::ZERO;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
        let seconds = match unit {
            "ns" => 1e-9,
            "us" | "µs" | "μs" => 1e-6,
            "ms" => 1e-3,
            "s" => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            _ => return None,
        };
        let part = Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds).ok()?;
        total = total.checked_add(part)?;
        if tail.is_empty() {
            // Go's own limit, 292 years, also keeps a deadline from overflowing the clock.
            return i64::try_from(total.as_nanos()).is_ok().then_some(total);
        }
        rest = tail;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_add_up() {
        let cases =
            [("0", 0), ("250ms", 250), ("+5m", 300_000), ("1h30m", 5_400_000), (".5s1.s", 1500)];
        for (text, millis) in cases {
            assert_eq!(parse(text), Some(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn what_go_refuses_is_refused_and_so_is_a_negative() {
        for text in ["", "5", "m", "1d", "5 m", "1h30", "1.2.3s", "-1s", "1e3s", "9999999h"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
