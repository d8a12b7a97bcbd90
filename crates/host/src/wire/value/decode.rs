//! From the wire to values.

use std::collections::BTreeSet;

use plumb_core::{
    MAX_DEPTH, Map, Problem, PropertyPath, Segment, Urn, Value,
    monitor::Sources,
    special::{
        ARCHIVE, ASSET, Asset, Content, REFERENCE, Reference, ReferenceId, SECRET, SIGNATURE,
    },
};
use prost::{Message, bytes::Bytes};

use super::{Field, Kind, List, Node, OUTPUT, Struct, UNKNOWN, seal};

/// Providers may say of an unknown that it is a boolean, number, array, object, asset or archive.
const UNKNOWNS: [&str; 7] = [
    UNKNOWN,
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
    "030794c1-ac77-496b-92df-f27374a8bd58",
    "e48ece36-62e2-4504-bad9-02848725956a",
];

/// How many steps of a path an error shows.
const SHOWN_SEGMENTS: usize = 16;

/// Reads properties. An error names the path of the value at fault.
pub(crate) fn decode(properties: Option<Struct>) -> Result<Map, Problem> {
    decode_with_sources(properties).map(|(properties, _)| properties)
}

/// Reads properties, and which resources the output values in each of them came from.
pub(crate) fn decode_with_sources(properties: Option<Struct>) -> Result<(Map, Sources), Problem> {
    let (mut values, mut sources) = (Map::new(), Sources::new());
    for Field { key, node } in properties.unwrap_or_default().fields {
        let (value, urns) = decode_property(&key, node)?;
        if !urns.is_empty() {
            sources.insert(key.clone(), urns.into_iter().collect());
        }
        values.insert(key, value);
    }
    Ok((values, sources))
}

/// Reads a value that stands alone, which an error calls `name`.
pub(crate) fn decode_one(name: &str, node: &Node) -> Result<Value, Problem> {
    decode_property(name, seal(node)).map(|(value, _)| value)
}

pub(super) fn decode_property(key: &str, node: Bytes) -> Result<(Value, BTreeSet<Urn>), Problem> {
    let mut reader = Reader::default();
    match reader.node(node, 1) {
        Ok(value) => Ok((value, reader.sources)),
        Err(fault) => Err(fault.under(Segment::Key(key.to_owned())).into_problem()),
    }
}

#[derive(Default)]
struct Reader {
    /// The dependencies of the output values so far.
    sources: BTreeSet<Urn>,
}

impl Reader {
    fn node(&mut self, node: Bytes, depth: usize) -> Result<Value, Fault> {
        if depth > MAX_DEPTH {
            return Err(Cause::TooDeep.into());
        }
        Ok(match open::<Node>(node)?.kind {
            None | Some(Kind::Null(_)) => Value::Null,
            Some(Kind::Bool(flag)) => Value::Bool(flag),
            Some(Kind::Number(number)) if number.is_finite() => Value::Number(number),
            Some(Kind::Number(_)) => return Err(Cause::NotFinite.into()),
            Some(Kind::String(text)) if UNKNOWNS.contains(&text.as_str()) => Value::Unknown,
            Some(Kind::String(text)) => Value::String(text),
            Some(Kind::Struct(object)) => self.object(open(object)?, depth)?,
            Some(Kind::List(list)) => {
                let read = |(index, node)| {
                    self.node(node, depth + 1).map_err(|fault| fault.under(Segment::Index(index)))
                };
                let nodes = open::<List>(list)?.nodes.into_iter();
                Value::Array(nodes.enumerate().map(read).collect::<Result<_, _>>()?)
            }
        })
    }

    fn object(&mut self, object: Struct, depth: usize) -> Result<Value, Fault> {
        let is_special = object.fields.iter().any(|field| field.key == SIGNATURE);
        let mut fields = Map::new();
        for Field { key, node } in object.fields {
            match self.node(node, depth + 1) {
                Ok(value) => fields.insert(key, value),
                // The keys inside a secret are secret too, so the path stops here.
                Err(fault) if is_special => return Err(fault.cause.into()),
                Err(fault) => return Err(fault.under(Segment::Key(key))),
            };
        }
        match fields.remove(SIGNATURE) {
            Some(signature) => Ok(self.special(&signature, fields)?),
            None => Ok(Value::Object(fields)),
        }
    }

    fn special(&mut self, signature: &Value, mut fields: Map) -> Result<Value, Cause> {
        match signature.as_str() {
            Some(SECRET) => Ok(fields.remove("value").unwrap_or_default().into_secret()),
            Some(OUTPUT) => self.output(fields).ok_or(Cause::Invalid("output value")),
            Some(REFERENCE) => reference(&fields).ok_or(Cause::Invalid("resource reference")),
            Some(kind @ (ASSET | ARCHIVE)) => {
                asset(kind == ARCHIVE, &fields).ok_or(Cause::Invalid("asset or archive"))
            }
            _ => Err(Cause::UnknownKind),
        }
    }

    fn output(&mut self, mut fields: Map) -> Option<Value> {
        if let Some(Value::Array(urns)) = fields.get("dependencies") {
            // A resource that failed may have no URN.
            for urn in urns.iter().filter(|urn| urn.as_str() != Some("")) {
                self.sources.insert(urn.as_str()?.parse().ok()?);
            }
        }
        let value = fields.remove("value").unwrap_or(Value::Unknown);
        let is_secret = fields.get("secret") == Some(&Value::Bool(true));
        Some(if is_secret { value.into_secret() } else { value })
    }
}

fn reference(fields: &Map) -> Option<Value> {
    let id = match fields.get("id").map(Value::exposed) {
        None => ReferenceId::None,
        Some(Value::String(id)) if !id.is_empty() => ReferenceId::Known(id.clone()),
        Some(Value::String(_) | Value::Unknown | Value::Null) => ReferenceId::Unknown,
        Some(_) => return None,
    };
    let urn = fields.get("urn")?.as_str()?.parse().ok()?;
    Some(Value::Reference(Box::new(Reference {
        urn,
        id,
        version: text(fields, "packageVersion")?,
    })))
}

/// A part that is unknown or secret makes the whole so.
fn asset(is_archive: bool, fields: &Map) -> Option<Value> {
    if fields.values().any(Value::contains_unknown) {
        return Some(Value::Unknown);
    }
    let member = |(name, member): (&String, &Value)| match member.exposed() {
        Value::Asset(asset) => Some((name.clone(), Asset::clone(asset))),
        _ => None,
    };
    let content = match Content::located(is_archive, text(fields, "path")?, text(fields, "uri")?) {
        Some(content) => content,
        None if !is_archive => Content::Text(text(fields, "text")?.unwrap_or_default()),
        None => Content::Archive(match fields.get("assets") {
            None | Some(Value::Null) => [].into(),
            Some(members) => members.as_object()?.iter().map(member).collect::<Option<_>>()?,
        }),
    };
    let value = Value::Asset(Box::new(Asset { hash: text(fields, "hash")?, content }));
    Some(if fields.values().any(Value::contains_secret) { value.into_secret() } else { value })
}

/// A field that may be absent or empty. The outer `None` means that it is no text.
fn text(fields: &Map, key: &str) -> Option<Option<String>> {
    match fields.get(key) {
        None | Some(Value::Null) => Some(None),
        Some(value) => value.as_str().map(|text| (!text.is_empty()).then(|| text.to_owned())),
    }
}

fn open<M: Message + Default>(bytes: Bytes) -> Result<M, Fault> {
    M::decode(bytes).map_err(|_| Cause::Malformed.into())
}

enum Cause {
    TooDeep,
    NotFinite,
    Malformed,
    Invalid(&'static str),
    UnknownKind,
}

struct Fault {
    cause: Cause,
    /// The path, from the value at fault outwards.
    trail: Vec<Segment>,
}

impl From<Cause> for Fault {
    fn from(cause: Cause) -> Self {
        Self { cause, trail: Vec::new() }
    }
}

impl Fault {
    fn under(mut self, segment: Segment) -> Self {
        self.trail.push(segment);
        self
    }

    fn into_problem(self) -> Problem {
        let more = if self.trail.len() > SHOWN_SEGMENTS { "…" } else { "" };
        let shown = PropertyPath(self.trail.into_iter().rev().take(SHOWN_SEGMENTS).collect());
        let path = format!("`{shown}{more}`");
        match self.cause {
            Cause::TooDeep => Problem::new(format!("{path} nests more than {MAX_DEPTH} levels"))
                .hint("flatten the value, or pass it as a string"),
            Cause::NotFinite => Problem::new(format!("{path} holds NaN or an infinite number"))
                .hint("JSON has only finite numbers: check the calculation that produced it"),
            Cause::Malformed => Problem::new(format!("{path} cannot be decoded"))
                .hint("check that its text is valid Unicode, and encode binary data as base64"),
            Cause::Invalid(what) => Problem::new(format!("{path} is not a valid {what}")),
            Cause::UnknownKind => {
                Problem::unsupported(format_args!("a special value of an unknown kind (at {path})"))
            }
        }
    }
}
