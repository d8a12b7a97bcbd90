//! An outline in the languages of Graphviz and Mermaid. Only labels hold a user's text.

use super::{Outline, outline::Node, text::printable, words};

pub(crate) fn dot(outline: &Outline) -> String {
    // Graphviz reads backslashes and HTML's entities in a label.
    let escape = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
    let nodes = labels(outline, escape)
        .map(|(at, [kind, name])| format!("  r{at} [label=\"{kind}\\n{name}\"];\n"));
    let edges = outline.edges().map(|(from, to, is_child)| {
        format!("  r{from} -> r{to}{};\n", if is_child { " [style=dashed]" } else { "" })
    });
    let body: String = nodes.chain(edges).collect();
    format!("digraph stack {{\n  rankdir=LR;\n  node [shape=box, style=rounded];\n{body}}}")
}

pub(crate) fn mermaid(outline: &Outline) -> String {
    // A label may hold Markdown, HTML, icons, formulas and directives, all of which take punctuation.
    let code = |c: char| match c.is_ascii_punctuation() && !"-./".contains(c) {
        true => format!("#{};", u32::from(c)),
        false => c.into(),
    };
    // Formulas and icons are found even in coded text, unless something invisible parts their signs.
    let parted = |text: &str| text.replace('$', "$\u{2060}").replace(":fa-", ":\u{2060}fa-");
    let nodes = labels(outline, |text| parted(text).chars().map(code).collect());
    let nodes = nodes.map(|(at, label)| match label.join("<br>") {
        // So is Markdown, except in a block of HTML.
        label if label.contains('#') => format!("\n  r{at}[\"<div>{label}</div>\"]"),
        label => format!("\n  r{at}[\"{label}\"]"),
    });
    let edges = outline.edges().map(|(from, to, is_child)| {
        format!("\n  r{from} {} r{to}", if is_child { "-.->" } else { "-->" })
    });
    format!("flowchart LR{}", nodes.chain(edges).collect::<String>())
}

/// Each node's place, kind and name.
fn labels(
    outline: &Outline,
    escape: impl Fn(&str) -> String,
) -> impl Iterator<Item = (usize, [String; 2])> {
    let label = move |node: &Node| {
        [words::kind(&node.urn), node.urn.name()].map(|it| escape(&printable(it)))
    };
    outline.0.iter().map(label).enumerate()
}
