//! A record as JSON, with its secrets sealed.

use std::sync::Arc;

use plumb_core::{
    Map, Problem, STACK_TYPE, Urn, Value,
    provider::{Desired, Identity, Object},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value as Json, value::RawValue};

use crate::{Body, Cipher, Condition, Life, Record, RecordId, Terms, record::is_default};

/// The keys of special values. Users' keys that start with `$` get a second one.
const SECRET: &str = "$secret";
const ASSET: &str = "$asset";
const REFERENCE: &str = "$reference";

type JsonMap = serde_json::Map<String, Json>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredRecord {
    urn: Urn,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parent: Option<RecordId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dependencies: Vec<RecordId>,
    #[serde(default, skip_serializing_if = "is_default")]
    terms: Terms,
    #[serde(default, skip_serializing_if = "is_default")]
    trigger: Json,
    body: StoredBody,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
enum StoredBody {
    Component {
        outputs: JsonMap,
    },
    Provider {
        id: String,
        default: bool,
        inputs: JsonMap,
    },
    Managed {
        provider: RecordId,
        identity: Option<Identity>,
        inputs: JsonMap,
        /// Absent while the object is being created.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        created: Option<StoredObject>,
    },
    External {
        provider: RecordId,
        id: String,
        identity: Option<Identity>,
        inputs: JsonMap,
        outputs: JsonMap,
        private: JsonMap,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredObject {
    id: String,
    condition: Condition,
    outputs: JsonMap,
    private: JsonMap,
}

impl StoredRecord {
    fn encode(&self) -> Result<Box<RawValue>, Problem> {
        serde_json::value::to_raw_value(self)
            .map_err(|it| Problem::caused("cannot encode a record", &it))
    }

    fn decode(raw: &RawValue) -> Result<Self, Problem> {
        parse(raw.get().as_bytes()).map_err(|it| Problem::caused("a record is malformed", &it))
    }
}

pub(crate) fn seal(record: &Record, cipher: &Cipher) -> Result<Box<RawValue>, Problem> {
    let seal = |map| seal_map(map, cipher);
    let body = match &record.body {
        Body::Component { outputs } => StoredBody::Component { outputs: seal(outputs)? },
        Body::Provider { id, inputs, default } => {
            StoredBody::Provider { id: id.clone(), default: *default, inputs: seal(inputs)? }
        }
        Body::Managed { provider, life } => StoredBody::Managed {
            provider: *provider,
            identity: life.identity().cloned(),
            inputs: seal(life.inputs())?,
            created: match life {
                Life::Creating(_) => None,
                Life::Created(object, condition) => Some(StoredObject {
                    id: object.id.clone(),
                    condition: *condition,
                    outputs: seal(&object.outputs)?,
                    private: seal(&object.private)?,
                }),
            },
        },
        Body::External { provider, object } => StoredBody::External {
            provider: *provider,
            id: object.id.clone(),
            identity: object.identity.clone(),
            inputs: seal(&object.inputs)?,
            outputs: seal(&object.outputs)?,
            private: seal(&object.private)?,
        },
    };
    let Record { urn, parent, dependencies, terms, .. } = record.clone();
    let trigger = seal_value(&terms.trigger, cipher)?;
    StoredRecord { urn, parent, dependencies, terms, trigger, body }.encode()
}

/// Without a cipher, each secret becomes a secret null.
pub(crate) fn open(raw: &RawValue, cipher: Option<&Cipher>) -> Result<Record, Problem> {
    let open = |map| open_map(map, cipher).map(Arc::new);
    let StoredRecord { urn, parent, dependencies, mut terms, trigger, body } =
        StoredRecord::decode(raw)?;
    let body = match body {
        StoredBody::Component { outputs } => Body::Component { outputs: open(outputs)? },
        StoredBody::Provider { id, default, inputs } => {
            Body::Provider { id, default, inputs: open(inputs)? }
        }
        StoredBody::Managed { provider, identity, inputs, created } => {
            let inputs = open(inputs)?;
            let life = match created {
                None => Life::Creating(Desired { inputs, identity }),
                Some(StoredObject { id, condition, outputs, private }) => {
                    let (outputs, private) = (open(outputs)?, open_map(private, cipher)?);
                    Life::Created(Object { id, identity, inputs, outputs, private }, condition)
                }
            };
            Body::Managed { provider, life }
        }
        StoredBody::External { provider, id, identity, inputs, outputs, private } => {
            let (inputs, outputs, private) =
                (open(inputs)?, open(outputs)?, open_map(private, cipher)?);
            Body::External { provider, object: Object { id, identity, inputs, outputs, private } }
        }
    };
    terms.trigger = open_value(trigger, cipher)?;
    Ok(Record { urn, parent, dependencies, terms, body })
}

/// Rules out nearly every record but the stack's own, without parsing it.
pub(crate) fn may_be_root(raw: &RawValue) -> bool {
    raw.get().contains(STACK_TYPE)
}

/// A sealed record under another name, that needs nothing but its `provider`.
pub(crate) fn detach(
    raw: &RawValue,
    urn: Urn,
    provider: Option<RecordId>,
) -> Result<Box<RawValue>, Problem> {
    let StoredRecord { terms, mut body, .. } = StoredRecord::decode(raw)?;
    if let (StoredBody::Managed { provider: old, .. }, Some(new)) = (&mut body, provider) {
        *old = new;
    }
    let Terms { retain_on_delete, timeouts, secret_outputs, .. } = terms;
    let terms = Terms { retain_on_delete, timeouts, secret_outputs, ..Terms::default() };
    let (parent, dependencies, trigger) = Default::default();
    StoredRecord { urn, parent, dependencies, terms, trigger, body }.encode()
}

/// Reads JSON of any depth: whatever was stored must load again.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    reader.disable_recursion_limit();
    let value = T::deserialize(&mut reader)?;
    reader.end().map(|()| value)
}

fn seal_map(map: &Map, cipher: &Cipher) -> Result<JsonMap, Problem> {
    let escape = |key: &str| if key.starts_with('$') { format!("${key}") } else { key.to_owned() };
    map.iter().map(|(key, value)| Ok((escape(key), seal_value(value, cipher)?))).collect()
}

fn seal_value(value: &Value, cipher: &Cipher) -> Result<Json, Problem> {
    Ok(match value {
        Value::Array(items) => {
            items.iter().map(|item| seal_value(item, cipher)).collect::<Result<_, _>>()?
        }
        Value::Object(map) => Json::Object(seal_map(map, cipher)?),
        Value::Secret(secret) => {
            let plaintext = seal_value(secret.expose(), cipher)?.to_string();
            serde_json::json!({ SECRET: cipher.encrypt(&plaintext)? })
        }
        Value::Asset(asset) => serde_json::json!({ ASSET: asset }),
        Value::Reference(reference) => serde_json::json!({ REFERENCE: reference }),
        scalar => scalar
            .to_exposed_json()
            .ok_or_else(|| Problem::new("cannot record a value that is not known"))?,
    })
}

fn open_map(map: JsonMap, cipher: Option<&Cipher>) -> Result<Map, Problem> {
    let unescape = |key: String| key.strip_prefix('$').map(str::to_owned).unwrap_or(key);
    map.into_iter().map(|(key, json)| Ok((unescape(key), open_value(json, cipher)?))).collect()
}

fn open_value(json: Json, cipher: Option<&Cipher>) -> Result<Value, Problem> {
    Ok(match json {
        Json::Array(items) => Value::Array(
            items.into_iter().map(|item| open_value(item, cipher)).collect::<Result<_, _>>()?,
        ),
        Json::Object(map) if map.contains_key(ASSET) => Value::Asset(special(&map[ASSET])?),
        Json::Object(map) if map.contains_key(REFERENCE) => {
            Value::Reference(special(&map[REFERENCE])?)
        }
        Json::Object(map) => match (map.get(SECRET), cipher) {
            (None, _) => Value::Object(open_map(map, cipher)?),
            (Some(_), None) => Value::Null.into_secret(),
            (Some(sealed), Some(key)) => {
                let plaintext = key.decrypt(sealed.as_str().unwrap_or_default())?;
                let json = parse(plaintext.expose().as_bytes())
                    .map_err(|_| Problem::new("a secret is malformed"))?;
                open_value(json, cipher)?.into_secret()
            }
        },
        scalar => scalar.into(),
    })
}

fn special<T: DeserializeOwned>(json: &Json) -> Result<T, Problem> {
    T::deserialize(json).map_err(|error| Problem::caused("a special value is malformed", &error))
}

#[cfg(test)]
pub(crate) mod tests {
    use plumb_core::{
        MAX_DEPTH,
        special::{Asset, Content, Reference, ReferenceId},
    };
    use proptest::prelude::*;

    use super::*;

    pub(crate) fn cipher() -> Cipher {
        Cipher::from_key(&[7; 32]).unwrap()
    }

    pub(crate) fn stack_with(output: Value) -> Record {
        Record {
            urn: "urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev".parse().unwrap(),
            parent: None,
            dependencies: Vec::new(),
            terms: Terms { trigger: output.clone(), ..Terms::default() },
            body: Body::Component { outputs: Arc::new(Map::from([("out".into(), output)])) },
        }
    }

    fn round_trip(record: &Record) -> Record {
        open(&seal(record, &cipher()).unwrap(), Some(&cipher())).unwrap()
    }

    fn any_value() -> impl Strategy<Value = Value> {
        let key = prop_oneof![Just(SECRET.to_owned()), "[$a]{0,3}"];
        let scalar = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::Bool),
            (prop::num::f64::NORMAL | prop::num::f64::ZERO).prop_map(Value::Number),
            any::<String>().prop_map(Value::String),
            Just(Value::Asset(Asset { hash: None, content: Content::Text("a".into()) }.into())),
            Just(Value::Reference(Box::new(Reference {
                urn: stack_with(Value::Null).urn,
                id: ReferenceId::None,
                version: None,
            }))),
        ];
        scalar.prop_recursive(4, 32, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::Array),
                prop::collection::btree_map(key.clone(), inner.clone(), 0..4)
                    .prop_map(Value::Object),
                inner.prop_map(Value::into_secret),
            ]
        })
    }

    proptest! {
        #[test]
        fn any_value_comes_back(value in any_value()) {
            let record = stack_with(value);
            prop_assert_eq!(round_trip(&record), record);
        }
    }

    #[test]
    fn the_deepest_value_comes_back() {
        let deep = (0..MAX_DEPTH).fold(Value::Null, |inner, _| Value::Array(vec![inner]));
        let record = stack_with(deep);
        assert_eq!(round_trip(&record), record);
    }

    #[test]
    fn a_secret_is_unreadable_without_the_key() {
        let sealed = seal(&stack_with(Value::from("hunter2").into_secret()), &cipher()).unwrap();
        assert!(!sealed.get().contains("hunter2"));
        assert_eq!(open(&sealed, None).unwrap(), stack_with(Value::Null.into_secret()));
        assert!(open(&sealed, Some(&Cipher::from_key(&[8; 32]).unwrap())).is_err());
    }

    #[test]
    fn an_unknown_is_never_stored() {
        assert!(seal(&stack_with(Value::Unknown), &cipher()).is_err());
    }
}
