//! Which resources a run may touch.

use std::{fmt, str::FromStr};

use plumb_core::{Problem, Urn};
use regex_lite::Regex;

/// The flags that narrow a run. By default everything is selected.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// If there are any, only these are touched.
    pub targets: Vec<UrnPattern>,
    /// Whether what depends on a target is one too.
    pub target_dependents: bool,
    /// These are not touched.
    pub excludes: Vec<UrnPattern>,
    /// Whether what depends on an excluded resource is excluded too.
    pub exclude_dependents: bool,
    /// Whether protected resources are spared, and not an error, when they would be deleted.
    pub exclude_protected: bool,
    /// These are replaced.
    pub replace: Vec<UrnPattern>,
}

/// What the flags say of one resource, by its name or through what it depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Standing {
    pub(crate) targeted: bool,
    pub(crate) excluded: bool,
}

impl Selection {
    /// The standing of a resource with these present and former URNs, given that of its `needs`.
    pub(crate) fn standing(&self, urns: &[Urn], needs: &[Standing]) -> Standing {
        Standing {
            targeted: any_matches(&self.targets, urns)
                || (self.target_dependents && needs.iter().any(|need| need.targeted)),
            excluded: any_matches(&self.excludes, urns)
                || (self.exclude_dependents && needs.iter().any(|need| need.excluded)),
        }
    }

    pub(crate) fn admits(&self, standing: Standing) -> bool {
        (self.targets.is_empty() || standing.targeted) && !standing.excluded
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.targets.is_empty() && self.excludes.is_empty() && !self.exclude_protected
    }

    pub(crate) fn replaces(&self, urns: &[Urn]) -> bool {
        any_matches(&self.replace, urns)
    }

    /// Refuses a whole URN that names no resource, since that is a typo. Returns the patterns that
    /// match none.
    pub(crate) fn check(&self, known: &[Urn]) -> Result<Vec<&UrnPattern>, Problem> {
        let patterns = self.targets.iter().chain(&self.excludes).chain(&self.replace);
        let idle: Vec<_> = patterns.filter(|it| !known.iter().any(|urn| it.matches(urn))).collect();
        match idle.iter().find(|pattern| matches!(pattern.0, Pattern::Whole(_))) {
            Some(urn) => {
                Err(Problem::new(format!("`{urn}` could not be found in the stack or the program"))
                    .hint(
                        "`plumb stack --show-urns` lists URNs; quote them, as a shell expands `$`",
                    ))
            }
            None => Ok(idle),
        }
    }
}

fn any_matches(patterns: &[UrnPattern], urns: &[Urn]) -> bool {
    patterns.iter().any(|pattern| urns.iter().any(|urn| pattern.matches(urn)))
}

/// A URN in which `*` stands for any text without a colon, and `**` for any text.
#[derive(Clone, Debug)]
pub struct UrnPattern(Pattern);

#[derive(Clone, Debug)]
enum Pattern {
    Whole(Urn),
    Glob(String, Regex),
}

impl UrnPattern {
    /// Whether this names `urn`.
    pub fn matches(&self, urn: &Urn) -> bool {
        match &self.0 {
            Pattern::Whole(whole) => whole == urn,
            Pattern::Glob(_, glob) => glob.is_match(urn.as_str()),
        }
    }
}

impl FromStr for UrnPattern {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        if !text.contains('*') {
            return text.parse().map(|urn| Self(Pattern::Whole(urn)));
        }
        let glob = regex_lite::escape(text).replace(r"\*\*", "(?s:.)*").replace(r"\*", "[^:]*");
        let glob = Regex::new(&format!("^{glob}$"))
            .map_err(|error| Problem::caused(format!("cannot use the pattern `{text}`"), &error))?;
        Ok(Self(Pattern::Glob(text.to_owned(), glob)))
    }
}

impl fmt::Display for UrnPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Pattern::Whole(urn) => urn.fmt(f),
            Pattern::Glob(text, _) => text.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_star_stops_at_a_colon_and_two_do_not() {
        let urn = "urn:pulumi:dev::shop::my:app:App$k:v1:Map::web.1".parse().unwrap();
        let matches = |pattern: &str| pattern.parse::<UrnPattern>().unwrap().matches(&urn);
        assert!(matches("**::web.*") && matches("**App$k:*:Map::**"));
        assert!(!matches("*::web.1") && !matches("**::web") && !matches("**::w.b*"));
        assert!("web".parse::<UrnPattern>().is_err());
    }
}
