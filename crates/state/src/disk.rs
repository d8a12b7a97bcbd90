//! What a local folder needs beyond an object store. Files and folders are private to the user.

use std::{
    fs::DirBuilder,
    io::{self, Write as _},
    os::unix::fs::DirBuilderExt as _,
    path::Path,
};

use tempfile::NamedTempFile;

/// Makes a whole file that survives a crash. Fails with `AlreadyExists` if there is one.
pub(crate) fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    make_folder(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    fs_err::File::open(folder)?.sync_all()
}

pub(crate) fn make_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot create {}: {error}", folder.display()))
    })
}

/// Removes the `name#1` files that a killed writer leaves, which an object store does not list.
pub(crate) fn remove_unfinished(folder: &Path) {
    let is_staged =
        |name: &str| name.rsplit_once('#').is_some_and(|it| it.1.parse::<u32>().is_ok());
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_staged) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
