use std::fmt;

use plumb_core::{Problem, ProjectName};

use super::{node::Node, source::Source};

/// A configuration key in full: `namespace:name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(String);

impl Key {
    /// A bare name belongs to the project, and `namespace:config:name` is an old spelling.
    pub(crate) fn parse(text: &str, project: &ProjectName) -> Result<Self, Problem> {
        let parts: Vec<_> = text.split(':').collect();
        match parts[..] {
            _ if parts.contains(&"") => {}
            [name] => return Ok(Self(format!("{project}:{name}"))),
            [namespace, name] | [namespace, "config", name] => {
                return Ok(Self(format!("{namespace}:{name}")));
            }
            _ => {}
        }
        Err(Problem::new(format!("`{text}` is not a configuration key"))
            .hint("write `name` for the project's own keys, or `namespace:name`"))
    }

    /// The namespace and the name.
    pub(crate) fn parts(&self) -> (&str, &str) {
        self.0.split_once(':').unwrap_or_default()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// One entry of a file's `config`.
#[derive(Debug)]
pub(super) struct Entry {
    pub(super) key: Key,
    /// The key as the file has it.
    pub(super) spelling: String,
    pub(super) node: Node,
}

/// The entries under `config`. Two spellings of one key are an error.
pub(super) fn entries(source: &Source, project: &ProjectName) -> Result<Vec<Entry>, Problem> {
    let config = source.map(&source.root, "config")?.and_then(Node::entries).unwrap_or_default();
    let mut seen = std::collections::BTreeMap::new();
    let read = |(spelling, node): &(String, Node)| {
        let key = Key::parse(spelling, project).map_err(|problem| source.locate(node, problem))?;
        if let Some(earlier) = seen.insert(key.clone(), spelling.clone()) {
            return Err(source
                .problem(node, format!("`{spelling}` and `{earlier}` are the same key"))
                .hint("remove one of them"));
        }
        Ok(Entry { key, spelling: spelling.clone(), node: node.clone() })
    };
    config.iter().map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_full_key() {
        let parse = |text| Key::parse(text, &"shop".parse().unwrap()).map(|key| key.to_string());
        for text in ["size", "shop:size", "shop:config:size"] {
            assert_eq!(parse(text).unwrap(), "shop:size");
        }
        for text in ["", ":size", "shop:", "a:b:c", "a:config:b:c"] {
            assert!(parse(text).is_err(), "{text:?} was accepted");
        }
    }
}
