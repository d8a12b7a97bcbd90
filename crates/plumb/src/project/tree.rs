//! Places inside a value, as `--path` reaches them.

use plumb_core::{Problem, Segment};

use super::node::{Kind, Node};

/// A new list may begin at a later index, with nulls before it.
const MAX_FIRST_INDEX: usize = 1000;

impl Node {
    /// The value at `path`. A secret has no inside.
    pub(super) fn at(&self, path: &[Segment]) -> Option<&Self> {
        path.iter().try_fold(self, |node, segment| {
            let position = node.position(segment)?;
            match &node.kind {
                Kind::List(items) => items.get(position),
                Kind::Map(entries) => entries.get(position).map(|(_, node)| node),
                Kind::Scalar { .. } => None,
            }
        })
    }

    /// Sets the value at `path`, and makes the maps and lists on the way where there is nothing.
    pub(super) fn put(&mut self, path: &[Segment], value: Self) -> Result<(), Problem> {
        let Some((segment, rest)) = path.split_first() else {
            self.kind = value.kind;
            return Ok(());
        };
        if self.is_null() {
            self.kind = match segment {
                Segment::Key(_) => Kind::Map(Vec::new()),
                Segment::Index(index @ ..=MAX_FIRST_INDEX) => {
                    Kind::List(vec![Self::null(); *index])
                }
                Segment::Index(_) => Kind::List(Vec::new()),
            };
        }
        let (known, is_leaf) = (self.position(segment), self.is_leaf());
        let slot = match (&mut self.kind, segment) {
            (Kind::Map(entries), Segment::Key(key)) if !is_leaf => {
                let position = known.unwrap_or_else(|| {
                    entries.push((key.clone(), Self::null()));
                    entries.len() - 1
                });
                &mut entries[position].1
            }
            (Kind::List(items), Segment::Index(index)) => {
                if *index > items.len() {
                    return Err(Problem::new(format!("index {index} is beyond the list's end"))
                        .hint(format!("to add an item, use index {}", items.len())));
                }
                items.resize(items.len().max(index + 1), Self::null());
                &mut items[*index]
            }
            (_, Segment::Key(key)) => return Err(not_a("map", &format!("`{key}`"))),
            (_, Segment::Index(index)) => return Err(not_a("list", &format!("`[{index}]`"))),
        };
        slot.put(rest, value)?;
        self.refuse_false_secret()
    }

    /// Removes the value at `path`, if there is one. Later items of a list move up.
    pub(super) fn remove(&mut self, path: &[Segment]) -> Result<(), Problem> {
        let Some((segment, rest)) = path.split_first() else { return Ok(()) };
        let Some(position) = self.position(segment) else { return Ok(()) };
        match (&mut self.kind, rest) {
            (Kind::List(items), []) => drop(items.remove(position)),
            (Kind::Map(entries), []) => drop(entries.remove(position)),
            (Kind::List(items), _) => items[position].remove(rest)?,
            (Kind::Map(entries), _) => entries[position].1.remove(rest)?,
            (Kind::Scalar { .. }, _) => {}
        }
        self.refuse_false_secret()
    }

    /// Whether this is a scalar or a secret.
    pub(super) fn is_leaf(&self) -> bool {
        self.text().is_some() || self.ciphertext().is_some()
    }

    /// Every scalar and secret, in order.
    pub(super) fn leaves_mut(&mut self) -> Vec<&mut Self> {
        if self.is_leaf() {
            return vec![self];
        }
        match &mut self.kind {
            Kind::List(items) => items.iter_mut().flat_map(Self::leaves_mut).collect(),
            Kind::Map(entries) => entries.iter_mut().flat_map(|it| it.1.leaves_mut()).collect(),
            Kind::Scalar { .. } => Vec::new(),
        }
    }

    fn position(&self, segment: &Segment) -> Option<usize> {
        match (&self.kind, segment) {
            _ if self.is_leaf() => None,
            (Kind::Map(entries), Segment::Key(key)) => entries.iter().position(|it| it.0 == *key),
            (Kind::List(items), Segment::Index(index)) => (*index < items.len()).then_some(*index),
            _ => None,
        }
    }

    fn refuse_false_secret(&self) -> Result<(), Problem> {
        if self.ciphertext().is_some() { Err(false_secret()) } else { Ok(()) }
    }
}

pub(super) fn false_secret() -> Problem {
    Problem::new("a map whose only key is `secure` would be read as an encrypted value")
        .hint("give the map another key as well")
}

fn not_a(kind: &str, segment: &str) -> Problem {
    Problem::new(format!("the value before {segment} is not a {kind}"))
        .hint("to replace that value, first remove it with `plumb config rm --path`")
}

#[cfg(test)]
mod tests {
    use plumb_core::PropertyPath;

    use super::*;

    fn after(text: &str, path: &str, value: Option<&str>) -> String {
        let (mut node, PropertyPath(path)) = (Node::parse(text).unwrap(), path.parse().unwrap());
        let done = match value {
            Some(value) => node.put(&path, Node::parse(value).unwrap()),
            None => node.remove(&path),
        };
        done.map_or_else(|problem| problem.message, |()| node.to_json().to_string())
    }

    #[test]
    fn maps_and_lists_are_made_on_the_way() {
        for (text, path, expected) in [
            ("", "a[0].b", r#"{"a":[{"b":"x"}]}"#),
            ("", "[2]", r#"[null,null,"x"]"#),
            ("[1]", "[1]", r#"[1,"x"]"#),
            ("[1, 2]", "[0]", r#"["x",2]"#),
            ("[1]", "[2]", "index 2 is beyond the list's end"),
            ("", "[99999999999]", "index 99999999999 is beyond the list's end"),
            ("a: 1", "a.b", "the value before `b` is not a map"),
            ("a: {secure: s}", "a.b", "the value before `b` is not a map"),
            ("a: {}", "a[0]", "the value before `[0]` is not a list"),
        ] {
            assert_eq!(after(text, path, Some("x")), expected);
        }
    }

    #[test]
    fn removing_what_is_not_there_changes_nothing() {
        assert_eq!(after("a: [1, 2, 3]", "a[1]", None), r#"{"a":[1,3]}"#);
        for path in ["b", "a[1]", "a.b", "a[0].secure"] {
            assert_eq!(after("a: [{secure: s}]", path, None), r#"{"a":[{"secure":"s"}]}"#);
        }
    }

    #[test]
    fn no_edit_turns_plain_text_into_a_ciphertext() {
        assert_eq!(after("", "a.secure", Some("x")), false_secret().message);
        assert_eq!(after("a: {secure: x, b: 1}", "a.b", None), false_secret().message);
        assert_eq!(after("", "a.secure", Some("true")), r#"{"a":{"secure":true}}"#);
    }
}
