//! Values as text that every YAML reader, or every JSON reader, reads back the same.

use serde_json::Value as Json;

use super::node::{Kind, Node};

/// On one line. It is JSON, and so also YAML.
pub(super) fn flow(node: &Node) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match &node.kind {
        Kind::Scalar { value: Json::String(text), .. } => quoted(text),
        Kind::Scalar { value: Json::Null, .. } => "null".into(),
        Kind::Scalar { text, .. } => text.clone(),
        Kind::List(items) => format!("[{}]", joined(items.iter().map(flow).collect())),
        Kind::Map(entries) => {
            let entry = |(key, node): &(String, Node)| format!("{}: {}", quoted(key), flow(node));
            format!("{{{}}}", joined(entries.iter().map(entry).collect()))
        }
    }
}

/// As JSON with a line for each value, indented by `step`.
pub(super) fn json(node: &Node, step: &str) -> String {
    let ([open, close], parts): (_, Vec<_>) = match &node.kind {
        Kind::List(items) if !items.is_empty() => {
            (['[', ']'], items.iter().map(|item| json(item, step)).collect())
        }
        Kind::Map(entries) if !entries.is_empty() => {
            let entry = |(key, it): &(String, Node)| format!("{}: {}", quoted(key), json(it, step));
            (['{', '}'], entries.iter().map(entry).collect())
        }
        _ => return flow(node),
    };
    let inner = parts.join(",\n").replace('\n', &format!("\n{step}"));
    format!("{open}\n{step}{inner}\n{close}")
}

/// As indented YAML, with no final line end.
pub(super) fn block(node: &Node) -> String {
    let indented = |node| block(node).replace('\n', "\n  ");
    let lines: Vec<_> = match &node.kind {
        Kind::Scalar { value: Json::String(text), .. } => return scalar(text),
        _ if is_inline(node) => return flow(node),
        Kind::List(items) => items.iter().map(|item| format!("- {}", indented(item))).collect(),
        _ => (node.entries().unwrap_or_default().iter())
            .map(|(key, item)| {
                let gap = if is_inline(item) { " " } else { "\n  " };
                format!("{}:{gap}{}", scalar(key), indented(item))
            })
            .collect(),
    };
    lines.join("\n")
}

/// JSON with the escapes that Pulumi uses, since a program may pass the text on as it is.
pub(super) fn for_program(json: &Json) -> String {
    escaped(&json.to_string(), |c| "<>&\u{2028}\u{2029}".contains(c))
}

fn is_inline(node: &Node) -> bool {
    node.text().is_some() || node.is_empty()
}

/// Bare where every YAML reader takes it for the same text, and else in double quotes.
fn scalar(text: &str) -> String {
    let bare = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=+@".contains(c))
        && !text.ends_with(':')
        && plumb_core::yaml::document::<Json>(text).is_ok_and(|read| read == text);
    if bare { text.to_owned() } else { quoted(text) }
}

fn quoted(text: &str) -> String {
    // JSON's escapes are YAML's too, but YAML needs them for more characters.
    let unprintable =
        |c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c);
    escaped(&Json::from(text).to_string(), unprintable)
}

fn escaped(json: &str, needs_it: impl Fn(char) -> bool) -> String {
    let escape = |c| if needs_it(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    json.chars().map(escape).collect()
}
