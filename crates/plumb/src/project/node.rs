//! A YAML or JSON document that remembers its lines, and how each scalar was spelled.

use std::fmt;

use plumb_core::yaml;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};
use serde_json::Value as Json;
use serde_saphyr::Spanned;

/// A value and where it stands. Nodes are equal when their values are, wherever they stand.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) line: u64,
    pub(crate) kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// `text` is as the user wrote it, such as `1.10`, and `value` is what YAML makes of that.
    Scalar {
        text: String,
        value: Json,
    },
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl Node {
    /// Reads one document. An empty one is null.
    pub(crate) fn parse(source: &str) -> Result<Self, yaml::Error> {
        let source = source.trim_start_matches('\u{feff}');
        let root: Option<Spanned<Raw>> = yaml::spelled_document(source)?;
        Ok(root.map_or(Self::null(), |root| Self::spelled(root, source)))
    }

    fn spelled(raw: Spanned<Raw>, source: &str) -> Self {
        let span = raw.defined.span();
        let start = span.byte_offset().unwrap_or_default() as usize;
        let end = start + span.byte_len().unwrap_or_default() as usize;
        // What is not a string has quotes only after a tag, as in `!!int "7"`.
        let text = source.get(start..end).unwrap_or_default().trim_matches(['"', '\'']);
        let kind = match raw.value {
            Raw::Scalar(Json::String(text)) => Kind::string(text),
            Raw::NotFinite => Kind::string(text.to_owned()),
            Raw::Scalar(value) => {
                match value {
                    Json::Null if !matches!(text, "~" | "null" | "Null" | "NULL") => Kind::null(),
                    // Unlike kubectl, Pulumi reads `yes`, `no`, `on` and `off` as words.
                    Json::Bool(flag) if !text.eq_ignore_ascii_case(&flag.to_string()) => {
                        Kind::string(text.to_owned())
                    }
                    value => Kind::Scalar { text: text.to_owned(), value },
                }
            }
            Raw::List(items) => {
                Kind::List(items.into_iter().map(|item| Self::spelled(item, source)).collect())
            }
            Raw::Map(entries) => Kind::Map(
                entries.into_iter().map(|(key, item)| (key, Self::spelled(item, source))).collect(),
            ),
        };
        Self { line: raw.referenced.line().max(1), kind }
    }

    pub(crate) fn null() -> Self {
        Json::Null.into()
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Scalar { value: Json::Null, .. })
    }

    /// Whether this is null, or a list or map with nothing in it.
    pub(crate) fn is_empty(&self) -> bool {
        match &self.kind {
            Kind::Scalar { value, .. } => value.is_null(),
            Kind::List(items) => items.is_empty(),
            Kind::Map(entries) => entries.is_empty(),
        }
    }

    /// The text of a scalar, as written.
    pub(crate) fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// The entries of a map, in order. Null counts as an empty map.
    pub(crate) fn entries(&self) -> Option<&[(String, Self)]> {
        match &self.kind {
            Kind::Map(entries) => Some(entries),
            _ => self.is_null().then_some(&[]),
        }
    }

    /// The value of `key`, if this is a map that has it and it is not null.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let (_, node) = self.entries()?.iter().find(|(name, _)| name == key)?;
        Some(node).filter(|node| !node.is_null())
    }

    /// The ciphertext, if this is `{secure: ...}`.
    pub(crate) fn ciphertext(&self) -> Option<&str> {
        match self.entries()? {
            [(key, Self { kind: Kind::Scalar { text, value: Json::String(_) }, .. })] => {
                (key == "secure").then_some(text)
            }
            _ => None,
        }
    }

    /// The ciphertext of every `{secure: ...}`, at any depth.
    pub(crate) fn ciphertexts(&self) -> Vec<&str> {
        match (self.ciphertext(), &self.kind) {
            (Some(ciphertext), _) => vec![ciphertext],
            (_, Kind::Scalar { .. }) => Vec::new(),
            (_, Kind::List(items)) => items.iter().flat_map(Self::ciphertexts).collect(),
            (_, Kind::Map(entries)) => {
                entries.iter().flat_map(|(_, it)| it.ciphertexts()).collect()
            }
        }
    }

    pub(crate) fn to_json(&self) -> Json {
        match &self.kind {
            Kind::Scalar { value, .. } => value.clone(),
            Kind::List(items) => items.iter().map(Self::to_json).collect(),
            Kind::Map(entries) => {
                entries.iter().map(|(key, item)| (key.clone(), item.to_json())).collect()
            }
        }
    }
}

/// A value that stands in no file yet.
impl From<Kind> for Node {
    fn from(kind: Kind) -> Self {
        Self { line: 1, kind }
    }
}

impl From<Json> for Node {
    fn from(json: Json) -> Self {
        Self::from(match json {
            Json::Null => Kind::null(),
            Json::String(text) => Kind::string(text),
            Json::Array(items) => Kind::List(items.into_iter().map(Self::from).collect()),
            Json::Object(map) => {
                Kind::Map(map.into_iter().map(|(key, item)| (key, item.into())).collect())
            }
            value => Kind::Scalar { text: value.to_string(), value },
        })
    }
}

impl Kind {
    pub(crate) fn string(text: String) -> Self {
        Self::Scalar { value: Json::String(text.clone()), text }
    }

    fn null() -> Self {
        Self::Scalar { text: String::new(), value: Json::Null }
    }
}

enum Raw {
    Scalar(Json),
    /// A number that JSON can't hold.
    NotFinite,
    List(Vec<Spanned<Raw>>),
    Map(Vec<(String, Spanned<Raw>)>),
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

macro_rules! scalars {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E: de::Error>(self, value: $type) -> Result<Raw, E> {
            Ok(Raw::Scalar(value.into()))
        }
    )*};
}

impl<'de> de::Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_str(&str));

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Raw, E> {
        Ok(if value.is_finite() { Raw::Scalar(value.into()) } else { Raw::NotFinite })
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Raw, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Raw, E> {
        self.visit_f64(value as f64)
    }

    fn visit_unit<E: de::Error>(self) -> Result<Raw, E> {
        Ok(Raw::Scalar(Json::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::Map)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_keep_their_spelling() {
        let long = "9".repeat(50);
        for text in [
            "1.10",
            "007",
            "0x1F",
            "yes",
            "Off",
            "TRUE",
            "1e3",
            "1_000",
            "+1",
            ".inf",
            ".nan",
            "123e4567",
            "2026-01-02",
            "12:30",
            "18446744073709551616",
            &long,
        ] {
            let source = format!("\u{feff}é: ü\r\nfirst: &it {text} # note\r\nsecond: *it\r\n");
            let root = Node::parse(&source).unwrap();
            assert_eq!(root.get("first").unwrap().text(), Some(text));
            assert_eq!(root.get("second").unwrap().text(), Some(text));
            assert_eq!(root.get("second").unwrap().line, 3);
        }
    }

    #[test]
    fn merged_entries_keep_their_spelling() {
        let root = Node::parse("base: &base {v: 1.10}\nmine: {<<: *base}").unwrap();
        assert_eq!(root.get("mine").unwrap().get("v").unwrap().text(), Some("1.10"));
    }

    #[test]
    fn a_document_of_comments_is_an_empty_map() {
        for source in ["", "# nothing\n", "---\n", "{}\n"] {
            assert_eq!(Node::parse(source).unwrap().entries(), Some(&[][..]), "{source:?}");
        }
    }
}
