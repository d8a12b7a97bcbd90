//! Whole-file writes that survive a crash. Files and folders are private to the user.

use std::{
    fs::DirBuilder,
    io::{self, Write as _},
    os::unix::fs::DirBuilderExt as _,
    path::Path,
};

use tempfile::NamedTempFile;

/// Puts `contents` at `path`, so that a reader sees either the old file or the whole new one.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    staged(path, contents)?.persist(path)?;
    sync_folder_of(path)
}

/// As [`replace`], but fails with `AlreadyExists` if there is a file.
pub(crate) fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    staged(path, contents)?.persist_noclobber(path)?;
    sync_folder_of(path)
}

/// Moves a file in one step, also into another folder.
pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs_err::rename(from, to)?;
    sync_folder_of(to)?;
    sync_folder_of(from)
}

/// The file's contents, or `None` if there is no such file.
pub(crate) fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    unless_missing(fs_err::read(path))
}

pub(crate) fn remove(path: &Path) -> io::Result<()> {
    unless_missing(fs_err::remove_file(path)).map(drop)
}

pub(crate) fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) fn make_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot create {}: {error}", folder.display()))
    })
}

fn staged(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    make_folder(folder_of(path))?;
    let mut file = NamedTempFile::new_in(folder_of(path))?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn sync_folder_of(path: &Path) -> io::Result<()> {
    fs_err::File::open(folder_of(path))?.sync_all()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}
