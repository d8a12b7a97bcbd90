//! Which kind, and which object of it.

use std::fmt;

use plumb_core::{Map, Problem, TypeToken};
use serde_json::{Value as Json, json};

use super::{properties, text_at};

/// A kind at one version of its API.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Kind {
    /// Empty for the core group.
    pub(crate) group: String,
    pub(crate) version: String,
    pub(crate) name: String,
}

impl Kind {
    pub(crate) fn new(api_version: &str, name: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let group = if group == "core" { "" } else { group };
        Self { group: group.into(), version: version.into(), name: name.into() }
    }

    pub(crate) fn of(object: &Map) -> Result<Self, Problem> {
        let field = |key| {
            text_at(object, &[key]).ok_or_else(|| {
                Problem::new(format!("the object has no `{key}`"))
                    .hint(format!("set `{key}` to a text that is known before the run"))
            })
        };
        Self::checked(field("apiVersion")?, field("kind")?)
    }

    /// The kind in a token such as `kubernetes:apps/v1:Deployment`.
    pub(crate) fn of_token(token: &TypeToken) -> Result<Self, Problem> {
        match token.as_str().split(':').collect::<Vec<_>>()[..] {
            [_, api_version, name] if !api_version.starts_with("helm.sh/") => {
                Self::checked(api_version, name)
            }
            _ => Err(Problem::unsupported(format!("reading a `{token}`"))),
        }
    }

    /// The kind that a CRD defines, with no version.
    pub(crate) fn defined_by(definition: &Map) -> Option<Self> {
        let group = text_at(definition, &["spec", "group"])?.into();
        let name = text_at(definition, &["spec", "names", "kind"])?.into();
        Some(Self { group, version: String::new(), name })
    }

    pub(crate) fn checked(api_version: &str, name: &str) -> Result<Self, Problem> {
        let kind = Self::new(api_version, name);
        let plain =
            |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
        if !(plain(&kind.group) && plain(&kind.version)) || kind.version.is_empty() {
            return Err(Problem::new(format!("`{api_version}` is not a valid `apiVersion`"))
                .hint("write it as `v1` or `<group>/<version>`"));
        }
        Ok(kind)
    }

    pub(crate) fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }

    pub(crate) fn at_version_of(&self, object: &Json) -> Self {
        object["apiVersion"].as_str().map_or_else(|| self.clone(), |it| Self::new(it, &self.name))
    }

    pub(crate) fn is(&self, group: &str, name: &str) -> bool {
        self.group == group && self.name == name
    }

    pub(crate) fn is_definition(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Whether it is a volume, or a claim to one.
    pub(crate) fn is_storage(&self) -> bool {
        self.is("", "PersistentVolumeClaim") || self.is("", "PersistentVolume")
    }

    /// Whether a CRD could supply this kind. Their groups must hold a dot.
    pub(crate) fn may_be_custom(&self) -> bool {
        self.group.contains('.')
    }

    /// Whether the group is Kubernetes' own, or reserved for APIs that the project approves.
    pub(crate) fn is_official(&self) -> bool {
        !self.may_be_custom() || self.group.ends_with(".k8s.io")
    }
}

/// As `kubectl` takes it, without the version: `ConfigMap`, `Deployment.apps`.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group.as_str() {
            "" => f.write_str(&self.name),
            group => write!(f, "{}.{group}", self.name),
        }
    }
}

/// One object in a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) kind: Kind,
    /// `None` for a cluster-wide object.
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
}

impl Address {
    /// The address in checked inputs, or in an object from the server.
    pub(crate) fn of(object: &Map) -> Result<Self, Problem> {
        let text = |key| text_at(object, &["metadata", key]).map(str::to_owned);
        let name = text("name").ok_or_else(|| Problem::new("the object's name is not known"))?;
        Ok(Self { kind: Kind::of(object)?, namespace: text("namespace"), name })
    }

    /// The least inputs that have this address.
    pub(crate) fn as_inputs(&self) -> Map {
        properties(self.as_json())
    }

    pub(crate) fn as_json(&self) -> Json {
        let mut metadata = json!({"name": self.name});
        self.namespace.iter().for_each(|name| metadata["namespace"] = name.as_str().into());
        json!({"apiVersion": self.kind.api_version(), "kind": self.kind.name, "metadata": metadata})
    }

    /// The id that programs see.
    pub(crate) fn id(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{namespace}/{}", self.name),
            None => self.name.clone(),
        }
    }

    /// The arguments that name this object to `kubectl`.
    pub(crate) fn for_kubectl(&self) -> String {
        let namespace = self.namespace.as_ref().map(|name| format!(" -n {name}"));
        let kind = self.kind.to_string().to_lowercase();
        format!("{kind}/{}{}", self.name, namespace.unwrap_or_default())
    }
}

/// This text is the object's identity in stored state, so it must never change.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.id())
    }
}
