//! What the annotation `pulumi.com/waitFor` asks for.

use jsonpath_rust::{
    parser::{model::JpQuery, parse_json_path},
    query::js_path_process,
};
use serde_json::Value as Json;

use super::{Verdict, by_condition};

/// The parser of paths recurses and backtracks, so what it is given must be short and shallow.
const MAX_BYTES: usize = 1024;
const MAX_NESTING: usize = 4;

pub(crate) enum Expectation {
    Condition { kind: String, status: String },
    Field { path: String, query: JpQuery, value: Option<String> },
}

impl Expectation {
    /// One expression, or a JSON array of them. The error says what is wrong.
    pub(crate) fn parse_all(text: &str) -> Result<Vec<Self>, String> {
        if !text.trim_start().starts_with('[') {
            return Ok(vec![Self::parse(text)?]);
        }
        match serde_json::from_str::<Vec<String>>(text) {
            Ok(all) if all.is_empty() => Err("The array is empty.".into()),
            Ok(all) => all.iter().map(|it| Self::parse(it)).collect(),
            Err(_) => Err("It is not a JSON array of texts.".into()),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES || nesting(text) > MAX_NESTING {
            return Err(format!(
                "An expression may have {MAX_BYTES} bytes, and {MAX_NESTING} levels of brackets."
            ));
        }
        let expectation = match text.trim().split_once('=') {
            Some(("condition", rest)) => Self::condition(rest),
            Some(("jsonpath", rest)) => Self::field(rest),
            _ => None,
        };
        expectation.ok_or_else(|| format!("`{text}` is not a valid expression."))
    }

    fn condition(text: &str) -> Option<Self> {
        let (kind, status) = text.split_once('=').unwrap_or((text, "True"));
        let is_word = |it: &str| !it.is_empty() && !it.contains(['=', ' ']);
        (is_word(kind) && is_word(status))
            .then(|| Self::Condition { kind: kind.into(), status: status.into() })
    }

    /// A brace may stand inside the path's quotes or in the value, so each is tried as its end.
    fn field(text: &str) -> Option<Self> {
        let text = text.strip_prefix('{')?;
        text.match_indices('}').find_map(|(end, _)| {
            let (path, rest) = (&text[..end], &text[end + 1..]);
            let value = match rest {
                "" => None,
                _ => Some(
                    rest.strip_prefix('=').filter(|it| !it.is_empty() && !it.starts_with('='))?,
                ),
            };
            let steps = Some(path.strip_prefix('$').unwrap_or(path)).filter(|it| !it.is_empty())?;
            let parse = |steps: &str| parse_json_path(&format!("${steps}")).ok();
            let query = parse(steps).or_else(|| parse(&bracketed(steps)))?;
            Some(Self::Field { path: path.into(), query, value: value.map(Into::into) })
        })
    }

    /// What a field holds is never quoted, since it may be a secret.
    pub(super) fn verdict(&self, object: &Json) -> Verdict {
        let (path, query, value) = match self {
            Self::Condition { kind, status } => return by_condition(object, kind, status),
            Self::Field { path, query, value } => (path, query, value),
        };
        let first = js_path_process(query, object).into_iter().flatten().next().map(|it| it.val());
        match (first, value) {
            (None | Some(Json::Null), _) => Verdict::Waiting(format!("it has no `{path}` yet")),
            (Some(_), None) => Verdict::Ready,
            (Some(Json::Array(_) | Json::Object(_)), Some(_)) => {
                Verdict::Failed(format!("`{path}` is a list or a map, which no value can equal"))
            }
            (Some(found), Some(value)) => {
                match found.as_str().map_or_else(|| found.to_string(), Into::into) == *value {
                    true => Verdict::Ready,
                    false => Verdict::Waiting(format!("`{path}` is not `{value}` yet")),
                }
            }
        }
    }
}

/// The most brackets that are open at once. A quoted one may open, and never closes.
fn nesting(text: &str) -> usize {
    let (mut open, mut most, mut quote, mut is_escaped) = (0_usize, 0, None, false);
    for c in text.chars() {
        match c {
            '\'' | '"' if !is_escaped && quote.is_none_or(|it| it == c) => {
                quote = quote.xor(Some(c))
            }
            '(' | '[' => open += 1,
            ')' | ']' if quote.is_none() => open = open.saturating_sub(1),
            _ => {}
        }
        (most, is_escaped) = (most.max(open), c == '\\' && !is_escaped);
    }
    most
}

/// kubectl takes `.my-key` and `.tls\.crt` for what RFC 9535 writes in brackets.
fn bracketed(steps: &str) -> String {
    let (mut result, mut rest) = (String::new(), steps);
    while let Some(at) = rest.find(['.', '[']) {
        if rest[at..].starts_with('[') {
            let end = rest[at..].find(']').map_or(rest.len(), |end| at + end + 1);
            result += &rest[..end];
            rest = &rest[end..];
            continue;
        }
        let tail = &rest[at + 1..];
        let ends = |(end, _): &(usize, &str)| !tail[..*end].ends_with('\\');
        let end = tail.match_indices(['.', '[']).find(ends).map_or(tail.len(), |(end, _)| end);
        result += &match &tail[..end] {
            name @ ("" | "*") => format!("{}.{name}", &rest[..at]),
            name => format!("{}['{}']", &rest[..at], name.replace("\\.", ".")),
        };
        rest = &tail[end..];
    }
    result + rest
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::Criterion, *};

    #[test]
    fn every_expression_must_hold() {
        let object = json!({"status": {"phase": "a}=b", "size": 3, "my-map": {"a.b": [1]}, "conditions": [{"type": "Synced", "status": "False"}]}});
        let waiting = |reason: &str| Verdict::Waiting(reason.into());
        for (text, expected) in [
            ("condition=synced=false", Verdict::Ready),
            ("condition=Synced", waiting("`Synced` is False")),
            ("jsonpath={.status.phase}", Verdict::Ready),
            ("jsonpath={.status.phase}=a}=b", Verdict::Ready),
            (r"jsonpath={.status.my-map.a\.b[0]}=1", Verdict::Ready),
            ("jsonpath={.status.size}=3", Verdict::Ready),
            ("jsonpath={.status.size}=4", waiting("`.status.size` is not `4` yet")),
            (r#"jsonpath={.status.conditions[?(@.type=="Synced")].status}=False"#, Verdict::Ready),
            (r#"["jsonpath={.status}", "jsonpath={.spec}"]"#, waiting("it has no `.spec` yet")),
            (
                "jsonpath={.status}=a",
                Verdict::Failed("`.status` is a list or a map, which no value can equal".into()),
            ),
        ] {
            let asked = Criterion::Asked(Expectation::parse_all(text).unwrap());
            assert_eq!(asked.verdict(&object), expected, "{text}");
        }
    }

    #[test]
    fn a_long_or_deep_expression_is_refused() {
        let deep =
            |levels| format!("jsonpath={{.a[?{}@.b{}]}}", "(".repeat(levels), ")".repeat(levels));
        assert!(Expectation::parse_all(&deep(MAX_NESTING - 1)).is_ok());
        for text in [deep(MAX_NESTING), deep(400), format!("condition={}", "a".repeat(MAX_BYTES))] {
            assert!(Expectation::parse_all(&text).err().unwrap().contains("levels of brackets"));
        }
    }

    proptest::proptest! {
        #[test]
        fn any_key_can_be_waited_for_as_kubectl_spells_it(
            key in "[a-z][a-z0-9./-]{0,8}[a-z]",
            value in "[a-z}{][a-z}{=é]{0,6}",
        ) {
            let text = format!("jsonpath={{.status.{}}}={value}", key.replace('.', r"\."));
            let asked = Criterion::Asked(Expectation::parse_all(&text).unwrap());
            assert_eq!(asked.verdict(&json!({"status": {&key: value}})), Verdict::Ready);
            assert_ne!(asked.verdict(&json!({"status": {&key: "0"}})), Verdict::Ready);
        }

        #[test]
        fn no_text_upsets_the_parser(
            text in r#"(jsonpath=\{|condition=|\[")([a-b0-9é.$@*?:,=!<&|'"\\ \[\](){}-]|length|99999999999999999999){0,16}\}?"#
        ) {
            crate::laws::wait_for(&text);
        }
    }

    #[test]
    fn a_malformed_expression_is_refused() {
        for text in [
            "Ready",
            "condition=",
            "condition=a=",
            "jsonpath=.a",
            "jsonpath={}",
            "jsonpath={.a[}",
            "jsonpath={.a}b",
            "jsonpath={.a}==b",
            "[]",
            "[1]",
            r#"["a"]"#,
        ] {
            assert!(Expectation::parse_all(text).is_err(), "{text}");
        }
    }
}
