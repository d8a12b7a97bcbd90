//! From values to the wire.

use plumb_core::{
    Map, Value,
    special::{SECRET, SIGNATURE},
};
use prost::{Message as _, bytes::Bytes};

use super::{Field, Kind, List, Node, Struct, UNKNOWN, seal};

/// Which special values a receiver understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Accepts {
    /// If not, it gets them in clear.
    pub(crate) secrets: bool,
    /// If not, it gets the resource's id or, for a component, its URN.
    pub(crate) references: bool,
}

impl Accepts {
    pub(crate) const ALL: Self = Self { secrets: true, references: true };
}

/// Writes properties.
pub(crate) fn encode(properties: &Map, accepts: Accepts) -> Struct {
    let field = |(key, value): (&String, _)| Field { key: key.clone(), node: node(value, accepts) };
    Struct { fields: properties.iter().map(field).collect() }
}

/// Writes a value that stands alone.
pub(crate) fn encode_one(value: &Value, accepts: Accepts) -> Node {
    Node::decode(node(value, accepts)).unwrap_or_default()
}

pub(super) fn node(value: &Value, accepts: Accepts) -> Bytes {
    let kind = match value {
        Value::Null => Kind::Null(0),
        Value::Bool(flag) => Kind::Bool(*flag),
        Value::Number(number) => Kind::Number(*number),
        Value::String(text) => Kind::String(text.clone()),
        Value::Unknown => Kind::String(UNKNOWN.to_owned()),
        Value::Array(items) => {
            Kind::List(seal(&List { nodes: items.iter().map(|it| node(it, accepts)).collect() }))
        }
        Value::Object(map) => Kind::Struct(seal(&encode(map, accepts))),
        Value::Secret(secret) if accepts.secrets => {
            let field = |key: &str, value| Field { key: key.into(), node: node(value, accepts) };
            let signature = SECRET.into();
            let fields = vec![field(SIGNATURE, &signature), field("value", secret.expose())];
            Kind::Struct(seal(&Struct { fields }))
        }
        Value::Secret(secret) => return node(secret.expose(), accepts),
        Value::Asset(asset) => return node(&asset.to_json().into(), accepts),
        Value::Reference(it) if accepts.references => return node(&it.to_json().into(), accepts),
        Value::Reference(it) => return node(&it.to_plain(), accepts),
    };
    seal(&Node { kind: Some(kind) })
}
