//! Pure rules about `helm.v3.Release`. `provider/release` acts on them.

pub(crate) mod content;
pub(crate) mod footprint;
pub(crate) mod manifest;
pub(crate) mod options;
pub(crate) mod record;

use std::fmt;

use plumb_core::{Map, Problem};

use crate::object::text_at;

pub(crate) const TYPE: &str = "kubernetes:helm.sh/v3:Release";

/// helm's limit, which leaves room for the suffixes that charts add.
const LONGEST_NAME: usize = 53;

/// Whether these are a release's inputs, and not an object's.
pub(crate) fn is_release(inputs: &Map) -> bool {
    inputs.contains_key("chart") && !inputs.contains_key("kind")
}

/// Which release of a cluster.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Name {
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl Name {
    /// From checked inputs. `None` while a part is unknown.
    pub(crate) fn of(inputs: &Map) -> Option<Self> {
        let text = |key| text_at(inputs, &[key]).map(str::to_owned);
        Some(Self { namespace: text("namespace")?, name: text("name")? })
    }

    pub(crate) fn known(inputs: &Map) -> Result<Self, Problem> {
        Self::of(inputs).ok_or_else(|| Problem::new("the release's name is not known"))
    }

    /// From `namespace/name`, or a name in the `default` namespace.
    pub(crate) fn from_id(id: &str, default: &str) -> Result<Self, Problem> {
        let (namespace, name) = id.split_once('/').unwrap_or((default, id));
        Self { namespace: namespace.into(), name: name.into() }.checked()
    }

    pub(crate) fn checked(self) -> Result<Self, Problem> {
        let is_label = |text: &str| {
            text.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-'))
                && !(text.is_empty() || text.starts_with('-') || text.ends_with('-'))
        };
        if self.name.len() > LONGEST_NAME || !self.name.split('.').all(is_label) {
            return Err(Problem::new(format!("`{}` is not a valid name for a release", self.name))
                .hint(format!(
                    "set `name` to at most {LONGEST_NAME} lower-case letters, digits and `-`"
                )));
        }
        if !is_label(&self.namespace) {
            return Err(Problem::new(format!("`{}` is not a valid `namespace`", self.namespace))
                .hint("use lower-case letters, digits and `-`"));
        }
        Ok(self)
    }

    /// The id that programs see.
    pub(crate) fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// The arguments that name it to `helm`.
    pub(crate) fn for_helm(&self) -> String {
        format!("{} -n {}", self.name, self.namespace)
    }
}

/// This text is the release's identity in stored state, so it must never change.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Helm release {}", self.id())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_helm_takes_is_a_name() {
        let id = |id: &str| Name::from_id(id, "home").ok().map(|it| it.id());
        assert_eq!(id("web.1").as_deref(), Some("home/web.1"));
        assert_eq!(id("shop/web").as_deref(), Some("shop/web"));
        for wrong in ["", "Web", "-web", "a,b=c", "a/b/c", "../web", &"x".repeat(54)] {
            assert_eq!(id(wrong), None, "{wrong}");
        }
    }
}
