//! Values as `google.protobuf.Struct`, with Pulumi's conventions for secrets and unknowns.
//!
//! The messages here match the well-known ones on the wire, but keep their children as bytes. So
//! protobuf decoding never recurses, and [`decode`] can count the levels as it opens them.

use plumb_core::{MAX_DEPTH, Map, Problem, PropertyPath, Segment, Value};
use prost::{Message, Oneof, bytes::Bytes};

const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/// An object with this key is no plain object, and the key's value says what it is.
const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
const ASSET: &str = "c44067f5952c0a294b673a41bacd8c17";
const ARCHIVE: &str = "0def7320c3a5731c473e5ecbe6d01bc7";
const RESOURCE_REFERENCE: &str = "5cf8f73096256a8f31e491e813e4eb8e";

/// How many steps of a path an error shows.
const SHOWN_SEGMENTS: usize = 16;

/// `google.protobuf.Struct`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Struct {
    #[prost(message, repeated, tag = "1")]
    fields: Vec<Field>,
}

#[derive(Clone, PartialEq, Message)]
struct Field {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(bytes = "bytes", tag = "2")]
    node: Bytes,
}

/// `google.protobuf.ListValue`.
#[derive(Clone, PartialEq, Message)]
struct List {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    nodes: Vec<Bytes>,
}

/// `google.protobuf.Value`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Node {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5, 6")]
    kind: Option<Kind>,
}

#[derive(Clone, PartialEq, Oneof)]
enum Kind {
    #[prost(int32, tag = "1")]
    Null(i32),
    #[prost(double, tag = "2")]
    Number(f64),
    #[prost(string, tag = "3")]
    String(String),
    #[prost(bool, tag = "4")]
    Bool(bool),
    #[prost(bytes = "bytes", tag = "5")]
    Struct(Bytes),
    #[prost(bytes = "bytes", tag = "6")]
    List(Bytes),
}

impl Node {
    pub(crate) fn is_null(&self) -> bool {
        matches!(self.kind, None | Some(Kind::Null(_)))
    }
}

/// Reads properties. An error names the path of the value at fault.
pub(crate) fn decode(properties: Option<Struct>) -> Result<Map, Problem> {
    decode_fields(properties.unwrap_or_default(), 0).map_err(Fault::into_problem)
}

fn decode_fields(object: Struct, depth: usize) -> Result<Map, Fault> {
    let decode = |Field { key, node }| match decode_node(node, depth + 1) {
        Ok(value) => Ok((key, value)),
        Err(fault) => Err(fault.under(Segment::Key(key))),
    };
    object.fields.into_iter().map(decode).collect()
}

fn decode_node(node: Bytes, depth: usize) -> Result<Value, Fault> {
    if depth > MAX_DEPTH {
        return Err(Cause::TooDeep.into());
    }
    Ok(match open::<Node>(node)?.kind {
        None | Some(Kind::Null(_)) => Value::Null,
        Some(Kind::Bool(flag)) => Value::Bool(flag),
        Some(Kind::Number(number)) if number.is_finite() => Value::Number(number),
        Some(Kind::Number(_)) => return Err(Cause::NotFinite.into()),
        Some(Kind::String(text)) if text == UNKNOWN => Value::Unknown,
        Some(Kind::String(text)) => Value::String(text),
        Some(Kind::Struct(object)) => decode_object(open(object)?, depth)?,
        Some(Kind::List(list)) => {
            let decode = |(index, node)| {
                decode_node(node, depth + 1).map_err(|fault| fault.under(Segment::Index(index)))
            };
            let nodes = open::<List>(list)?.nodes.into_iter();
            Value::Array(nodes.enumerate().map(decode).collect::<Result<_, _>>()?)
        }
    })
}

fn decode_object(object: Struct, depth: usize) -> Result<Value, Fault> {
    let node = |key| object.fields.iter().find(|field| field.key == key).map(|it| it.node.clone());
    let Some(signature) = node(SIGNATURE) else {
        return decode_fields(object, depth).map(Value::Object);
    };
    let unsupported = match decode_node(signature, depth + 1)?.as_str() {
        Some(SECRET) => {
            return decode_node(node("value").unwrap_or_default(), depth + 1)
                .map(Value::into_secret)
                // The keys inside a secret are secret too, so the path stops here.
                .map_err(|fault| fault.cause.into());
        }
        Some(ASSET) => "an asset",
        Some(ARCHIVE) => "an archive",
        Some(RESOURCE_REFERENCE) => "a resource reference",
        _ => "a special value of an unknown kind",
    };
    Err(Cause::Unsupported(unsupported).into())
}

fn open<M: Message + Default>(bytes: Bytes) -> Result<M, Fault> {
    M::decode(bytes).map_err(|_| Cause::Malformed.into())
}

enum Cause {
    TooDeep,
    NotFinite,
    Malformed,
    Unsupported(&'static str),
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
            Cause::Unsupported(what) => Problem::unsupported(format_args!("{what} (at {path})")),
        }
    }
}

/// Writes properties.
pub(crate) fn encode(properties: Map) -> Struct {
    let field = |(key, value)| Field { key, node: encode_node(value) };
    Struct { fields: properties.into_iter().map(field).collect() }
}

fn encode_node(value: Value) -> Bytes {
    let kind = match value {
        Value::Null => Kind::Null(0),
        Value::Bool(flag) => Kind::Bool(flag),
        Value::Number(number) => Kind::Number(number),
        Value::String(text) => Kind::String(text),
        Value::Unknown => Kind::String(UNKNOWN.to_owned()),
        Value::Array(items) => {
            Kind::List(seal(&List { nodes: items.into_iter().map(encode_node).collect() }))
        }
        Value::Object(map) => Kind::Struct(seal(&encode(map))),
        Value::Secret(secret) => Kind::Struct(seal(&encode(Map::from([
            (SIGNATURE.to_owned(), SECRET.into()),
            ("value".to_owned(), secret.into_exposed()),
        ])))),
    };
    seal(&Node { kind: Some(kind) })
}

fn seal(message: &impl Message) -> Bytes {
    message.encode_to_vec().into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn spec(value: impl Into<Value>) -> Map {
        Map::from([("spec".to_owned(), value.into())])
    }

    fn refusal(value: impl Into<Value>) -> String {
        decode(Some(encode(spec(value)))).unwrap_err().message
    }

    /// Properties whose innermost value is `depth` levels down, built without recursion.
    fn nested(depth: usize) -> Struct {
        let wrap =
            |node, _| seal(&Node { kind: Some(Kind::List(seal(&List { nodes: vec![node] }))) });
        let node = (1..depth).fold(encode_node(Value::Null), wrap);
        Struct { fields: vec![Field { key: "spec".to_owned(), node }] }
    }

    fn values() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            Just(Value::Unknown),
            any::<bool>().prop_map(Value::Bool),
            (-1e18..1e18).prop_map(Value::Number),
            ".{0,4}".prop_map(Value::String),
        ];
        leaf.prop_recursive(4, 32, 4, |inner| {
            prop_oneof![
                inner.clone().prop_map(Value::into_secret),
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::Array),
                prop::collection::btree_map(".{0,2}", inner, 0..4).prop_map(Value::Object),
            ]
        })
    }

    proptest! {
        #[test]
        fn values_survive_a_trip_through_the_well_known_struct(value in values()) {
            let theirs = prost_types::Struct::decode(seal(&encode(spec(value.clone())))).unwrap();
            let ours = Struct::decode(seal(&theirs)).unwrap();
            assert_eq!(decode(Some(ours)).unwrap(), spec(value));
        }
    }

    #[test]
    fn signatures_mark_secrets_and_a_fixed_string_marks_unknowns() {
        let sent = spec(json!([{SIGNATURE: SECRET, "value": "x"}, {SIGNATURE: SECRET}, UNKNOWN]));
        let meant = vec![Value::from("x").into_secret(), Value::Null.into_secret(), Value::Unknown];
        assert_eq!(decode(Some(encode(sent))).unwrap(), spec(Value::Array(meant)));
    }

    #[test]
    fn nesting_is_accepted_up_to_the_limit_and_refused_however_far_beyond() {
        assert!(decode(Some(nested(MAX_DEPTH))).is_ok());
        for depth in [MAX_DEPTH + 1, 20_000] {
            let received = Struct::decode(seal(&nested(depth))).unwrap();
            let message = decode(Some(received)).unwrap_err().message;
            assert!(message.ends_with("[0]…` nests more than 256 levels"), "{message}");
        }
    }

    #[test]
    fn numbers_that_json_lacks_are_refused_by_path() {
        for number in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            let list = Value::Array(vec![Value::Null, Value::Number(number)]);
            assert_eq!(refusal(list), "`spec[1]` holds NaN or an infinite number");
        }
    }

    #[test]
    fn a_path_does_not_reach_into_a_secret() {
        let hidden = Value::Object(Map::from([("hunter2".into(), Value::Number(f64::NAN))]));
        assert_eq!(refusal(hidden.into_secret()), "`spec` holds NaN or an infinite number");
    }

    #[test]
    fn assets_and_archives_are_refused_by_path() {
        let file = |signature| json!({"file": {SIGNATURE: signature, "path": "a"}});
        assert_eq!(refusal(file(ASSET)), "an asset (at `spec.file`) is not supported");
        assert_eq!(refusal(file(ARCHIVE)), "an archive (at `spec.file`) is not supported");
    }
}
