//! A cluster as both its owner and its users know it: by its address and its certificate authority.

use std::collections::BTreeSet;

use base64::{Engine as _, engine::general_purpose::STANDARD};
use plumb_core::{Map, Value, digest, provider::Object, yaml};
use serde_json::Value as Json;

use crate::site::Site;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
/// How [`BEGIN`] starts in base64.
const ENCODED_BEGIN: &str = "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0t";
const AUTHORITY: &str = "certificate-authority-data";

/// An API server's address, and the certificates that vouch for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    server: String,
    /// Each in base64.
    pub certificates: Vec<String>,
}

impl Endpoint {
    pub(crate) fn new(server: &str, certificates: Vec<String>) -> Option<Self> {
        let server = Site::at(String::new(), &server.parse().ok()?).server.to_lowercase();
        let server = server.strip_suffix(":443").unwrap_or(&server).to_owned();
        (!certificates.is_empty()).then_some(Self { server, certificates })
    }

    /// The one at `server`, whose `authority` is PEM that may be in base64.
    pub fn at(server: &str, authority: &str) -> Option<Self> {
        Self::new(server, certificates(authority)?)
    }

    /// What `object` may be the cluster of: what its outputs give, and it was not given itself.
    pub fn made_by(object: &Object) -> Vec<Self> {
        let made = found_in(&object.outputs);
        let given = if made.is_empty() { BTreeSet::new() } else { found_in(&object.inputs) };
        made.difference(&given).cloned().collect()
    }

    /// Equal for equal endpoints, and fit for a file's name.
    pub fn fingerprint(&self) -> String {
        digest(format!("{} {}", self.server, self.certificates.join(" ")))
    }
}

/// The pieces of endpoints in a resource's properties.
#[derive(Default)]
struct Finds {
    whole: BTreeSet<Endpoint>,
    servers: Vec<String>,
    authorities: Vec<Vec<String>>,
}

/// Every address is paired with every authority. A wrong pair is no cluster's, and so is harmless.
fn found_in(properties: &Map) -> BTreeSet<Endpoint> {
    let mut finds = Finds::default();
    properties.iter().for_each(|(key, value)| finds.search(key, value));
    let Finds { mut whole, servers, authorities } = finds;
    for server in servers {
        whole.extend(authorities.iter().filter_map(|it| Endpoint::new(&server, it.clone())));
    }
    whole
}

impl Finds {
    fn search(&mut self, key: &str, value: &Value) {
        match value.exposed() {
            Value::Object(map) if map.contains_key("clusters") && map.contains_key("contexts") => {
                self.whole.extend(value.to_exposed_json().as_ref().and_then(of_kubeconfig));
            }
            Value::Object(map) => map.iter().for_each(|(key, value)| self.search(key, value)),
            Value::Array(items) => items.iter().for_each(|item| self.search(key, item)),
            Value::String(text) if text.contains(AUTHORITY) => {
                self.whole.extend(yaml::document(text).ok().as_ref().and_then(of_kubeconfig));
            }
            Value::String(text) if text.starts_with("https://") => self.servers.push(text.clone()),
            Value::String(text) if key == "endpoint" => {
                self.servers.push(format!("https://{text}"))
            }
            Value::String(text) => self.authorities.extend(certificates(text)),
            _ => {}
        }
    }
}

/// One with several clusters is a collection, and belongs to none of them.
fn of_kubeconfig(kubeconfig: &Json) -> Option<Endpoint> {
    let [sole] = &kubeconfig["clusters"].as_array()?[..] else { return None };
    let cluster = &sole["cluster"];
    Endpoint::at(cluster["server"].as_str()?, cluster[AUTHORITY].as_str()?)
}

/// Reads PEM, which may itself be in base64.
fn certificates(text: &str) -> Option<Vec<String>> {
    let compact = |text: &str| text.split_whitespace().collect::<String>();
    if text.starts_with(ENCODED_BEGIN) {
        return certificates(str::from_utf8(&STANDARD.decode(compact(text)).ok()?).ok()?);
    }
    let bodies = text.trim_start().strip_prefix(BEGIN)?.split(BEGIN);
    bodies.map(|it| Some(compact(it.split_once("-----END")?.0))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::tests::map;

    const PEM: &str = "-----BEGIN CERTIFICATE-----\nAAEC\nAw==\n-----END CERTIFICATE-----\n";

    fn kubeconfig(clusters: usize) -> Json {
        let cluster = json!({"server": "https://api.test:443/", AUTHORITY: STANDARD.encode(PEM)});
        json!({"clusters": vec![json!({"cluster": cluster}); clusters], "contexts": []})
    }

    fn is_owner(inputs: Json, outputs: Json) -> bool {
        let hidden = map(outputs).into_iter().map(|(key, it)| (key, it.into_secret()));
        let (id, identity, private) = Default::default();
        let (inputs, outputs) = (map(inputs).into(), hidden.collect::<Map>().into());
        let wanted = Endpoint::new("https://api.test", vec!["AAECAw==".into()]).unwrap();
        Endpoint::made_by(&Object { id, identity, inputs, outputs, private }).contains(&wanted)
    }

    #[test]
    fn a_cluster_is_found_in_the_shapes_that_providers_give() {
        let encoded = STANDARD.encode(PEM);
        for outputs in [
            json!({"endpoint": "https://API.test", "certificateAuthority": {"data": encoded}}),
            json!({"endpoint": "api.test", "masterAuth": {"clusterCaCertificate": encoded}}),
            json!({"kubeConfigs": [{"host": "https://api.test", "ca": PEM}]}),
            json!({"kubeconfig": kubeconfig(1)}),
            json!({"kubeconfig": kubeconfig(1).to_string()}),
            json!({"kubeconfig": yaml::write(&kubeconfig(1))}),
        ] {
            assert!(is_owner(json!({}), outputs.clone()), "{outputs}");
        }
    }

    #[test]
    fn what_only_holds_or_mentions_a_cluster_does_not_own_it() {
        let text = kubeconfig(1).to_string();
        for (inputs, outputs) in [
            (json!({"content": kubeconfig(1)}), json!({"stored": text})),
            (json!({}), json!({"kubeconfig": kubeconfig(2)})),
            (json!({}), json!({"kubeconfig": kubeconfig(2).to_string()})),
            (json!({}), json!({"endpoint": "https://api.test"})),
            (json!({}), json!({"endpoint": "https://other.test", "ca": PEM})),
        ] {
            assert!(!is_owner(inputs, outputs.clone()), "{outputs}");
        }
    }
}
