use std::fmt;

/// A failure, worded for the user: what is wrong, the state of things, and what to do next.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Problem {
    /// What is wrong and where, starting in lower case, with no full stop.
    pub message: String,
    /// Whole sentences, or quoted output, that explain it.
    pub details: Vec<String>,
    /// Ways out, each starting in lower case.
    pub hints: Vec<String>,
}

impl Problem {
    /// A problem with no detail or hint yet.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), details: Vec::new(), hints: Vec::new() }
    }

    /// A problem whose details are `cause` and its chain of sources.
    pub fn caused(message: impl Into<String>, cause: &dyn std::error::Error) -> Self {
        let mut text = cause.to_string();
        for source in std::iter::successors(cause.source(), |error| error.source()) {
            // Many errors repeat their source in their own message.
            let source = source.to_string();
            if !text.contains(&source) {
                text = format!("{text}: {source}");
            }
        }
        Self::new(message).detail(text)
    }

    /// Refuses something that Pulumi offers and plumb does not.
    pub fn unsupported(what: impl fmt::Display) -> Self {
        Self::new(format!("{what} is not supported"))
            .hint("docs/compatibility.md lists what plumb supports")
    }

    /// Adds an explanation.
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }

    /// Adds a way out.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for line in self.details.iter().flat_map(|detail| detail.lines()) {
            write!(f, "\n  {line}")?;
        }
        self.hints.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

impl std::error::Error for Problem {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn details_are_indented_and_hints_come_last() {
        let problem = Problem::new("cannot go").hint("walk").detail("No car.\nNo bus.");
        assert_eq!(problem.to_string(), "cannot go\n  No car.\n  No bus.\nhint: walk");
    }
}
