//! A configuration key, and perhaps a place inside its value.

use std::fmt;

use plumb_core::{MAX_DEPTH, Problem, ProjectName, PropertyPath, Segment};

use super::key::Key;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) key: Key,
    /// Empty for the whole value.
    pub(crate) path: Vec<Segment>,
}

impl Address {
    /// Reads `ns:name`, or `as_path` also `ns:name.inner[0]["a.b"]`.
    pub(crate) fn parse(text: &str, as_path: bool, project: &ProjectName) -> Result<Self, Problem> {
        if !as_path {
            return Key::parse(text, project).map(Self::from);
        }
        // The project's name may hold a dot, and a key further in may hold a colon.
        let own = text.strip_prefix(project.as_str()).filter(|rest| rest.starts_with(':'));
        let from = own.map_or(0, |rest| text.len() - rest.len());
        let head = text[from..].find(['.', '[']).map_or(text, |end| &text[..from + end]);
        let (namespace, path) = text.split_at(head.rfind(':').map_or(0, |colon| colon + 1));
        let PropertyPath(path) = path.parse()?;
        match path.split_first() {
            _ if path.len() > MAX_DEPTH / 2 => {
                Err(Problem::new(format!("a path may have at most {} parts", MAX_DEPTH / 2)))
            }
            Some((Segment::Key(name), path)) if !name.contains(':') => Ok(Self {
                key: Key::parse(&format!("{namespace}{name}"), project)?,
                path: path.to_vec(),
            }),
            _ => Err(Problem::new(format!("`{text}` does not begin with a configuration key"))
                .hint("write it like `names[0]` or `namespace:name.inner`")),
        }
    }

    /// The arguments that name this place to `plumb config`.
    pub(super) fn arguments(&self) -> String {
        if self.path.is_empty() { self.key.to_string() } else { format!("--path '{self}'") }
    }
}

impl From<Key> for Address {
    fn from(key: Key) -> Self {
        Self { key, path: Vec::new() }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() {
            return self.key.fmt(f);
        }
        let (namespace, name) = self.key.parts();
        let path = [&[Segment::Key(name.into())], &self.path[..]].concat();
        write!(f, "{namespace}:{}", PropertyPath(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Address, Problem> {
        Address::parse(text, true, &"my.shop".parse().unwrap())
    }

    #[test]
    fn only_the_first_part_of_a_path_has_a_namespace() {
        for (text, key, depth) in [
            ("a", "my.shop:a", 0),
            ("a.b:c[0]", "my.shop:a", 2),
            ("my.shop:a.b", "my.shop:a", 1),
            ("k8s:config:a[0]", "k8s:a", 1),
            (r#"["a.b"].["c:d"]"#, "my.shop:a.b", 1),
            (r#"k8s:["a.b"]"#, "k8s:a.b", 0),
        ] {
            let address = parse(text).unwrap();
            assert_eq!((address.key.to_string(), address.path.len()), (key.into(), depth));
        }
    }

    #[test]
    fn a_path_must_begin_with_a_key() {
        for text in ["", "[0]", ".a", "a[", "a:", ":a", r#"[""]"#, "a:b:c.d", &"a.".repeat(999)] {
            assert!(parse(text).is_err(), "{text:?} was accepted");
        }
    }
}
