//! What is stored of an object: Terraform's exact state, and what Pulumi's own plugin would need.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use plumb_core::{Map, Problem, Value, provider::Object};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::{convert, datum::Datum, schema::Schema};

/// The key of an object's private part.
const KEY: &str = "terraform";
/// The output in which Pulumi's plugins keep the schema's version and the provider's private data.
const META: &str = "__meta";
const VERSION: &str = "schema_version";
const FRAMEWORK_DATA: &str = "private_state";

/// An object as its provider describes it.
#[derive(Clone, Default)]
pub(crate) struct State {
    pub value: Datum,
    /// The provider's own notes, which it wants back.
    pub private: Vec<u8>,
}

/// What is known of how a state relates to its record's inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Standing {
    /// It is what they ask for, under the settings and options with this fingerprint.
    Settled(String),
    /// Only a plan can tell.
    Unplanned,
    /// It was rebuilt from outputs or found after a kill, and must be read before it is planned.
    Unread,
    /// Its creation failed.
    Halfway,
    /// It is not the stack's, and was only looked up.
    Foreign,
}

/// A state as it is stored, perhaps by another version of the provider.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stored {
    /// That of its schema.
    pub version: i64,
    pub state: Json,
    /// [`State::private`], in base64.
    private: String,
    pub standing: Standing,
    /// The AWS account that it is in, once that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// The region that its provider's settings named when it was last planned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home: Option<String>,
}

impl Stored {
    pub(crate) fn new(schema: &Schema, state: &State, standing: Standing) -> Self {
        let private = STANDARD.encode(&state.private);
        Self {
            version: schema.version,
            state: state.value.to_json(),
            private,
            standing,
            account: None,
            home: None,
        }
    }

    /// The state of `object`. If Pulumi's plugin has written that, it is rebuilt from the outputs.
    pub(crate) fn of(schema: &Schema, object: &Object) -> Result<Self, Problem> {
        let Some(text) = object.private.get(KEY).and_then(Value::as_str) else {
            return Ok(Self::rebuilt(schema, object));
        };
        // The parser's own message may quote a secret.
        serde_json::from_str(text).map_err(|_| {
            Problem::new("its record holds a Terraform state that cannot be read")
                .hint("if a newer plumb has written it, use that one")
        })
    }

    fn rebuilt(schema: &Schema, object: &Object) -> Self {
        let mut state = convert::state(schema, &object.outputs);
        if state.get("id").text().is_none() {
            state.set("id", object.id.as_str().into());
        }
        // An upgrade fills in what is missing, such as EKS's `bootstrap_self_managed_addons`, and
        // leaves a null as it is.
        if let Datum::Map(attributes) = &mut state {
            attributes.retain(|_, it| !it.is_null());
        }
        let meta = object.outputs.get(META).and_then(Value::as_str);
        let meta: Json = meta.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        let version = meta[VERSION].as_str().and_then(|it| it.parse().ok());
        let private = match meta[FRAMEWORK_DATA].as_str() {
            Some(data) => data.to_owned(),
            None if has_timeouts(&meta) => STANDARD.encode(meta.to_string()),
            None => String::new(),
        };
        Self {
            version: version.or(meta[VERSION].as_i64()).unwrap_or(0),
            state: state.to_json(),
            private,
            standing: Standing::Unread,
            account: None,
            home: None,
        }
    }

    pub(crate) fn private(&self) -> Vec<u8> {
        STANDARD.decode(&self.private).unwrap_or_default()
    }

    /// An object's private part. It is always secret, as a program may call any output so.
    pub(crate) fn to_private(&self) -> Map {
        Map::from([(KEY.into(), Value::from(json!(self).to_string()).into_secret())])
    }

    /// Adds to `outputs` what Pulumi's plugin needs to go on from them. The SDKs pass it over.
    pub(crate) fn annotate(&self, outputs: &mut Map) {
        let notes: Json = serde_json::from_slice(&self.private()).unwrap_or_default();
        let mut meta = match notes.as_object() {
            Some(map) if has_timeouts(&notes) || map.contains_key(VERSION) => notes,
            Some(map) if !map.is_empty() => json!({ FRAMEWORK_DATA: self.private }),
            _ if self.version == 0 => return,
            _ => json!({}),
        };
        meta[VERSION] = self.version.to_string().into();
        outputs.insert(META.into(), meta.to_string().into());
    }
}

/// Whether Pulumi's plugin has written the record.
pub(crate) fn is_pulumis(object: &Object) -> bool {
    !object.private.contains_key(KEY)
}

fn has_timeouts(notes: &Json) -> bool {
    notes[crate::timeouts::NOTE].is_object()
}

/// The id that programs see. A type that has none is known by its ARN, or by its required inputs.
pub(crate) fn id(schema: &Schema, state: &Datum) -> String {
    if let Datum::Number(number) = state.get("id") {
        return number.to_string();
    }
    let fields = || schema.root.fields().iter().filter(|it| !it.is_secret);
    let is_own = |name: &&str| {
        let noun = name.strip_suffix("_arn").or(name.strip_suffix("_id"));
        noun.is_some_and(|noun| schema.name.ends_with(noun))
    };
    let own = fields().map(|it| it.name.as_str()).filter(is_own);
    if let Some(id) = ["id", "arn"].into_iter().chain(own).find_map(|it| state.get(it).text()) {
        return id.to_owned();
    }
    let is_key = |text: &&str| !text.contains(['{', '\n']);
    let required = fields().filter(|it| it.is_required).filter_map(|it| state.get(&it.name).text());
    match required.filter(is_key).collect::<Vec<_>>().join(",") {
        id if id.is_empty() => "missing ID".into(),
        id => id,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{brief, datum, schema};

    #[test]
    fn a_record_is_whole_with_its_private_part_and_usable_without() {
        let schema = schema("ec2:Vpc");
        let timeouts = json!({ crate::timeouts::NOTE: {"create": 1}, VERSION: "1" }).to_string();
        for private in [&timeouts, r#"{"key":"dmFsdWU="}"#, ""] {
            let value = datum(&schema, json!({"id": "vpc-1", "cidrBlock": "a", "tags": {}}));
            let state = State { value, private: private.into() };
            let stored = Stored::new(&schema, &state, Standing::Halfway);
            let mut outputs = convert::outputs(&schema, &state.value);
            stored.annotate(&mut outputs);
            let (id, inputs, outputs) = ("vpc-1".into(), Default::default(), outputs.into());
            let ours = Object { id, identity: None, inputs, outputs, private: stored.to_private() };
            assert!(ours.private.values().all(Value::contains_secret));

            let pulumis = Object { private: Map::new(), ..ours.clone() };
            for (object, standing) in [(ours, Standing::Halfway), (pulumis, Standing::Unread)] {
                let read = Stored::of(&schema, &object).unwrap();
                assert_eq!(read.version, 1);
                assert_eq!(brief(&read.state.clone().into()), brief(&state.value));
                assert_eq!(read.state["tags"], json!({}));
                assert_eq!(read.state.get("arn").is_none(), is_pulumis(&object));
                assert_eq!((read.private(), read.standing), (private.into(), standing));
            }
        }
    }

    #[test]
    fn a_type_without_an_id_is_known_by_its_arn_or_its_required_inputs() {
        for (key, state, expected) in [
            ("iam:Role", json!({"id": "a", "arn": "b"}), "a"),
            ("s3tables:TableBucket", json!({"name": "a", "arn": "b"}), "b"),
            ("iam:RolePoliciesExclusive", json!({"roleName": "a"}), "a"),
        ] {
            assert_eq!(id(&schema(key), &datum(&schema(key), state)), expected);
        }
    }
}
