//! A project or stack file as read, and errors that point into it.

use std::{
    fmt,
    io::{self, Write as _},
    path::{Path, PathBuf},
};

use plumb_core::Problem;
use plumb_tools::read_input;

use super::node::Node;

/// A file whose top is a map.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) root: Node,
}

impl Source {
    /// A file that is not there reads as empty.
    pub(crate) fn read(path: PathBuf) -> Result<Self, Problem> {
        let text = |bytes| String::from_utf8(bytes).map_err(io::Error::other);
        match read_input(&path).and_then(text) {
            Ok(text) => Self::parse(path, text),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Self::parse(path, String::new())
            }
            Err(error) => Err(Problem::caused(format!("cannot read {}", path.display()), &error)
                .hint("it must be a readable file of UTF-8 text")),
        }
    }

    pub(crate) fn parse(path: PathBuf, text: String) -> Result<Self, Problem> {
        let root = Node::parse(&text).map_err(|error| {
            Problem::caused(format!("{} is not valid YAML", path.display()), &error)
                .hint("check the indentation, quotes and brackets at and above that line")
        })?;
        let source = Self { path, text, root };
        if source.root.entries().is_none() {
            return Err(source
                .problem(&source.root, "the file must hold keys and values")
                .hint("write one `key: value` on each line"));
        }
        Ok(source)
    }

    pub(crate) fn is_json(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "json")
    }

    /// Where `node` stands, as `path:line`.
    pub(crate) fn place(&self, node: &Node) -> String {
        format!("{}:{}", self.path.display(), node.line)
    }

    pub(crate) fn problem(&self, node: &Node, message: impl fmt::Display) -> Problem {
        self.locate(node, Problem::new(message.to_string()))
    }

    /// Puts the place of `node` before a problem's message.
    pub(crate) fn locate(&self, node: &Node, problem: Problem) -> Problem {
        Problem { message: format!("{}: {}", self.place(node), problem.message), ..problem }
    }

    /// Refuses a setting that would change what a run does, and that plumb would not honour.
    pub(crate) fn unsupported(&self, node: &Node, what: impl fmt::Display) -> Problem {
        self.locate(node, Problem::unsupported(what))
    }

    /// The text under `key` of `parent`, if the key is there.
    pub(crate) fn text<'a>(&self, parent: &'a Node, key: &str) -> Result<Option<&'a str>, Problem> {
        let check = |node: &'a Node| {
            node.text().ok_or_else(|| {
                self.problem(node, format!("`{key}` must be text, not a list or a map"))
                    .hint(format!("write it as `{key}: <text>`"))
            })
        };
        parent.get(key).map(check).transpose()
    }

    /// The map under `key` of `parent`, if the key is there.
    pub(crate) fn map<'a>(&self, parent: &'a Node, key: &str) -> Result<Option<&'a Node>, Problem> {
        match parent.get(key) {
            Some(node) if node.entries().is_none() => Err(self
                .problem(node, format!("`{key}` must hold keys and values"))
                .hint(format!("write one indented `key: value` on each line under `{key}:`"))),
            found => Ok(found),
        }
    }
}

/// Replaces a file in one step. It keeps its permissions, and a link to it stays a link.
pub(crate) fn save(path: &Path, text: &str) -> Result<(), Problem> {
    let write = || -> io::Result<()> {
        // Such as `/dev/stdout`, which must not be replaced.
        if std::fs::metadata(path).is_ok_and(|old| !old.is_file()) {
            return fs_err::write(path, text);
        }
        let path = std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().unwrap_or(Path::new("."));
        fs_err::create_dir_all(folder)?;
        // Made as any new file would be, and not private as temporary files are.
        let mut draft =
            tempfile::Builder::new().make_in(folder, |draft| std::fs::File::create_new(draft))?;
        if let Ok(old) = std::fs::metadata(&path) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        fs_err::File::open(folder)?.sync_all()
    };
    write().map_err(|error| Problem::caused(format!("cannot write {}", path.display()), &error))
}

/// Removes a file, if it is there.
pub(crate) fn remove(path: &Path) -> Result<(), Problem> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Problem::caused(format!("cannot remove {}", path.display()), &error))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt as _, symlink};

    use super::*;

    #[test]
    fn saving_keeps_links_and_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        std::fs::write(&file, "old").unwrap();
        std::fs::set_permissions(&file, std::fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&file, &link).unwrap();

        save(&link, "new").unwrap();

        assert!(link.is_symlink());
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }
}
