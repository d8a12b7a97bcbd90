//! Sets one key of a file, and leaves its comments, order and other values as they are.

use plumb_core::Problem;
use yaml_edit::{Mapping, YamlFile, YamlNode};

use super::{
    node::{Kind, Node},
    source::Source,
};

/// A value as a stack file holds it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Written<'a> {
    Plain(&'a str),
    /// A ciphertext, which goes under `secure`.
    Secure(&'a str),
}

/// The file with `key` set, at its top or in the map `under` a key at its top.
///
/// The result is read back, and refused unless that one value is all that changed.
pub(super) fn set(
    source: &Source,
    under: Option<&str>,
    key: &str,
    value: Written<'_>,
) -> Result<Source, Problem> {
    let (mut path, text) = (Vec::from_iter(under), value.text());
    path.push(key);
    let mut expected = source.root.clone();
    put(&mut expected, &path, value.to_node());
    path.extend(matches!(value, Written::Secure(_)).then_some("secure"));

    let json = source.path.extension().is_some_and(|extension| extension == "json");
    rewrite(source, &path, text, json)
        .filter(|text| !json || is_json(text.trim_start_matches('\u{feff}')))
        .and_then(|text| Source::parse(source.path.clone(), text).ok())
        .filter(|edited| edited.root == expected)
        .ok_or_else(|| {
            Problem::new(format!("cannot set `{key}` in {}", source.path.display()))
                .detail("The edit would have changed other values too, so the file was left alone.")
                .hint("if anchors, aliases or merges involve this key, write their values out")
        })
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

impl<'a> Written<'a> {
    fn text(self) -> &'a str {
        let (Self::Plain(text) | Self::Secure(text)) = self;
        text
    }

    fn to_node(self) -> Node {
        let text = Node { line: 0, kind: Kind::string(self.text().to_owned()) };
        match self {
            Self::Plain(_) => text,
            Self::Secure(_) => Node { line: 0, kind: Kind::Map(vec![("secure".into(), text)]) },
        }
    }
}

/// What the edit is meant to do, done to the values alone.
fn put(node: &mut Node, path: &[&str], value: Node) {
    let [key, rest @ ..] = path else {
        *node = value;
        return;
    };
    let mut entries = node.entries().unwrap_or_default().to_vec();
    let at = entries.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
        entries.push(((*key).to_owned(), Node { line: 0, kind: Kind::Map(Vec::new()) }));
        entries.len() - 1
    });
    put(&mut entries[at].1, rest, value);
    node.kind = Kind::Map(entries);
}

fn rewrite(source: &Source, path: &[&str], text: &str, json: bool) -> Option<String> {
    // The editor writes bare line feeds, and would take a byte order mark for part of a key.
    let body = source.text.trim_start_matches('\u{feff}');
    let mark = &source.text[..source.text.len() - body.len()];
    let crlf = body.contains("\r\n");
    let mut body = body.replace("\r\n", "\n");
    if !body.is_empty() && !body.ends_with('\n') {
        body.push('\n');
    }
    if source.root.is_empty() && !json {
        // Pulumi leaves `{}` in a file whose last key was removed.
        body = body.split_inclusive('\n').filter(|line| line.trim() != "{}").collect();
    }
    if Node::parse(&body).ok()?.is_null() {
        body += &nested(path, text, json);
        body.push('\n');
    } else {
        let file: YamlFile = body.parse().ok()?;
        graft(&file.document()?.as_mapping()?, path, text, json)?;
        body = file.to_string();
    }
    Some(format!("{mark}{}", if crlf { body.replace('\n', "\r\n") } else { body }))
}

fn graft(map: &Mapping, path: &[&str], text: &str, json: bool) -> Option<()> {
    let (key, rest) = path.split_first()?;
    let inner = map.get_mapping(*key).filter(|inner| match rest {
        [] => false,
        ["secure"] => inner.len() == 1 && inner.contains_key("secure"),
        _ => !inner.is_empty(),
    });
    if let Some(inner) = inner {
        return graft(&inner, rest, text, json);
    }
    let donor: YamlFile = nested(path, text, json || map.is_flow_style()).parse().ok()?;
    let (key, value): (YamlNode, YamlNode) = donor.document()?.as_mapping()?.iter().next()?;
    map.set(key, value);
    Some(())
}

/// `text` under the keys of `path`, as block YAML or as JSON.
fn nested(path: &[&str], text: &str, json: bool) -> String {
    let keys = path.iter().enumerate().rev();
    keys.fold(scalar(text, json), |inner, (depth, key)| match scalar(key, json) {
        key if json => format!("{{{key}: {inner}}}"),
        key if depth + 1 == path.len() => format!("{key}: {inner}"),
        key => format!("{key}:\n{}{inner}", "  ".repeat(depth + 1)),
    })
}

/// Bare where every YAML reader takes it for the same text, and else in double quotes.
fn scalar(text: &str, json: bool) -> String {
    let bare = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=+@".contains(c))
        && !text.ends_with(':')
        && plumb_core::yaml::document::<serde_json::Value>(text).is_ok_and(|read| read == text);
    if bare && !json {
        return text.to_owned();
    }
    // JSON's escapes are YAML's too, but YAML needs them for more characters.
    let unprintable =
        |c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c);
    let escape = |c| if unprintable(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    serde_json::Value::from(text).to_string().chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::{Written::*, *};

    fn edited(name: &str, text: &str, key: &str, value: Written<'_>) -> Result<String, Problem> {
        let source = Source::parse(name.into(), text.into())?;
        set(&source, Some("config"), key, value).map(|source| source.text)
    }

    #[test]
    fn comments_order_and_spellings_stay() {
        let mut text = "# top\nconfig:\n    # why\n    a:z: 1.10 # pinned\n    a:b: old # note\n\n# end\nother: [1,  2]\n".to_owned();
        for (key, value) in [("a:b", Plain("007")), ("a:c", Secure("v1:x==")), ("a:d", Plain("no"))]
        {
            text = edited("f.yaml", &text, key, value).unwrap();
        }
        insta::assert_snapshot!(text, @r#"
        # top
        config:
            # why
            a:z: 1.10 # pinned
            a:b: "007" # note
            a:c:
              secure: v1:x==
            a:d: "no"

        # end
        other: [1,  2]
        "#);
    }

    #[test]
    fn a_byte_order_mark_and_crlf_stay() {
        let text = edited("f.yaml", "\u{feff}config:\r\n  a:b: c\r\n", "a:d", Plain("e")).unwrap();
        assert_eq!(text, "\u{feff}config:\r\n  a:b: c\r\n  a:d: e\r\n");
    }

    #[test]
    fn any_value_can_be_set_in_any_layout() {
        let layouts = [
            "",
            "# only a comment",
            "---\n",
            "{}\n",
            "config:\n",
            "config: {}\n",
            "config: # none yet\nother: 1\n",
            "encryptionsalt: v1:a:b",
            "config: {a:x: 1}\n",
            "config:\n  a:x: 1",
            "config:\n  a:x: |\n    line\n",
            "config:\n  a:k:\n  a:x: 1\n",
            "config:\n  'a:k': old\n  a:x: 1\n",
            "config:\n  a:k: |\n    old\n    text\n  a:x: 1\n",
            "config:\n  a:k:\n    secure: old\n  a:x: 1\n",
            "config:\n  a:k: {secure: old}\n  a:x: 1\n",
            "config:\n  a:k:\n  - 1\n  - 2\n  a:x: 1\n",
            "config:\n  a:x:\n    deep:\n      - 1\nother: 1\n",
            "config:\n  a:k:\n    deep: 1\n    secure: x\nother: 1\n",
        ];
        let json = [
            "",
            "{}",
            "{\n\t\"config\": {\n\t\t\"a:x\": 1.10\n\t}\n}\n",
            "{\"config\": {\"a:k\": 1}}",
        ];
        let texts = [
            "",
            " x ",
            "null",
            "~",
            "a: b",
            "# c",
            "l1\nl2\n",
            "\"'\\",
            "é\u{1b}\u{85}\t😀",
            "[1]",
        ];
        let files =
            layouts.map(|it| ("f.yaml", it)).into_iter().chain(json.map(|it| ("f.json", it)));
        let mut refused = Vec::new();
        for (name, layout) in files {
            for value in texts.map(Plain).into_iter().chain([Secure("v1:a+/=:b")]) {
                // `set` succeeds only if the result reads back as intended.
                if edited(name, layout, "a:k", value).is_err() {
                    refused.push((layout, value));
                }
            }
        }
        assert!(refused.is_empty(), "{refused:?}");
    }

    #[test]
    fn an_edit_that_an_alias_would_spread_is_refused() {
        let text = "config:\n  a:k: &shared old\n  a:x: *shared\n";
        assert!(edited("f.yaml", text, "a:k", Plain("new")).is_err());
    }
}
