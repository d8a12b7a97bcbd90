//! Which field managers are the programs that the stack runs.
//!
//! A client that names no manager is known by its binary, which is mostly called as its workload,
//! container or image is. That is a guess, so a plan names each object that rests on it.

use std::collections::BTreeSet;

use plumb_core::{Map, Value};

use crate::object::{at, text_at};

/// How the names of managers begin that write whatever people ask of them, in lower case.
const PROXIES: &[&str] = &[
    "ansible",
    "argocd-application-controller",
    "argocd-controller",
    "curl",
    "dashboard",
    "flux",
    "go-http-client",
    "hashicorp",
    "headlamp",
    "helm",
    "k9s",
    "kapp",
    "kubectl",
    "kustomize",
    "mozilla",
    "node-fetch",
    "openapi-generator",
    "plumb",
    "pulumi",
    "python",
    "rancher",
    "terraform",
    "velero",
];

/// What countless binaries are called.
const COMMON: &[&str] =
    &["agent", "app", "controller", "main", "manager", "operator", "server", "webhook", "worker"];

/// Whether a manager is a person's tool or a deployer, which says nothing of whose an object is.
pub(super) fn is_proxy(manager: &str) -> bool {
    let manager = manager.to_lowercase();
    PROXIES.iter().any(|proxy| manager.starts_with(proxy))
}

/// One of the stack's objects that runs pods.
#[derive(Debug)]
pub(crate) struct Workload {
    namespace: Option<String>,
    /// Its own, and those of its containers, their images and their commands.
    names: BTreeSet<String>,
}

impl Workload {
    /// `None` if an object with these inputs runs no container.
    pub(crate) fn of(inputs: &Map) -> Option<Self> {
        let places: [&[&str]; 3] = [
            &["spec", "template", "spec"],
            &["spec", "jobTemplate", "spec", "template", "spec"],
            &["spec"],
        ];
        let pod = places
            .into_iter()
            .find_map(|path| at(inputs, path).filter(|pod| pod.get("containers").is_some()))?;
        let containers =
            items(pod.get("containers")).iter().chain(items(pod.get("initContainers")));
        let names = containers.flat_map(|container| {
            let sources = [
                container.get("name"),
                container.get("image"),
                items(container.get("command")).first(),
            ];
            sources.into_iter().filter_map(|source| source?.as_str()).map(base_name)
        });
        Some(Self {
            namespace: text_at(inputs, &["metadata", "namespace"]).map(str::to_owned),
            names: names.chain(text_at(inputs, &["metadata", "name"])).map(str::to_owned).collect(),
        })
    }

    /// Whether `manager`, writing in `namespace`, is taken to run in this workload.
    pub(super) fn runs(&self, manager: &str, namespace: Option<&str>) -> bool {
        let at_home = self.namespace.as_deref() == namespace;
        if is_proxy(manager) || (COMMON.contains(&manager) && !at_home) {
            return false;
        }
        self.names.iter().any(|name| {
            // `cert-manager-issuers` of `cert-manager`, or `pilot-discovery` of two names.
            let is_part = manager
                .strip_prefix(name)
                .and_then(|rest| rest.strip_prefix('-'))
                .is_some_and(|rest| name.contains('-') || self.names.contains(rest));
            // `webhook` of `cert-manager-webhook`.
            let is_short = name.strip_suffix(manager).is_some_and(|rest| rest.ends_with('-'));
            name == manager || is_part || (is_short && at_home)
        })
    }
}

fn items(list: Option<&Value>) -> &[Value] {
    match list.map(Value::exposed) {
        Some(Value::Array(items)) => items,
        _ => &[],
    }
}

/// `argocd` of `quay.io/argoproj/argocd:v3`, or of `/usr/bin/argocd`.
fn base_name(path: &str) -> &str {
    let last = path.rsplit('/').next().unwrap_or(path);
    last.split([':', '@']).next().unwrap_or(last)
}
