//! Output values, in which SDKs carry a value's dependencies and secrecy through a program's code.

use plumb_core::{
    Map, Problem, Urn, Value,
    monitor::Sources,
    special::{SECRET, SIGNATURE},
};
use prost::{DecodeError, Message, bytes::Bytes};

use super::{
    Accepts, Field, Kind, List, Node, OUTPUT, Struct, UNKNOWN,
    decode::{decode, decode_property},
    encode::node,
    seal,
};

impl Struct {
    /// Turns each property that does not tell of all its sources into an output value that does.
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

    /// Turns each secret and unknown into an output value. An SDK would show a transform a secret's
    /// wrapping, and might take an unknown for null.
    pub(crate) fn with_outputs(self) -> Result<Self, Problem> {
        // This bounds the depth of what follows.
        decode(Some(self.clone()))?;
        upgrade_fields(self).map_err(|error| Problem::caused("cannot decode a value", &error))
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

fn upgrade_fields(mut object: Struct) -> Result<Struct, DecodeError> {
    for field in &mut object.fields {
        field.node = upgrade(field.node.clone())?;
    }
    Ok(object)
}

fn upgrade(bytes: Bytes) -> Result<Bytes, DecodeError> {
    let field = |key: &str, value| Field { key: key.into(), node: node(&value, Accepts::ALL) };
    let kind = match Node::decode(bytes.clone())?.kind {
        Some(Kind::String(text)) if text == UNKNOWN => {
            Kind::Struct(seal(&Struct { fields: vec![field(SIGNATURE, OUTPUT.into())] }))
        }
        Some(Kind::List(list)) => {
            let nodes = List::decode(list)?.nodes.into_iter().map(upgrade);
            Kind::List(seal(&List { nodes: nodes.collect::<Result<_, _>>()? }))
        }
        Some(Kind::Struct(object)) => {
            let mut object = Struct::decode(object)?;
            if let Some(at) = object.fields.iter().position(|it| it.key == SIGNATURE) {
                if object.fields[at] != field(SIGNATURE, SECRET.into()) {
                    return Ok(bytes);
                }
                let marks = [field(SIGNATURE, OUTPUT.into()), field("secret", Value::Bool(true))];
                object.fields.splice(at..=at, marks);
            }
            Kind::Struct(seal(&upgrade_fields(object)?))
        }
        _ => return Ok(bytes),
    };
    Ok(seal(&Node { kind: Some(kind) }))
}
