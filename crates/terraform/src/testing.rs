//! Schemas and values for tests.

use std::sync::{Arc, OnceLock};

use plumb_core::{Events, Map, Value};
use serde_json::Value as Json;

use crate::{
    Package, Setup,
    datum::Datum,
    plugin::{Catalog, Pool},
    schema::Schema,
};

/// Its providers are kept with those of the end-to-end tests.
pub(crate) fn pool() -> Pool {
    let target = std::env::current_exe().unwrap().ancestors().nth(3).unwrap().to_owned();
    let (cache, root) = (target.join("tmp/plumb"), std::env::temp_dir());
    Pool::new(Setup { cache, root, stand_in: None, events: Events::discard() })
}

/// The real AWS provider's schemas.
pub(crate) fn aws() -> &'static Catalog {
    static CATALOG: OnceLock<Arc<Catalog>> = OnceLock::new();
    CATALOG.get_or_init(|| {
        tokio::runtime::Runtime::new().unwrap().block_on(pool().catalog(Package::Aws)).unwrap()
    })
}

/// A resource type such as `iam:Role`, as a major version of the SDK has it.
pub(crate) fn schema_in(sdk: u32, key: &str) -> Arc<Schema> {
    aws().resource(&format!("aws:{key}").parse().unwrap(), Some(sdk)).unwrap()
}

pub(crate) fn schema(key: &str) -> Arc<Schema> {
    schema_in(7, key)
}

/// Properties, in which the text `?` is unknown and one that starts with `!` is secret.
pub(crate) fn map(json: Json) -> Map {
    fn value(json: Json) -> Value {
        match json {
            Json::String(text) if text == "?" => Value::Unknown,
            Json::String(text) if text.starts_with('!') => Value::from(&text[1..]).into_secret(),
            Json::Array(items) => Value::Array(items.into_iter().map(value).collect()),
            Json::Object(_) => Value::Object(map(json)),
            other => other.into(),
        }
    }
    json.as_object().unwrap().iter().map(|(key, it)| (key.clone(), value(it.clone()))).collect()
}

/// The configuration or state that has these properties.
pub(crate) fn datum(schema: &Schema, properties: Json) -> Datum {
    crate::convert::config(schema, &map(properties)).unwrap()
}

/// The JSON of a value without its nulls and empty lists, and with `?` for what is unknown.
pub(crate) fn brief(datum: &Datum) -> Json {
    match datum {
        Datum::Unknown => "?".into(),
        Datum::List(items) => items.iter().map(brief).collect(),
        Datum::Map(map) => {
            map.iter().filter(|(_, it)| !it.is_empty()).map(|(key, it)| (key, brief(it))).collect()
        }
        other => other.to_json(),
    }
}
