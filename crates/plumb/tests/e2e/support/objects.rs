//! A project whose program declares whatever objects a test gives it as JSON.

use serde_json::{Value as Json, json};

use super::{Home, Project};

const PROGRAM: &str = r#"
    import json
    for it in json.load(open("objects.json")):
        group = it["apiVersion"] if "/" in it["apiVersion"] else "core/v1"
        pulumi.CustomResource(f"kubernetes:{group}:{it['kind']}", it["metadata"]["name"], it)"#;

impl Project {
    /// It has a Namespace of its name, which is not the stack's.
    pub(crate) fn of_objects(name: &str, home: &'static Home) -> Self {
        home.cluster().create("/api/v1/namespaces", &json!({"metadata": {"name": name}}));
        Self::python(name, PROGRAM).on(home)
    }

    /// Makes these the program's objects, in the project's Namespace and never waited for.
    pub(crate) fn declare(&self, objects: &[Json]) {
        let objects: Vec<_> = objects.iter().map(|object| self.completed(object)).collect();
        self.write("objects.json", &json!(objects).to_string());
    }

    /// The object as [`Self::declare`] gives it to plumb.
    pub(crate) fn completed(&self, object: &Json) -> Json {
        let mut object = object.clone();
        object["metadata"]["namespace"] = json!(self.name);
        object["metadata"]["annotations"]["pulumi.com/skipAwait"] = json!("true");
        object
    }

    /// The path of the collection that holds a declared object.
    pub(crate) fn collection(&self, object: &Json) -> String {
        let (api, kind) =
            (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
        let plural = format!("{kind}s").to_lowercase().replace("ys", "ies").replace("sss", "sses");
        let root = if api.contains('/') { "apis" } else { "api" };
        format!("/{root}/{api}/namespaces/{}/{plural}", self.name)
    }

    /// A declared object, as the server has it.
    pub(crate) fn served(&self, object: &Json) -> Json {
        let path =
            format!("{}/{}", self.collection(object), object["metadata"]["name"].as_str().unwrap());
        self.home.cluster().get(&path).unwrap_or_else(|| panic!("there is no {path}"))
    }
}

/// An object that has these `fields` beside its kind and name.
pub(crate) fn object(api_version: &str, kind: &str, name: &str, mut fields: Json) -> Json {
    (fields["apiVersion"], fields["kind"]) = (json!(api_version), json!(kind));
    fields["metadata"]["name"] = json!(name);
    fields
}

/// The CRD of a kind that takes any fields, with a `status` as generators leave it.
pub(crate) fn definition(group: &str, kind: &str, scope: &str) -> Json {
    let plural = format!("{kind}s").to_lowercase();
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let spec = json!({"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]});
    let status = json!({"acceptedNames": {"kind": "", "plural": ""}, "conditions": [], "storedVersions": []});
    let fields = json!({"spec": spec, "status": status});
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &format!("{plural}.{group}"),
        fields,
    )
}

/// A Service, and after it the Deployment without which it never gets ready.
pub(crate) fn service_and_workload(name: &str) -> [Json; 2] {
    let mut spec = idle(name, json!({"name": "app", "image": "nginx"}));
    spec["replicas"] = json!(1);
    let service = json!({"spec": {"selector": {"app": name}, "ports": [{"port": 80}]}});
    [
        object("v1", "Service", name, service),
        object("apps/v1", "Deployment", name, json!({"spec": spec})),
    ]
}

/// A YAML text of several documents.
pub(crate) fn manifest(objects: &[Json]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

/// The spec of a workload that has no pods, and would run `container`.
pub(crate) fn idle(app: &str, container: Json) -> Json {
    json!({
        "replicas": 0,
        "selector": {"matchLabels": {"app": app}},
        "template": {"metadata": {"labels": {"app": app}}, "spec": {"containers": [container]}},
    })
}
