use std::collections::BTreeMap;

use crate::{Map, Value, package::is_dynamic};

/// A stack's configuration as programs get it: text by `namespace:name`, structures as JSON.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config(BTreeMap<String, Value>);

impl Config {
    /// Sets `key`, which includes its namespace.
    pub fn insert(&mut self, key: String, text: String, secret: bool) {
        let value = Value::String(text);
        self.0.insert(key, if secret { value.into_secret() } else { value });
    }

    /// Every key with its text, secrets in clear.
    pub fn exposed(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
    }

    /// The keys whose values are secret.
    pub fn secret_keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, value)| value.contains_secret()).map(|(key, _)| key.as_str())
    }

    /// The settings of a package's default provider. A dynamic one gets every key, in full.
    pub fn for_provider(&self, package: &str) -> Map {
        if is_dynamic(package) { self.0.clone() } else { self.namespace(package) }
    }

    /// The values under one namespace, by their short names.
    pub fn namespace(&self, namespace: &str) -> Map {
        self.0
            .iter()
            .filter_map(|(key, value)| {
                let name = key.strip_prefix(namespace)?.strip_prefix(':')?;
                Some((name.to_owned(), value.clone()))
            })
            .collect()
    }
}
