//! The rendered files: their names, which are Pulumi's, and their contents.

use std::{
    io::{self, Write as _},
    path::{Component, Path, PathBuf},
};

use plumb_core::{Map, Problem, provider::Identity, yaml};
use serde_json::Value as Json;

use crate::object::{address::Address, exposed_json};

#[derive(Debug)]
pub(super) struct Directory {
    path: PathBuf,
    /// As the setting spells it, which is the same in every checkout.
    given: PathBuf,
}

impl PartialEq for Directory {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl Directory {
    /// `base` is absolute.
    pub(super) fn new(base: &Path, given: &str) -> Self {
        let parts = Path::new(given).components().filter(|part| *part != Component::CurDir);
        Self { path: tidy(&base.join(given)), given: parts.collect() }
    }

    pub(super) fn file(&self, address: &Address) -> Result<File<'_>, Problem> {
        let Address { kind, namespace, name } = address;
        let (api, namespace) = (kind.api_version().replace('/', "_"), namespace.as_deref());
        let (class, namespace) = (kind.name.to_lowercase(), namespace.unwrap_or("default"));
        let name = format!("{api}-{class}-{namespace}-{name}.yaml");
        if name.contains('/') {
            return Err(Problem::new(format!("`{name}` is not the name of a file"))
                .hint("take the `/` out of the object's kind, namespace or name"));
        }
        let folder = if kind.is_definition() { "0-crd" } else { "1-manifest" };
        Ok(File { directory: self, folder, name })
    }
}

/// Without `.` and `..`.
fn tidy(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut path, component| {
        match component {
            Component::ParentDir => drop(path.pop()),
            other => path.push(other),
        }
        path
    })
}

/// What a file holds, compared with an object. Layout and comments make no difference.
#[derive(Debug, PartialEq)]
pub(super) enum Holds {
    Nothing,
    Same,
    Other,
}

pub(super) struct File<'a> {
    directory: &'a Directory,
    folder: &'static str,
    name: String,
}

impl File<'_> {
    pub(super) fn identity(&self) -> Identity {
        let place = format!("directory {}", self.directory.given.display());
        Identity { place, name: format!("{}/{}", self.folder, self.name) }
    }

    pub(super) fn compare(&self, object: &Map) -> Result<Holds, Problem> {
        let Some(bytes) = self.attempt("read", |path| if_present(fs_err::read(path)))? else {
            return Ok(Holds::Nothing);
        };
        let held = yaml::document::<Json>(&String::from_utf8_lossy(&bytes));
        Ok(if held.ok() == Some(data(object)?) { Holds::Same } else { Holds::Other })
    }

    /// Replaces the file in one step, with one that only its owner can read. No link is followed.
    pub(super) fn write(&self, object: &Map) -> Result<(), Problem> {
        let data = data(object)?;
        self.attempt("write", |path| {
            let text = yaml::write(&data);
            fs_err::create_dir_all(self.folder())?;
            let mut file = tempfile::NamedTempFile::new_in(self.folder())?;
            file.write_all(text.as_bytes())?;
            file.persist(path).map(drop).map_err(|failed| failed.error)
        })
    }

    pub(super) fn remove(&self) -> Result<(), Problem> {
        self.attempt("remove", |path| if_present(fs_err::remove_file(path)).map(drop))
    }

    fn folder(&self) -> PathBuf {
        self.directory.path.join(self.folder)
    }

    fn attempt<T>(
        &self,
        verb: &str,
        work: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<T, Problem> {
        let (folder, path) = (self.folder(), self.folder().join(&self.name));
        let message = format!("cannot {verb} `{}`", path.display());
        if folder.is_symlink() {
            return Err(Problem::new(message)
                .detail(format!(
                    "`{}` is a link, which may lead out of the directory.",
                    self.folder
                ))
                .hint("make it a folder"));
        }
        work(&path).map_err(|error| Problem::caused(message, &error))
    }
}

fn data(object: &Map) -> Result<Json, Problem> {
    exposed_json(object).ok_or_else(|| Problem::new("an input is not known"))
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use serde_json::json;

    use super::*;
    use crate::object::{address::Kind, tests::map};

    fn address(kind: &str) -> Address {
        Address { kind: Kind::new("v1", kind), namespace: None, name: "a".into() }
    }

    #[test]
    fn every_value_is_read_back_as_it_was_written() {
        let base = tempfile::tempdir().unwrap();
        let directory = Directory::new(base.path(), "out");
        let file = directory.file(&address("Pod")).unwrap();
        let long = "word ".repeat(40);
        let texts = [
            "",
            "yes",
            "n",
            "On",
            "null",
            "~",
            "0644",
            "0o7",
            "0x1F",
            "1e3",
            "123e456",
            "1_000",
            "1:30",
            ".inf",
            "2024-01-01",
            "<<",
            "- a",
            "a: b",
            "a #b",
            "*a",
            " a ",
            "a\n",
            "a\n\n",
            "\n",
            " a\nb",
            "a \nb",
            "a\r\nb",
            "\ta\n",
            "---\na\n",
            "a\u{85}b\u{2028}\u{7f}\0",
            "a\n\u{85}\u{feff}b",
            &long,
        ];
        let others = [json!(1e21), json!(0.5), json!(-3), json!({}), json!([[], [null, {}]])];
        let keyed = texts.map(|text| json!({text: [text, {"a": text}]}));
        for value in keyed.into_iter().chain(others) {
            let object = map(json!({"spec": value}));
            file.write(&object).unwrap();
            assert_eq!(file.compare(&object).unwrap(), Holds::Same, "{value}");
        }
    }

    #[test]
    fn nothing_outside_the_directory_is_touched() {
        let base = tempfile::tempdir().unwrap();
        let (directory, outside) =
            (Directory::new(base.path(), "out"), base.path().join("outside"));
        assert!(directory.file(&address("x/../../Pod")).is_err());

        let file = directory.file(&address("Pod")).unwrap();
        fs_err::create_dir_all(file.folder()).unwrap();
        fs_err::write(&outside, "mine").unwrap();
        symlink(&outside, file.folder().join(&file.name)).unwrap();
        file.write(&Map::new()).unwrap();
        assert_eq!(fs_err::read_to_string(&outside).unwrap(), "mine");

        fs_err::remove_dir_all(file.folder()).unwrap();
        symlink(base.path(), file.folder()).unwrap();
        assert!(file.write(&Map::new()).is_err() && file.remove().is_err());
    }
}
