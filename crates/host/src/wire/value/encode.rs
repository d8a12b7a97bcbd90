//! From values to the wire.

use plumb_core::{
    Map, Problem, Urn, Value,
    monitor::Sources,
    special::{SECRET, SIGNATURE},
};
use prost::bytes::Bytes;

use super::{Field, Kind, List, Node, OUTPUT, Struct, UNKNOWN, decode::decode_property, seal};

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

impl Struct {
    /// Turns each property that does not yet tell of all its sources into an output value that does.
    pub(crate) fn with_sources(mut self, sources: &Sources) -> Result<Self, Problem> {
        for field in &mut self.fields {
            let Some(urns) = sources.get(&field.key).filter(|urns| !urns.is_empty()) else {
                continue;
            };
            let (value, mut told) = decode_property(&field.key, field.node.clone())?;
            let refers_to = |urn: &Urn| {
                value.any(&|part| matches!(part, Value::Reference(it) if it.urn == *urn))
            };
            if !urns.iter().all(|urn| told.contains(urn) || refers_to(urn)) {
                told.extend(urns.iter().cloned());
                field.node = output(&value, told);
            }
        }
        Ok(self)
    }
}

fn output(value: &Value, sources: impl IntoIterator<Item = Urn>) -> Bytes {
    let urns = sources.into_iter().map(|urn| urn.as_str().into()).collect();
    let mut fields = Map::from([
        (SIGNATURE.to_owned(), OUTPUT.into()),
        ("dependencies".to_owned(), Value::Array(urns)),
        ("secret".to_owned(), Value::Bool(matches!(value, Value::Secret(_)))),
    ]);
    if *value.exposed() != Value::Unknown {
        fields.insert("value".to_owned(), value.exposed().clone());
    }
    node(&Value::Object(fields), Accepts::ALL)
}

fn node(value: &Value, accepts: Accepts) -> Bytes {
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
