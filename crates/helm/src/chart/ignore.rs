//! `.helmignore`, which only looks like `.gitignore`.

use std::io;

use regex_lite::Regex;

/// Helm adds it to every chart's rules.
const HIDDEN_TEMPLATES: &str = "templates/.?*";

pub(super) struct Rules(Vec<Rule>);

struct Rule {
    pattern: Regex,
    /// Such a rule brings nothing back: it ignores all that it does not match.
    is_negated: bool,
    is_for_folders: bool,
}

impl Rules {
    pub(super) fn parse(text: &str) -> io::Result<Self> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let lines = lines.chain([HIDDEN_TEMPLATES]).zip(1..);
        let rule = |(line, number): (&str, usize)| {
            Rule::parse(line).ok_or_else(|| {
                io::Error::other(format!(".helmignore:{number}: helm has no pattern `{line}`"))
            })
        };
        let rules = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        rules.map(rule).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn ignore(&self, path: &str, is_folder: bool) -> bool {
        self.0.iter().any(|rule| {
            let matches = (is_folder || !rule.is_for_folders) && rule.pattern.is_match(path);
            matches != rule.is_negated
        })
    }
}

impl Rule {
    fn parse(line: &str) -> Option<Self> {
        let (is_negated, is_for_folders) = (line.starts_with('!'), line.ends_with('/'));
        let glob = line.strip_prefix('!').unwrap_or(line);
        let glob = glob.strip_suffix('/').unwrap_or(glob);
        let start = if glob.contains('/') { "^" } else { "(^|/)" };
        let pattern = expression(glob.strip_prefix('/').unwrap_or(glob))?;
        let pattern = Regex::new(&format!("{start}{pattern}$")).ok()?;
        (!line.contains("**")).then_some(Self { pattern, is_negated, is_for_folders })
    }
}

/// A pattern of Go's `filepath.Match`, as a regular expression.
fn expression(glob: &str) -> Option<String> {
    let literal = |letter: char| format!(r"\x{{{:x}}}", u32::from(letter));
    let (mut letters, mut text, mut in_class) = (glob.chars(), String::new(), false);
    while let Some(letter) = letters.next() {
        match (letter, in_class) {
            ('\\', _) => text += &literal(letters.next()?),
            ('*', false) => text += "[^/]*",
            ('?', false) => text += "[^/]",
            ('[', false) | (']', true) => {
                in_class = !in_class;
                text.push(letter);
            }
            ('^', true) if text.ends_with('[') => text.push(letter),
            ('-', true) => text.push(letter),
            _ => text += &literal(letter),
        }
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_mean_what_they_mean_to_helm() {
        for (rules, path, ignored) in [
            ("*.bak", "deep/a.bak", true),
            ("*.bak", "a.bak2", false),
            ("\u{feff} a.txt \r\n", "a.txt", true),
            ("a.txt", "ba.txt", false),
            ("# a", "# a", false),
            ("/a.txt", "a.txt", true),
            ("/a.txt", "deep/a.txt", false),
            ("docs/*.md", "docs/a.md", true),
            ("docs/*.md", "docs/deep/a.md", false),
            ("docs/*.md", "deep/docs/a.md", false),
            ("ci/", "deep/ci/", true),
            ("ci/", "ci", false),
            ("a[b-d]?", "acx", true),
            ("a[^b-d]", "ac", false),
            (r"a\*", "ab", false),
            ("a{b,c}", "ab", false),
            ("!*.yaml", "a.txt", true),
            ("!*.yaml", "a.yaml", false),
            ("*.yaml\n!a.yaml", "a.yaml", true),
            ("", "templates/.a", true),
            ("", "templates/deep/.a", false),
        ] {
            let found = Rules::parse(rules).unwrap();
            let found = found.ignore(path.trim_end_matches('/'), path.ends_with('/'));
            assert_eq!(found, ignored, "{rules} on {path}");
        }
    }

    #[test]
    fn a_pattern_that_helm_refuses_is_named_by_its_line() {
        for pattern in ["**/a", "[a", "a\\"] {
            let error = Rules::parse(&format!("\n{pattern}")).err().unwrap().to_string();
            assert_eq!(error, format!(".helmignore:2: helm has no pattern `{pattern}`"));
        }
    }
}
