//! What names a plugin. Neither part can hold a path.

use std::{fmt, str::FromStr};

use plumb_core::Problem;
use semver::Version;

use crate::version::admits;

const MAX_NAME_BYTES: usize = 100;

/// The name of a resource plugin, such as `random`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(String);

impl Name {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name of the plugin's executable file.
    pub fn executable(&self) -> String {
        format!("pulumi-resource-{self}")
    }
}

impl FromStr for Name {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
        let begins_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
        if begins_well && text.len() <= MAX_NAME_BYTES && text.chars().all(allowed) {
            return Ok(Self(text.to_owned()));
        }
        Err(Problem::new(format!("`{text}` is not a valid plugin name"))
            .hint("use letters, digits, `-`, `_` and `.`, and begin with a letter or a digit"))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Reads a version as Pulumi does: a `v` may lead, and missing numbers are zero.
pub fn parse_version(text: &str) -> Result<Version, Problem> {
    let bare = text.strip_prefix('v').unwrap_or(text);
    let readings = ["", ".0", ".0.0"].map(|padding| Version::parse(&format!("{bare}{padding}")));
    readings.into_iter().flatten().next().ok_or_else(|| {
        Problem::new(format!("`{text}` is not a valid plugin version"))
            .hint("write it like `4.18.2`")
    })
}

/// Whether `version` is in a range such as `<4.0.0`, or is the very version that `range` names.
pub fn is_in_range(version: &Version, range: &str) -> Result<bool, Problem> {
    let exact = parse_version(range).ok().map(|it| it == *version);
    exact.or_else(|| admits(range, version)).ok_or_else(|| {
        Problem::new(format!("`{range}` is not a range of versions"))
            .hint("write it like `4.18.2` or `<4.0.0`")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_name_nor_a_version_can_be_a_path() {
        for text in ["", "..", "../x", "a/b", "/a", ".a", "-a", "a\0"] {
            assert!(text.parse::<Name>().is_err(), "{text}");
        }
        for text in ["", "../1.0.0", "1.0.0/..", "1.0.0-a/b", "latest"] {
            assert!(parse_version(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_version_may_be_written_loosely() {
        let read = ["v1.2.3-rc.1", "1.2", "v4"].map(|it| parse_version(it).unwrap().to_string());
        assert_eq!(read, ["1.2.3-rc.1", "1.2.0", "4.0.0"]);
    }
}
