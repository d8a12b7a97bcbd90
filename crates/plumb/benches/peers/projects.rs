//! The same ConfigMaps, in the form that each contender takes.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::support::{REQUIREMENTS, Result, folder};

pub(crate) fn name(n: usize) -> String {
    format!("map-{n}")
}

pub(crate) fn object(namespace: &str, name: &str, n: usize) -> Json {
    let (metadata, data) =
        (json!({"name": name, "namespace": namespace}), json!({"n": n.to_string()}));
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
}

/// A chart with one template, which is a plain YAML file of all the objects. Returns that file.
pub(crate) fn chart(namespace: &str, objects: usize) -> Result<PathBuf> {
    let document =
        |n| Ok(format!("---\n{}", serde_saphyr::to_string(&object(namespace, &name(n), n))?));
    let manifest = (0..objects).map(document).collect::<Result<String>>()?;
    let about = "{apiVersion: v2, name: objects, version: 1.0.0}";
    let files = [("Chart.yaml", about), ("templates/objects.yaml", &manifest)];
    Ok(folder(&format!("charts/{namespace}"), &files)?.join(files[1].0))
}

/// The manifests of six real projects, if they are beside the repository, and their Namespaces.
pub(crate) fn platform() -> Result<Option<Vec<PathBuf>>> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/manifests");
    let Ok(source) = source.canonicalize() else { return Ok(None) };
    let namespace =
        |name| format!("---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}\n");
    let namespaces = ["argocd", "cert-manager", "istio-system"].map(namespace).concat();
    let own = folder("platform", &[("namespaces.yaml", &namespaces)])?.join("namespaces.yaml");
    Ok(Some(vec![own, source.join("*.yaml"), source.join("snapshotter-crds/*.k8s.io_*.yaml")]))
}

/// A Pulumi program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Go,
    Python,
    Node,
    /// Python that gives its objects as YAML.
    Manifests,
}

impl Source {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Go => "Go",
            Self::Python => "Python",
            Self::Node => "JavaScript",
            Self::Manifests => "Python with YAML",
        }
    }

    /// Its runtime's name and options.
    pub(crate) fn runtime(self) -> (&'static str, Json) {
        match self {
            Self::Go => ("go", json!({})),
            Self::Python | Self::Manifests => ("python", json!({"virtualenv": "../venv"})),
            Self::Node => ("nodejs", json!({"typescript": false})),
        }
    }

    /// Writes its project. Each contender has a stack of its own there.
    pub(crate) fn project(self) -> Result<PathBuf> {
        let python = |program| vec![("requirements.txt", REQUIREMENTS), ("__main__.py", program)];
        let packages = include_str!("../../../../examples/typescript/package.json");
        let packages = packages.replace("index.ts", "index.js");
        let (name, mut files) = match self {
            Self::Go => {
                let module = ("go.mod", include_str!("../../../../examples/go/go.mod"));
                let sums = ("go.sum", include_str!("../../../../examples/go/go.sum"));
                ("go", vec![module, sums, ("main.go", include_str!("programs/objects.go"))])
            }
            Self::Python => ("python", python(include_str!("programs/objects.py"))),
            Self::Manifests => ("manifests", python(include_str!("programs/manifests.py"))),
            Self::Node => {
                let program = ("index.js", include_str!("programs/objects.cjs"));
                ("node", vec![("package.json", packages.as_str()), program])
            }
        };
        let (runtime, options) = self.runtime();
        let about = json!({"name": name, "runtime": {"name": runtime, "options": options}});
        let about = serde_saphyr::to_string(&about)?;
        files.push(("Pulumi.yaml", &about));
        folder(name, &files)
    }
}
