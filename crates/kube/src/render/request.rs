//! The settings that ask for files.

use std::path::{Path, PathBuf};

use plumb_core::{Map, Problem, Value};

use super::files::Directory;
use crate::settings::{is_unset, must_be};

const DIRECTORY: &str = "renderYamlToDirectory";
const ALWAYS: &str = "alwaysRender";

pub(crate) struct Request {
    /// `None` while it is unknown.
    pub(super) directory: Option<Directory>,
    pub(super) always: bool,
    /// For objects that name none. No kubeconfig is asked, so files are the same on every machine.
    pub(super) namespace: Option<Value>,
    kubeconfig: Option<Value>,
    /// Where a relative directory starts.
    base: PathBuf,
}

/// Whether a provider with these settings writes files.
pub(crate) fn is_requested(settings: &Map) -> bool {
    given(settings, DIRECTORY).is_some()
}

fn given<'a>(settings: &'a Map, key: &str) -> Option<&'a Value> {
    settings.get(key).filter(|value| !is_unset(value))
}

fn contradicted_by(key: &str) -> Problem {
    Problem::new(format!("`{DIRECTORY}` and `{key}` cannot both be set"))
        .hint("use one Kubernetes provider for the files, and another for the cluster")
}

impl Request {
    /// Takes the settings about rendering out of `settings`. `None` if they ask for none.
    pub(crate) fn take(settings: &mut Map, base: &Path) -> Result<Option<Self>, Problem> {
        let request = Self::read(settings, base);
        settings.retain(|key, _| key != DIRECTORY && key != ALWAYS);
        request
    }

    fn read(settings: &Map, base: &Path) -> Result<Option<Self>, Problem> {
        let always = match given(settings, ALWAYS).map(Value::exposed) {
            None | Some(Value::Unknown) => Some(false),
            Some(Value::Bool(always)) => Some(*always),
            Some(other) => other.as_str().and_then(|text| text.parse().ok()),
        };
        let always = always.ok_or_else(|| must_be(ALWAYS, "`true` or `false`"))?;
        let directory = match given(settings, DIRECTORY).map(Value::exposed) {
            None if always => {
                return Err(Problem::new(format!("`{ALWAYS}` needs `{DIRECTORY}`"))
                    .hint("set both on the Kubernetes provider, or neither"));
            }
            None => return Ok(None),
            Some(Value::Unknown) => None,
            Some(Value::String(path)) => Some(Directory::new(base, path)),
            Some(_) => return Err(must_be(DIRECTORY, "a path")),
        };
        if let Some(key) =
            ["cluster", "context"].into_iter().find(|it| given(settings, it).is_some())
        {
            return Err(contradicted_by(key));
        }
        let kubeconfig = given(settings, "kubeconfig").cloned();
        let namespace = given(settings, "namespace").cloned();
        Ok(Some(Self { directory, always, namespace, kubeconfig, base: base.into() }))
    }

    /// Refuses a kubeconfig, unless it is the `ambient` one, which the SDKs fill in unasked.
    ///
    /// This is for declared resources only: recorded settings may come from another environment.
    pub(super) fn check_kubeconfig(&self, ambient: Option<&str>) -> Result<(), Problem> {
        match &self.kubeconfig {
            Some(given) if ambient.is_none() || given.as_str() != ambient => {
                Err(contradicted_by("kubeconfig"))
            }
            _ => Ok(()),
        }
    }

    /// Whether the `other` settings are known to name the same directory.
    pub(super) fn has_directory_of(&self, other: &Map) -> bool {
        let path = given(other, DIRECTORY).and_then(Value::as_str);
        path.is_some_and(|path| self.directory == Some(Directory::new(&self.base, path)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::object::tests::map;

    fn read(settings: Json) -> Result<Option<Request>, Problem> {
        Request::read(&map(settings), Path::new("/project"))
    }

    #[test]
    fn contradictions_are_refused_by_name() {
        for (settings, message) in [
            (json!({ALWAYS: "true"}), "`alwaysRender` needs"),
            (json!({DIRECTORY: "out", ALWAYS: "yes"}), "`alwaysRender` must be"),
            (json!({DIRECTORY: 1}), "must be a path"),
            (json!({DIRECTORY: "out", "context": "prod"}), "and `context` cannot"),
        ] {
            assert!(read(settings).err().unwrap().message.contains(message), "{message}");
        }
        assert!(read(json!({DIRECTORY: "", ALWAYS: false})).unwrap().is_none());
    }

    #[test]
    fn only_the_ambient_kubeconfig_is_tolerated() {
        let request = read(json!({DIRECTORY: "out", "kubeconfig": "/a"})).unwrap().unwrap();
        let passes = |ambient| request.check_kubeconfig(ambient).is_ok();
        assert_eq!([Some("/a"), Some("/b"), None].map(passes), [true, false, false]);
    }

    #[test]
    fn an_unknown_directory_never_means_a_cluster() {
        assert_eq!(read(json!({DIRECTORY: "?"})).unwrap().unwrap().directory, None);
    }

    #[test]
    fn another_spelling_is_the_same_directory() {
        let request = read(json!({DIRECTORY: "out"})).unwrap().unwrap();
        let is_same = |path: &str| request.has_directory_of(&map(json!({DIRECTORY: path})));
        assert!(["./out/", "/project/out", "../project/out"].into_iter().all(is_same));
        assert!(!["", "/out", "../out", "out/in"].into_iter().any(is_same));
    }
}
