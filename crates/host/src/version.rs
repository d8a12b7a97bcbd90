//! The Pulumi version that plumb answers to.

use plumb_core::Problem;
use semver::{Comparator, Version};

/// The version of Pulumi that a program's or a project's requirement is checked against.
pub const COMPATIBLE_VERSION: &str = "3.260.0";

const OPERATOR: [char; 6] = ['<', '>', '=', '!', '^', '~'];

/// Checks [`COMPATIBLE_VERSION`] against a range such as `>=3.5.0 !3.7.7 || 4.x`.
pub fn require_version(range: &str) -> Result<(), Problem> {
    match Version::parse(COMPATIBLE_VERSION).ok().and_then(|ours| admits(range, &ours)) {
        Some(true) => Ok(()),
        Some(false) => Err(Problem::new(format!(
            "the program requires Pulumi `{range}`, and plumb stands in for {COMPATIBLE_VERSION}"
        ))
        .hint("widen the range, or use a release of plumb that is inside it")),
        None => Err(Problem::new(format!("`{range}` is not a range of versions"))
            .hint("write it like `>=3.100.0` or `>=3.5.0 !3.7.7`")),
    }
}

/// `None` if any part of the range is malformed.
pub(crate) fn admits(range: &str, version: &Version) -> Option<bool> {
    range.split("||").try_fold(false, |any, terms| Some(admits_all(terms, version)? || any))
}

fn admits_all(terms: &str, version: &Version) -> Option<bool> {
    let mut rest = terms.trim();
    let mut all = true;
    loop {
        let (operator, tail) = rest.split_at(rest.find(|c| !OPERATOR.contains(&c))?);
        let tail = tail.trim_start();
        let (bound, tail) = tail.split_once(char::is_whitespace).unwrap_or((tail, ""));
        let (operator, wanted) = match operator {
            "!" | "!=" => ("=", false),
            "" | "==" => ("=", true),
            other => (other, true),
        };
        all &= Comparator::parse(&format!("{operator}{bound}")).ok()?.matches(version) == wanted;
        rest = tail.trim_start();
        if rest.is_empty() {
            return Some(all);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_join_conditions_and_bars_part_alternatives() {
        let cases = [
            (">=3.5.0", Some(true)),
            (">= 3.5.0  <4.0.0", Some(true)),
            (">=3.5.0 !3.7.7", Some(false)),
            ("<3.0.0 || 3.7.7", Some(true)),
            ("3.7.6", Some(false)),
            ("3.x", Some(true)),
            (">3.7.7", Some(false)),
            ("", None),
            (">=", None),
            ("3.7.7 || soon", None),
        ];
        for (range, verdict) in cases {
            assert_eq!(admits(range, &Version::new(3, 7, 7)), verdict, "{range}");
        }
    }

    #[test]
    fn a_refusal_names_both_sides() {
        assert_eq!(require_version(">=3.0.0"), Ok(()));
        let message = require_version(">=9.0.0").unwrap_err().message;
        assert!(message.contains(">=9.0.0") && message.contains(COMPATIBLE_VERSION));
    }
}
