//! A chart's objects, as they are compared.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine as _, engine::general_purpose::STANDARD};
use rustls::{
    RootCertStore,
    client::{WebPkiServerVerifier, danger::ServerCertVerifier as _},
    pki_types::{CertificateDer, UnixTime, pem::PemObject as _},
};
use serde_json::Value as Json;

use crate::support::{Home, cluster::managers};

/// An object's kind and name, and a path in it. The empty path is its very existence.
pub(super) type Field = (String, String);

/// The starts of the paths that the server and its controllers fill, and of each tool's own marks.
const INCIDENTAL: [&str; 15] = [
    "/metadata/annotations/deployment.kubernetes.io/",
    "/metadata/annotations/deprecated.daemonset.",
    "/metadata/annotations/meta.helm.sh/",
    "/metadata/annotations/plumb/",
    "/metadata/annotations/pv.kubernetes.io/",
    "/metadata/annotations/volume.",
    "/metadata/creationTimestamp",
    "/metadata/generation",
    "/metadata/labels/app.kubernetes.io/managed-by",
    "/metadata/managedFields",
    "/metadata/resourceVersion",
    "/metadata/uid",
    "/spec/clusterIP",
    "/spec/volumeName",
    "/status/",
];

/// By kind and name, without hooks.
pub(super) struct Objects(BTreeMap<String, Json>);

impl Objects {
    fn new(all: impl IntoIterator<Item = Json>) -> Self {
        let mut objects = BTreeMap::new();
        for it in all.into_iter().filter(|it| annotation(it, "helm.sh/hook").is_null()) {
            let mut name = format!("{}/{}", text(&it["kind"]), text(&it["metadata"]["name"]));
            // It is in a second namespace.
            while objects.contains_key(&name) {
                name.push('+');
            }
            objects.insert(name, it);
        }
        Self(objects)
    }

    pub(super) fn rendered(manifest: &str) -> Self {
        let documents = plumb_core::yaml::documents::<Json>(manifest).unwrap().0;
        Self::new(documents.into_iter().flat_map(|it| match it["items"].as_array() {
            Some(items) => items.clone(),
            None => vec![it],
        }))
    }

    /// All in a cluster that helm or a stack has written.
    pub(super) fn live(home: &Home) -> Self {
        let get = |path: &str| home.cluster().get(path).unwrap();
        let services = get("/apis/apiregistration.k8s.io/v1/apiservices");
        // An aggregated API has no server here.
        let is_local = |group: &&Json| {
            let mut specs = list(&services["items"]).iter().map(|it| &it["spec"]);
            !specs.any(|it| it["group"] == group["name"] && it["service"].is_object())
        };
        let groups = get("/apis");
        let apis = list(&groups["groups"]).iter().filter(is_local);
        let apis =
            apis.map(|it| format!("/apis/{}", text(&it["preferredVersion"]["groupVersion"])));
        let mut all = Vec::new();
        for api in apis.chain(["/api/v1".into()]) {
            for kind in list(&get(&api)["resources"]) {
                if list(&kind["verbs"]).contains(&"list".into()) {
                    let found = get(&format!("{api}/{}", text(&kind["name"])));
                    for mut object in list(&found["items"]).iter().cloned() {
                        object["kind"] = kind["kind"].clone();
                        all.push(object);
                    }
                }
            }
        }
        let is_deployer = |it: &&str| *it == "helm" || it.starts_with("plumb-public-");
        all.retain(|it| managers(it).iter().any(is_deployer) && it["type"] != "helm.sh/release.v1");
        Self::new(all)
    }

    pub(super) fn names(&self) -> Vec<&String> {
        self.0.keys().collect()
    }

    pub(super) fn kept_by_policy(&self) -> Vec<&String> {
        let kept =
            self.0.iter().filter(|(_, it)| annotation(it, "helm.sh/resource-policy") == "keep");
        kept.map(|(name, _)| name).collect()
    }

    fn fields(&self) -> BTreeMap<Field, &Json> {
        let mut left = Vec::from_iter(self.0.iter().map(|(name, it)| (name, String::new(), it)));
        let mut fields = BTreeMap::new();
        while let Some((name, path, value)) = left.pop() {
            let path = if path == "/stringData" { "/data".into() } else { path };
            let is_gathered = path == "/rules" && self.0[name].get("aggregationRule").is_some();
            if is_gathered
                || path.ends_with("/nodePort")
                || INCIDENTAL.iter().any(|it| path.starts_with(it))
            {
                continue;
            }
            let mut push =
                |key: &dyn std::fmt::Display, it| left.push((name, format!("{path}/{key}"), it));
            match value {
                Json::Object(map) if !map.is_empty() => {
                    map.iter().for_each(|(key, it)| push(key, it))
                }
                Json::Array(all) if !all.is_empty() => {
                    (0..).zip(all).for_each(|(at, it)| push(&at, it))
                }
                _ => drop(fields.insert((name.clone(), path), value)),
            }
        }
        fields
    }

    pub(super) fn differences(&self, other: &Self) -> BTreeSet<Field> {
        let (ours, theirs) = (self.fields(), other.fields());
        let differing =
            ours.keys().chain(theirs.keys()).filter(|it| ours.get(it) != theirs.get(it));
        let field =
            |(name, path): &Field| match self.0.contains_key(name) && other.0.contains_key(name) {
                true => (name.clone(), path.clone()),
                false => (name.clone(), String::new()),
            };
        differing.map(field).collect()
    }

    pub(super) fn explain(&self, other: &Self, fields: &BTreeSet<Field>) -> String {
        let sides = [self, other].map(|it| (it, it.fields()));
        let line = |field @ (name, path): &Field| {
            let [before, after] =
                sides.each_ref().map(|(objects, fields)| match fields.get(field) {
                    Some(value) => value.to_string(),
                    None if path.is_empty() && objects.0.contains_key(name) => "present".into(),
                    None => "absent".into(),
                });
            format!("{name} {path}: {before:.200} => {after:.200}\n")
        };
        fields.iter().take(50).map(line).collect()
    }

    /// Asserts that each webhook's `caBundle` vouches for a Secret's certificate, and counts them.
    pub(super) fn check_bundles(&self, home: &Home) -> usize {
        let certificate = |base64: &Json| {
            CertificateDer::from_pem_slice(&STANDARD.decode(base64.as_str()?).ok()?).ok()
        };
        // The Secret may be a hook's.
        let secrets = home.cluster().get("/api/v1/secrets").unwrap();
        let served = list(&secrets["items"]).iter().map(|it| &it["data"]["tls.crt"]);
        let served = Vec::from_iter(served.filter_map(certificate));
        let mut count = 0;
        for webhook in self.0.values().flat_map(|it| list(&it["webhooks"])) {
            let client = &webhook["clientConfig"];
            let Some(authority) = certificate(&client["caBundle"]) else { continue };
            let mut roots = RootCertStore::empty();
            roots.add(authority).unwrap();
            let provider = rustls::crypto::aws_lc_rs::default_provider().into();
            let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider);
            let verifier = verifier.build().unwrap();
            let [name, namespace] = ["name", "namespace"].map(|key| text(&client["service"][key]));
            let host = format!("{name}.{namespace}.svc").try_into().unwrap();
            let holds =
                |it| verifier.verify_server_cert(it, &[], &host, &[], UnixTime::now()).is_ok();
            assert!(
                served.iter().any(holds),
                "no certificate fits the bundle of {}",
                webhook["name"]
            );
            count += 1;
        }
        count
    }
}

/// The objects that these fields are in.
pub(super) fn owners(fields: &BTreeSet<Field>) -> BTreeSet<String> {
    fields.iter().map(|(name, _)| name.clone()).collect()
}

fn annotation<'a>(object: &'a Json, key: &str) -> &'a Json {
    &object["metadata"]["annotations"][key]
}

fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], |items| items)
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}
