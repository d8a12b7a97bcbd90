//! Values as `google.protobuf.Struct`, with Pulumi's conventions for the special ones.
//!
//! The messages here match the well-known ones on the wire, but keep their children as bytes. So
//! protobuf decoding never recurses, and [`decode()`] can count the levels as it opens them.

mod decode;
mod encode;
mod output;

pub(crate) use plumb_core::special::UNKNOWN;
use prost::{Message, Oneof, bytes::Bytes};

pub(crate) use self::{
    decode::{decode, decode_one, decode_with_sources},
    encode::{Accepts, encode, encode_one},
};

/// The signature of an output value: a value together with the resources that it came from.
const OUTPUT: &str = "d0e6a833031e9bbcd3f4e8bde6ca49a4";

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

fn seal(message: &impl Message) -> Bytes {
    message.encode_to_vec().into()
}

#[cfg(test)]
mod tests {
    use plumb_core::{
        MAX_DEPTH, Map, Value,
        monitor::Sources,
        special::{ASSET, Asset, Content, Reference, ReferenceId, SECRET, SIGNATURE},
    };
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn spec(value: impl Into<Value>) -> Map {
        Map::from([("spec".to_owned(), value.into())])
    }

    fn refusal(value: impl Into<Value>) -> String {
        decode(Some(encode(&spec(value), Accepts::ALL))).unwrap_err().message
    }

    /// Properties whose innermost value is `depth` levels down, built without recursion.
    fn nested(depth: usize) -> Struct {
        let wrap =
            |node, _| seal(&Node { kind: Some(Kind::List(seal(&List { nodes: vec![node] }))) });
        let node = (1..depth).fold(seal(&Node::default()), wrap);
        Struct { fields: vec![Field { key: "spec".to_owned(), node }] }
    }

    const URN: &str = "urn:pulumi:dev::shop::a:b:C::c";

    fn reference(id: ReferenceId) -> Value {
        Value::Reference(Box::new(Reference { urn: URN.parse().unwrap(), id, version: None }))
    }

    fn files() -> impl Strategy<Value = Value> {
        let text = Asset { hash: Some("00".into()), content: Content::Text(String::new()) };
        let contents = vec![
            Content::Text("a".into()),
            Content::Path("a".into()),
            Content::Uri("file:///a".into()),
            Content::Archive([("a".into(), text)].into()),
            Content::Archive([].into()),
            Content::ArchivePath("a".into()),
            Content::ArchiveUri("file:///a".into()),
        ];
        prop::sample::select(contents)
            .prop_map(|content| Value::Asset(Box::new(Asset { hash: None, content })))
    }

    fn values() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            Just(Value::Unknown),
            Just(reference(ReferenceId::None)),
            Just(reference(ReferenceId::Unknown)),
            Just(reference(ReferenceId::Known("1".into()))),
            files(),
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
            let theirs = prost_types::Struct::decode(seal(&encode(&spec(value.clone()), Accepts::ALL))).unwrap();
            let ours = Struct::decode(seal(&theirs)).unwrap();
            assert_eq!(decode(Some(ours)).unwrap(), spec(value));
        }

        #[test]
        fn a_damaged_message_is_refused_or_is_a_value_like_any_other(
            value in values(),
            damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
        ) {
            let mut bytes = seal(&encode(&spec(value), Accepts::ALL)).to_vec();
            damage.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
            crate::laws::value(&bytes);
        }
    }

    #[test]
    fn signatures_mark_secrets_and_a_fixed_string_marks_unknowns() {
        let sent = spec(json!([{SIGNATURE: SECRET, "value": "x"}, {SIGNATURE: SECRET}, UNKNOWN]));
        let meant = vec![Value::from("x").into_secret(), Value::Null.into_secret(), Value::Unknown];
        assert_eq!(decode(Some(encode(&sent, Accepts::ALL))).unwrap(), spec(Value::Array(meant)));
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
    fn a_malformed_special_value_is_refused_by_path() {
        let message = refusal(json!({"file": {SIGNATURE: ASSET, "path": 1}}));
        assert_eq!(message, "`spec.file` is not a valid asset or archive");
        assert!(refusal(json!({SIGNATURE: "other"})).contains("unknown kind (at `spec`)"));
    }

    #[test]
    fn output_values_are_flattened_and_their_dependencies_go_to_the_property() {
        let sent = spec(json!([
            {SIGNATURE: OUTPUT, "dependencies": [URN]},
            {SIGNATURE: OUTPUT, "value": null, "dependencies": [URN]},
            {SIGNATURE: OUTPUT, "value": "x", "secret": true},
            "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
        ]));
        let secret = Value::from("x").into_secret();
        let meant = spec(Value::Array(vec![Value::Unknown, Value::Null, secret, Value::Unknown]));
        let sources = Sources::from([("spec".into(), vec![URN.parse().unwrap()])]);
        let read = (meant, sources);
        assert_eq!(decode_with_sources(Some(encode(&sent, Accepts::ALL))).unwrap(), read);
        let again = encode(&read.0, Accepts::ALL).with_sources(&read.1).unwrap();
        assert_eq!(decode_with_sources(Some(again)).unwrap(), read);
    }

    #[test]
    fn secrets_and_unknowns_become_output_values_in_place() {
        let sent = spec(Value::Array(vec![Value::from("x").into_secret(), Value::Unknown]));
        let meant = json!([{SIGNATURE: OUTPUT, "secret": true, "value": "x"}, {SIGNATURE: OUTPUT}]);
        let upgraded = encode(&sent, Accepts::ALL).with_outputs().unwrap();
        assert_eq!(upgraded, encode(&spec(meant), Accepts::ALL));
    }

    #[test]
    fn what_a_receiver_does_not_accept_is_made_plain() {
        let list = vec![reference(ReferenceId::Known("1".into())), reference(ReferenceId::None)];
        let sent = spec(Value::Array(list).into_secret());
        let plain = encode(&sent, Accepts { secrets: false, references: false });
        assert_eq!(decode(Some(plain)).unwrap(), spec(json!(["1", URN])));
    }
}
