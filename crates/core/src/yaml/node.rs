//! From a parser's events to JSON, with aliases and merge keys resolved.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value as Json};
use serde_saphyr::granit_parser::{Event, Options, Parser, ScalarStyle, StrInput};

use super::{MAX_EXPANSION, scalar::Scalar};
use crate::MAX_DEPTH;

/// What is wrong, and in which line of the text that the [`Reader`] was given.
pub(super) struct Fault {
    pub(super) line: usize,
    pub(super) reason: String,
}

pub(super) struct Root {
    pub(super) value: Json,
    pub(super) line: usize,
    /// The line of the first key that stands twice.
    pub(super) repeated: Option<usize>,
}

#[derive(Clone)]
struct Node {
    value: Json,
    /// About as many bytes as it takes to write it out.
    size: usize,
    /// The levels of lists and objects in it.
    height: usize,
}

pub(super) struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    /// How much anchors and aliases may still copy.
    allowance: &'a mut usize,
    /// That of the last event.
    line: usize,
    repeated: Option<usize>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str, allowance: &'a mut usize) -> Self {
        let mut options = Options::default();
        options.set_emit_comments(false);
        options.flow_nesting_limit = MAX_DEPTH + 1;
        options.block_nesting_limit = MAX_DEPTH + 1;
        let parser = Parser::new_from_str_with_options(text, options);
        Self { parser, anchors: HashMap::new(), allowance, line: 1, repeated: None }
    }

    /// The next document, if there is one.
    pub(super) fn root(&mut self) -> Result<Option<Root>, Fault> {
        while let Some(event) = self.next()? {
            if event.is_node() {
                let (line, value) = (self.line, self.node(event, 0, Scalar::into_value)?.value);
                // Only the document's end shows that nothing stray follows.
                self.next()?;
                return Ok(Some(Root { value, line, repeated: self.repeated.take() }));
            }
        }
        Ok(None)
    }

    fn next(&mut self) -> Result<Option<Event<'a>>, Fault> {
        match self.parser.next_event().transpose() {
            Ok(next) => Ok(next.map(|(event, span)| {
                self.line = span.start.line();
                event
            })),
            Err(error) => {
                Err(Fault { line: error.marker().line(), reason: plainly(&error.info()) })
            }
        }
    }

    /// The start of the next node in the list or object that is being read.
    fn member(&mut self) -> Result<Option<Event<'a>>, Fault> {
        Ok(self.next()?.filter(Event::is_node))
    }

    fn node(
        &mut self,
        start: Event<'a>,
        depth: usize,
        convert: fn(Scalar) -> Result<Json, String>,
    ) -> Result<Node, Fault> {
        let node = match &start {
            Event::Scalar { value, style, tag, .. } => {
                let scalar = match tag {
                    Some(tag) => {
                        Scalar::tagged(value, tag.suffix_in_namespace(YAML_TAGS).as_deref())
                    }
                    None if matches!(style, ScalarStyle::Plain { .. }) => Ok(Scalar::plain(value)),
                    None => Ok(Scalar::Text(value.to_string())),
                };
                let json = scalar.and_then(convert).map_err(|reason| self.fault(reason))?;
                Node { value: json, size: value.len() + 1, height: 0 }
            }
            Event::Alias { anchor_id, .. } => {
                let node = self.anchors.get(anchor_id).cloned();
                let node = node.ok_or_else(|| self.fault("an alias stands inside its anchor"))?;
                self.spend(node.size)?;
                node
            }
            _ if depth == MAX_DEPTH => return Err(self.fault(too_deep())),
            Event::SequenceStart { .. } => self.list(depth + 1)?,
            _ => self.object(depth + 1)?,
        };
        if depth + node.height > MAX_DEPTH {
            return Err(self.fault(too_deep()));
        }
        if let Some(anchor) = start.anchor_id() {
            self.spend(node.size)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn list(&mut self, depth: usize) -> Result<Node, Fault> {
        let (mut items, mut size, mut height) = (Vec::new(), 1, 1);
        while let Some(start) = self.member()? {
            let item = self.node(start, depth, Scalar::into_value)?;
            (size, height) = (size + item.size, height.max(item.height + 1));
            items.push(item.value);
        }
        Ok(Node { value: items.into(), size, height })
    }

    /// What comes later wins, also if it is merged in.
    fn object(&mut self, depth: usize) -> Result<Node, Fault> {
        let (mut fields, mut merged, mut size, mut height) = (Map::new(), HashSet::new(), 1, 1);
        while let Some(start) = self.member()? {
            let (line, is_merge) =
                (self.line, matches!(start.scalar(), Some(("<<", ScalarStyle::Plain { .. }))));
            let key = match self.node(start, depth, Scalar::into_key)?.value {
                Json::String(text) => text,
                scalar @ (Json::Bool(_) | Json::Number(_)) => scalar.to_string(),
                _ => {
                    return Err(Fault {
                        line,
                        reason: "a key is null, a list or an object".into(),
                    });
                }
            };
            let start = self.member()?.ok_or_else(|| self.fault("a key has no value"))?;
            let node = self.node(start, depth, Scalar::into_value)?;
            (size, height) = (size + key.len() + node.size, height.max(node.height + 1));
            if is_merge {
                let reason = "`<<` takes an object, or a list of objects".into();
                let more = to_merge(node.value).ok_or(Fault { line, reason })?;
                merged.extend(more.keys().cloned());
                fields.extend(more);
            } else {
                if !merged.remove(&key) && fields.contains_key(&key) {
                    self.repeated.get_or_insert(line);
                }
                fields.insert(key, node.value);
            }
        }
        Ok(Node { value: fields.into(), size, height })
    }

    fn spend(&mut self, size: usize) -> Result<(), Fault> {
        let reason = || format!("aliases make the text over {MAX_EXPANSION} times as large");
        *self.allowance = self.allowance.checked_sub(size).ok_or_else(|| self.fault(reason()))?;
        Ok(())
    }

    fn fault(&self, reason: impl Into<String>) -> Fault {
        Fault { line: self.line, reason: reason.into() }
    }
}

const YAML_TAGS: &str = "tag:yaml.org,2002:";

/// A message of the parser's, with the limit that it does not name.
pub(super) fn plainly(message: &str) -> String {
    message.replace("recursion limit exceeded", &too_deep())
}

pub(super) fn too_deep() -> String {
    format!("it nests deeper than {MAX_DEPTH} levels")
}

/// In a list of objects, the first wins.
fn to_merge(value: Json) -> Option<Map<String, Json>> {
    let sources = match value {
        Json::Array(items) => items,
        one => vec![one],
    };
    sources.into_iter().rev().try_fold(Map::new(), |mut all, source| {
        let Json::Object(fields) = source else { return None };
        all.extend(fields);
        Some(all)
    })
}
