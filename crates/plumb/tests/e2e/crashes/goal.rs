//! What a round's program declares, and what its namespace must then hold.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

/// Each resource is there for one way of being written.
pub(super) const RESOURCES: [&str; 8] =
    ["drawn", "token", "named", "frozen", "web", "adopted", "patched", "entries"];

/// The ConfigMaps that others made.
pub(super) const FOREIGN: [&str; 4] = ["adopted", "patched", "entries", "bystander"];

/// The version of each resource that is declared.
#[derive(Clone, Debug, Default)]
pub(super) struct Goal(pub(super) BTreeMap<&'static str, u64>);

/// A foreign ConfigMap's data before plumb comes, and after it has left.
pub(super) fn original(name: &str) -> Json {
    match name {
        "entries" => json!({"list": "- id: theirs\n"}),
        _ => json!({"theirs": "kept", "shared": "original"}),
    }
}

/// Each version changes one key, and has one that the others lack.
fn data(version: u64) -> Json {
    json!({"shared": format!("v{version}"), format!("only{version}"): "x"})
}

impl Goal {
    pub(super) fn declarations(&self, namespace: &str) -> Json {
        let declare = |name: &&str| {
            let version = *self.0.get(name)?;
            let mut inputs =
                json!({"apiVersion": "v1", "kind": "ConfigMap", "data": data(version)});
            inputs["metadata"] = json!({"namespace": namespace, "name": name});
            let mut token = "core/v1:ConfigMap";
            match *name {
                "drawn" => inputs["metadata"] = json!({"namespace": namespace}),
                "token" => {
                    token = "core/v1:Secret";
                    inputs = json!({"apiVersion": "v1", "kind": "Secret", "stringData": data(version),
                        "metadata": {"namespace": namespace, "labels": data(version)}});
                }
                "frozen" => inputs["immutable"] = true.into(),
                "web" => {
                    (token, inputs) = ("apps/v1:Deployment", self.deployment(namespace, version))
                }
                "patched" => token = "core/v1:ConfigMapPatch",
                "entries" => {
                    inputs["metadata"]["annotations"] = json!({"plumb/merge-entries": "list=id"});
                    inputs["data"] = json!({"list": format!("- id: v{version}\n")});
                }
                _ => {}
            }
            Some(json!({"name": name, "token": format!("kubernetes:{token}"), "inputs": inputs}))
        };
        RESOURCES.iter().filter_map(declare).collect()
    }

    /// Its last version has another selector, which takes a replacement.
    fn deployment(&self, namespace: &str, version: u64) -> Json {
        let labels = json!({"app": format!("web{}", version / 2)});
        let source = if self.0.contains_key("drawn") { "$drawn" } else { "bystander" };
        let container = json!({"name": "app", "image": format!("app:{version}"),
            "envFrom": [{"configMapRef": {"name": source}}]});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": namespace},
            "spec": {"selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}}}})
    }

    /// As [`summary`] gives it for the objects, sorted.
    pub(super) fn expected(&self) -> Vec<(String, Json)> {
        let mut all: BTreeMap<_, _> = FOREIGN.map(|name| (name, original(name))).into();
        all.insert("entries", json!(["theirs"]));
        for (&name, &version) in &self.0 {
            let mut content = data(version);
            match name {
                "web" => content = format!("app:{version}").into(),
                "adopted" | "patched" => content["theirs"] = "kept".into(),
                "entries" => content = json!(["theirs", format!("v{version}")]),
                _ => {}
            }
            all.insert(name, content);
        }
        all.into_iter().map(|(name, content)| (name.into(), content)).collect()
    }
}

/// An object's name, without the part that was drawn, and what tells its version.
pub(super) fn summary(object: &Json) -> (String, Json) {
    let name = object["metadata"]["name"].as_str().unwrap().split('-').next().unwrap();
    let content = match name {
        "web" => object["spec"]["template"]["spec"]["containers"][0]["image"].clone(),
        "token" => object["metadata"]["labels"].clone(),
        "entries" => {
            let list = object["data"]["list"].as_str().unwrap().lines();
            list.map(|line| line.trim_start_matches("- id: ")).collect()
        }
        _ => object["data"].clone(),
    };
    (name.into(), content)
}
