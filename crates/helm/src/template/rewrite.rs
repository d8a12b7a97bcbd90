//! Rewrites a Go template so that its calls to chance and to the cluster go through plumb.
//!
//! `f a b` becomes `list "f" "place" a b | …`, which also holds for an argument that is piped in.
//! Lines keep their numbers. What does not parse is left for helm to complain of.

use std::collections::HashMap;

use super::{functions, prelude};

#[derive(Debug, Default)]
pub(super) struct Rewritten {
    pub(super) text: String,
    /// Whether it has a call that draws.
    pub(super) draws: bool,
    /// Whether it reads the list of APIs otherwise than by `Has`.
    pub(super) reads_apis: bool,
}

pub(super) fn rewrite(text: &str) -> Rewritten {
    let mut rewriter = Rewriter::default();
    let mut rest = text;
    while let Some(at) = rest.find("{{") {
        rewriter.result.text += &rest[..at + 2];
        rest = rewriter.action(&rest[at + 2..]);
    }
    rewriter.result.text += rest;
    rewriter.result
}

#[derive(Default)]
struct Rewriter<'a> {
    result: Rewritten,
    /// The name of the last `define`, and how many blocks are open from it inward.
    definition: Option<(&'a str, usize)>,
    /// How often each function has been called in each definition.
    calls: HashMap<(&'a str, &'a str), usize>,
}

impl<'a> Rewriter<'a> {
    /// Copies one action, and returns the text from its closing braces on.
    fn action(&mut self, mut rest: &'a str) -> &'a str {
        // What is to follow the command that is under way, at each depth of parentheses.
        let mut endings = vec![None];
        let mut before = ["", ""];
        loop {
            let (token, after) = token(rest);
            let is_last = token.is_empty() || (token == "-" && after.starts_with("}}"));
            if (is_last || token == "|" || token == ")")
                && let Some(ending) = endings.last_mut().and_then(Option::take)
            {
                self.result.text += &format!(" | {ending} ");
            }
            match token {
                _ if is_last => return rest,
                "(" => endings.push(None),
                ")" if endings.len() > 1 => drop(endings.pop()),
                _ => {}
            }
            let heads_command = matches!(
                before,
                [_, "" | "(" | "|" | "=" | "if" | "with" | "range"] | ["template" | "block", _]
            );
            let ending = self.word(token, heads_command);
            if let Some(slot) = endings.last_mut().filter(|_| ending.is_some()) {
                *slot = ending;
            }
            if !token.trim().is_empty() && token != "-" {
                self.follow_blocks(before[1], token);
                before = [before[1], token];
            }
            rest = after;
        }
    }

    /// Writes one token, and returns what must follow the command that it heads.
    fn word(&mut self, word: &'a str, heads_command: bool) -> Option<String> {
        let (name, fields) = word.split_at(word.find('.').unwrap_or(word.len()));
        let is_chain = word.starts_with(['.', '$']);
        let (head, ending) = match (functions::named(name), word) {
            (Some(function), _) if function.parameters.is_empty() => {
                let message = self.draw(name);
                (format!("({message} | {}){fields}", prelude::draw(function)), None)
            }
            (Some(function), _) if heads_command => {
                (self.draw(name), Some(prelude::draw(function)))
            }
            (_, "lookup") if heads_command => (r#"list "lookup" """#.into(), Some(prelude::ask())),
            (_, "tpl") if heads_command => {
                (r#"list "tpl" """#.into(), Some(r#"include "plumb.tpl""#.into()))
            }
            // Their order is otherwise left to chance.
            (_, "keys") if heads_command => (word.into(), Some("sortAlpha".into())),
            _ if is_chain && heads_command && word.ends_with(".APIVersions.Has") => {
                (r#"list "has" """#.into(), Some(prelude::ask()))
            }
            _ => {
                self.result.reads_apis |= is_chain && word.contains(".APIVersions");
                self.result.text += word;
                return None;
            }
        };
        self.result.text += &head;
        ending
    }

    /// The start of the message for a call. Its place outlasts edits to other definitions.
    fn draw(&mut self, function: &'a str) -> String {
        self.result.draws = true;
        let definition = self.definition.map_or("", |(name, _)| name.trim_matches(['"', '`']));
        let count = self.calls.entry((definition, function)).or_default();
        *count += 1;
        format!(r#"list "{function}" {}"#, serde_json::Value::from(format!("{definition}#{count}")))
    }

    fn follow_blocks(&mut self, previous: &str, token: &'a str) {
        self.definition = match (self.definition, previous, token) {
            (_, "define", name) => Some((name, 1)),
            (Some((name, open)), "", "if" | "with" | "range" | "block") => Some((name, open + 1)),
            (Some((name, open)), "", "end") => (open > 1).then_some((name, open - 1)),
            (unchanged, ..) => unchanged,
        };
    }
}

/// The next token in an action, and what follows it. It is empty at the action's end.
fn token(text: &str) -> (&str, &str) {
    let through = |from: usize, end: &str| text[from..].find(end).map(|at| from + at + end.len());
    let length = match text.chars().next() {
        None => Some(0),
        _ if text.starts_with("}}") => Some(0),
        _ if text.starts_with("/*") => through(2, "*/"),
        Some('`') => through(1, "`"),
        Some(quote @ ('"' | '\'')) => {
            let mut escaped = false;
            let closes = |c: char| {
                !std::mem::replace(&mut escaped, false) && {
                    escaped = c == '\\';
                    c == quote
                }
            };
            text[1..].find(closes).map(|at| at + 2)
        }
        Some(first) if !is_in_word(first) => Some(first.len_utf8()),
        Some(_) => text.find(|c| !is_in_word(c)),
    };
    text.split_at(length.unwrap_or(text.len()))
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rewritten text, with our pipelines in short.
    fn short(text: &str) -> String {
        let mut text = rewrite(text).text.replace(&prelude::ask(), "ASK");
        for function in functions::CHANCE {
            text = text.replace(&prelude::draw(function), "DRAW");
        }
        text.replace('"', "'").split(' ').filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_call_is_rewritten_wherever_it_stands() {
        for (text, expected) in [
            ("{{randAlpha 3}}", "{{list 'randAlpha' '#1' 3 | DRAW }}"),
            ("{{- $a:=3|randAlpha|upper -}}", "{{- $a:=3|list 'randAlpha' '#1' | DRAW |upper -}}"),
            ("{{- randInt -1 2 -}}", "{{- list 'randInt' '#1' -1 2 | DRAW -}}"),
            (
                "{{ bcrypt (randAlpha (len `)`)) }}",
                "{{ list 'bcrypt' '#1' (list 'randAlpha' '#1' (len `)`) | DRAW ) | DRAW }}",
            ),
            ("{{ add 1 now.Unix }}", "{{ add 1 (list 'now' '#1' | DRAW).Unix }}"),
            ("{{ else if lookup $a }}", "{{ else if list 'lookup' '' $a | ASK }}"),
            ("{{ template `x` keys . }}", "{{ template `x` keys . | sortAlpha }}"),
            ("{{ range $a, $b := keys . }}", "{{ range $a, $b := keys . | sortAlpha }}"),
            ("{{ if $.Capabilities.APIVersions.Has 1 }}", "{{ if list 'has' '' 1 | ASK }}"),
        ] {
            assert_eq!(short(text), expected);
        }
    }

    #[test]
    fn what_only_looks_like_a_call_stays() {
        for text in [
            r#"now {{ .now $now .a.lookup "now \" }} now" '"' nowhere }} uuidv4"#,
            "{{- /* }} {{ now */ -}} {{ `\nnow` }}",
            "{{ \"now",
            "{{ ) é",
        ] {
            let rewritten = rewrite(text);
            assert_eq!((&*rewritten.text, rewritten.draws), (text, false));
        }
    }

    #[test]
    fn calls_are_counted_within_their_definition() {
        let text = "{{ now }}{{ define `a` }}{{ if 1 }}{{ else if 2 }}{{ end }}{{ now }}{{- end }}{{ now }}";
        let places: Vec<_> =
            short(text).split('\'').filter(|it| it.contains('#')).map(String::from).collect();
        assert_eq!(places, ["#1", "a#1", "#2"]);
    }

    #[test]
    fn any_other_use_of_the_apis_is_noticed() {
        assert!(!rewrite("{{ .Capabilities.APIVersions.Has `v1` }}").reads_apis);
        assert!(rewrite("{{ range .Capabilities.APIVersions }}").reads_apis);
        assert!(rewrite("{{ (first .).Capabilities.APIVersions.Has `v1` }}").reads_apis);
    }
}
