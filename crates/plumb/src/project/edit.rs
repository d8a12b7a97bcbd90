//! Changes a file's values, and leaves its comments, its order and all else as they are.

use yaml_edit::{Mapping, Sequence, YamlFile, YamlNode};

use super::{
    node::{Kind, Node},
    render,
    source::Source,
};

/// How new values are written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Block,
    Flow,
}

/// The file, changed so that it holds `wanted`.
///
/// The result is read back. `None` if it holds anything else, as when an alias spreads a change.
pub(super) fn rewritten(source: &Source, wanted: &Node) -> Option<Source> {
    // The editor writes bare line feeds, and would take a byte order mark for part of a key.
    let body = source.text.trim_start_matches('\u{feff}');
    let (mark, crlf) = (&source.text[..source.text.len() - body.len()], body.contains("\r\n"));
    let body = body.replace("\r\n", "\n").replace('\r', "\n");
    let checked = |body: String| {
        let text = format!("{mark}{}\n", body.strip_suffix('\n').unwrap_or(&body));
        let text = if crlf { text.replace('\n', "\r\n") } else { text };
        let edited = Source::parse(source.path.clone(), text).ok()?;
        (edited.root.to_json() == wanted.to_json()).then_some(edited)
    };
    if source.is_json() {
        return as_json(&body, wanted).and_then(checked);
    }
    let body = without_fillers(&body, source.root.is_empty());
    [Style::Block, Style::Flow]
        .into_iter()
        .find_map(|style| checked(as_yaml(&body, wanted, style)?))
}

/// JSON has no comments to keep, so it is written anew, with the indentation that it had.
fn as_json(body: &str, wanted: &Node) -> Option<String> {
    let is_json = |text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    let mut margins = body.lines().map(|line| &line[..line.len() - line.trim_start().len()]);
    let step = margins.find(|margin| !margin.is_empty()).unwrap_or("  ");
    (body.trim().is_empty() || is_json(body)).then(|| render::json(wanted, step))
}

/// Drops the lines that stand for nothing where the editor would not fill them, or would take the
/// comment above them along. One that is still wanted is put back, on its key's line.
fn without_fillers(body: &str, is_empty: bool) -> String {
    let (mut kept, mut after_comment) = (String::new(), false);
    for line in body.lines() {
        match line.trim() {
            "{}" | "null" | "~" | "..." if is_empty => continue,
            "{}" | "[]" if after_comment => continue,
            "" => {}
            text => after_comment = text.starts_with('#'),
        }
        kept.extend([line, "\n"]);
    }
    kept
}

fn as_yaml(body: &str, wanted: &Node, style: Style) -> Option<String> {
    let old = Node::parse(body).ok()?;
    if old.is_null() {
        return Some(format!("{body}{}", style.render(wanted)));
    }
    let file: YamlFile = body.parse().ok()?;
    style.in_map(&file.document()?.as_mapping()?, old.entries()?, wanted.entries()?)?;
    Some(file.to_string())
}

impl Style {
    fn render(self, node: &Node) -> String {
        if self == Self::Flow { render::flow(node) } else { render::block(node) }
    }

    /// `node` in the editor's form.
    fn donor(self, node: Kind) -> Option<YamlFile> {
        self.render(&node.into()).parse().ok()
    }

    /// Edits inside a list or map that stays one. `None` if `written` has to be replaced instead.
    fn inside(self, written: Option<YamlNode>, old: &Node, new: &Node) -> Option<()> {
        let written = written?;
        // What goes into a bare `{}` or `[]` is better off on lines of its own.
        if old.is_empty() && !written.to_string().trim().contains('\n') {
            return None;
        }
        match (written, &old.kind, &new.kind) {
            (YamlNode::Mapping(map), Kind::Map(old), Kind::Map(new)) => self.in_map(&map, old, new),
            (YamlNode::Sequence(list), Kind::List(old), Kind::List(new)) => {
                self.in_list(&list, old, new)
            }
            _ => None,
        }
    }

    fn in_map(self, map: &Mapping, old: &[(String, Node)], new: &[(String, Node)]) -> Option<()> {
        let style = if map.is_flow_style() { Self::Flow } else { self };
        // The file's own key, which may be a number or a boolean to the editor.
        let spelled = |key: &str| {
            map.keys().find(|it| it.as_scalar().is_some_and(|scalar| scalar.as_string() == key))
        };
        for (key, node) in new {
            let before = old.iter().find(|(name, _)| name == key).map(|(_, node)| node);
            if before == Some(node) {
                continue;
            }
            let written = spelled(key).and_then(|key| map.get(key));
            if before.and_then(|before| style.inside(written, before, node)).is_none() {
                let donor = style.donor(Kind::Map(vec![(key.clone(), node.clone())]))?;
                let (fresh, value) = donor.document()?.as_mapping()?.iter().next()?;
                map.set(spelled(key).unwrap_or(fresh), value);
            }
        }
        for (key, _) in old.iter().filter(|(key, _)| new.iter().all(|(name, _)| name != key)) {
            map.remove(spelled(key)?)?;
        }
        Some(())
    }

    fn in_list(self, list: &Sequence, old: &[Node], new: &[Node]) -> Option<()> {
        let style = if list.is_flow_style() { Self::Flow } else { self };
        let mut old: Vec<_> = old.iter().collect();
        while old.len() > new.len() {
            let gone = old.iter().zip(new).take_while(|(old, new)| **old == *new).count();
            old.remove(gone);
            list.remove(gone)?;
        }
        for (index, node) in new.iter().enumerate() {
            let before = old.get(index).copied();
            if before
                .is_some_and(|it| it == node || style.inside(list.get(index), it, node).is_some())
            {
                continue;
            }
            let donor = style.donor(Kind::List(vec![node.clone()]))?;
            let item = donor.document()?.as_sequence()?.first()?;
            if before.is_some() {
                list.set(index, item).then_some(())?;
            } else {
                list.push(item);
            }
        }
        Some(())
    }
}
