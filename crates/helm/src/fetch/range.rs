//! As much of helm's version ranges as it takes to notice a mismatch. Helm itself picks versions.

use semver::{Version, VersionReq};

/// Whether it names one version, and is no range.
pub(super) fn is_exact(version: &str) -> bool {
    exact(version).is_some()
}

/// Whether `version` is certainly not in `range`.
pub(super) fn excludes(range: &str, version: &str) -> bool {
    match (exact(range), exact(version)) {
        (Some(wanted), Some(version)) => wanted.cmp_precedence(&version).is_ne(),
        (None, Some(version)) if version.pre.is_empty() => range
            .split("||")
            .all(|part| requirement(part).is_some_and(|part| !part.matches(&version))),
        _ => false,
    }
}

fn exact(version: &str) -> Option<Version> {
    version.trim().trim_start_matches(['=', 'v']).parse().ok()
}

/// In helm's ranges a space means "and", and a version with no operator means itself.
fn requirement(range: &str) -> Option<VersionReq> {
    let range = match range.split_once(" - ") {
        Some((from, to)) => format!(">={from} <={to}"),
        None => range.to_owned(),
    };
    let (mut comparators, mut operator) = (Vec::new(), "");
    for word in range.split([' ', ',']) {
        let version = word.trim_start_matches(['<', '>', '=', '~', '^', '!']);
        if version.len() < word.len() {
            operator = &word[..word.len() - version.len()];
        }
        if !version.is_empty() {
            let sign = if operator.is_empty() { "=" } else { std::mem::take(&mut operator) };
            comparators.push(format!("{sign}{}", version.trim_start_matches('v')));
        }
    }
    comparators.join(",").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_excluded_only_where_that_is_certain() {
        for (range, inside, outside) in [
            ("1.2.3", "v1.2.3+build", "1.2.4"),
            ("1.2.3-rc.1", "1.2.3-rc.1", "1.2.3"),
            ("1.2", "1.2.9", "1.3.0"),
            ("2.x.x", "2.31.0", "3.0.0"),
            ("7.1.*", "7.1.4", "7.2.0"),
            ("~1.2.3", "1.2.9", "1.3.0"),
            ("^v1.2", "1.9.0", "2.0.0"),
            (">= 1.2 < 2", "1.5.0", "2.0.0"),
            (">=1.0.0-0, <2", "1.5.0-rc.1", "0.9.0"),
            ("1.2 - 1.4.5", "1.4.5", "1.4.6"),
            ("1.x || 3.x", "3.1.0", "2.0.0"),
        ] {
            assert!(!excludes(range, inside), "{range} has {inside}");
            assert!(excludes(range, outside), "{range} lacks {outside}");
        }
        for range in ["*", "", "!=2.0.0", "nonsense"] {
            assert!(!excludes(range, "1.0.0"), "{range}");
        }
    }
}
