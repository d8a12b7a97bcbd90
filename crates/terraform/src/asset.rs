//! Assets and archives, which Terraform's providers take as the paths of files.

use std::{
    collections::BTreeMap,
    io::{self, Cursor, Write as _},
    os::unix::fs::PermissionsExt as _,
    path::{Path, PathBuf},
};

use plumb_core::{
    Map, Problem, Value,
    special::{Asset, Content},
};
use zip::{ZipWriter, write::SimpleFileOptions};

/// The assets among a resource's properties.
pub(crate) fn among(properties: &Map) -> impl Iterator<Item = (&String, &Asset)> {
    properties.iter().filter_map(|(key, value)| match value.exposed() {
        Value::Asset(asset) => Some((key, &**asset)),
        _ => None,
    })
}

/// `properties`, with the path that [`write`] gives each asset in `folder`. Its content decides it.
pub(crate) fn as_paths(properties: &Map, folder: &Path) -> Map {
    let mut plain = properties.clone();
    for (key, asset) in among(properties) {
        plain.insert(key.clone(), path(asset, folder).to_string_lossy().into_owned().into());
    }
    plain
}

fn path(asset: &Asset, folder: &Path) -> PathBuf {
    let hash = asset.hash.iter().flat_map(|it| it.chars()).filter(char::is_ascii_hexdigit);
    folder.join(format!("asset-{}", hash.collect::<String>()))
}

/// Writes an asset to its file in `folder`, an archive as a zip. Its own paths start at `root`.
pub(crate) async fn write(asset: &Asset, root: &Path, folder: &Path) -> Result<(), Problem> {
    let (asset, root, folder) = (asset.clone(), root.to_owned(), folder.to_owned());
    let written = tokio::task::spawn_blocking(move || {
        // Another resource may be reading the same content just now.
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&content(&asset, &root)?)?;
        file.persist(path(&asset, &folder))?;
        Ok(())
    });
    let written: io::Result<()> = written.await.map_err(io::Error::other).flatten();
    written.map_err(|error| Problem::caused("cannot pack an asset or archive", &error))
}

/// By name: whether it may be run, and what it holds.
type Members = BTreeMap<String, (bool, Vec<u8>)>;

fn content(asset: &Asset, root: &Path) -> io::Result<Vec<u8>> {
    match (&asset.content, local(asset, root)?) {
        (Content::Text(text), _) => Ok(text.clone().into_bytes()),
        (Content::Path(_) | Content::Uri(_), Some(file)) => fs_err::read(file),
        (_, Some(file)) if is_zip(&file) => fs_err::read(file),
        _ => {
            let mut members = Members::new();
            gather(asset, root, "", &mut members)?;
            let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
            for (name, (is_program, bytes)) in members {
                let mode = if is_program { 0o755 } else { 0o644 };
                zip.start_file(name, SimpleFileOptions::default().unix_permissions(mode))?;
                zip.write_all(&bytes)?;
            }
            Ok(zip.finish()?.into_inner())
        }
    }
}

/// The file or folder that an asset names, if it names one.
fn local(asset: &Asset, root: &Path) -> io::Result<Option<PathBuf>> {
    match &asset.content {
        Content::Text(_) | Content::Archive(_) => Ok(None),
        Content::Path(path) | Content::ArchivePath(path) => Ok(Some(root.join(path))),
        Content::Uri(uri) | Content::ArchiveUri(uri) => match uri.strip_prefix("file://") {
            Some(path) => Ok(Some(path.into())),
            None => Err(io::Error::other("A remote one is not supported: download it first.")),
        },
    }
}

fn is_zip(path: &Path) -> bool {
    path.is_file() && path.extension().is_some_and(|it| it == "zip" || it == "jar")
}

fn gather(asset: &Asset, root: &Path, name: &str, members: &mut Members) -> io::Result<()> {
    match (&asset.content, local(asset, root)?) {
        (Content::Archive(inner), _) => {
            inner.iter().try_for_each(|(part, it)| gather(it, root, &join(name, part), members))
        }
        (Content::Path(_) | Content::Uri(_), Some(file)) => gather_path(&file, name, members),
        (_, Some(folder)) if folder.is_dir() => gather_path(&folder, name, members),
        (_, Some(file)) if is_zip(&file) => {
            let mut zip = zip::ZipArchive::new(fs_err::File::open(file)?)?;
            for index in 0..zip.len() {
                let (mut member, mut bytes) = (zip.by_index(index)?, Vec::new());
                io::copy(&mut member, &mut bytes)?;
                if let Some(part) = member.enclosed_name().filter(|_| member.is_file()) {
                    let is_program = member.unix_mode().is_some_and(is_program);
                    members.insert(join(name, &part.to_string_lossy()), (is_program, bytes));
                }
            }
            Ok(())
        }
        (_, Some(file)) => Err(io::Error::other(format!(
            "`{}` is neither a folder nor a zip file, which are the archives that are supported.",
            file.display()
        ))),
        (_, None) => {
            members.insert(name.to_owned(), (false, content(asset, root)?));
            Ok(())
        }
    }
}

/// As an archive's hash does, this skips Pulumi's own folder and links to folders.
fn gather_path(path: &Path, name: &str, members: &mut Members) -> io::Result<()> {
    let found = fs_err::metadata(path)?;
    if !found.is_dir() {
        members.insert(name.into(), (is_program(found.permissions().mode()), fs_err::read(path)?));
        return Ok(());
    }
    for entry in fs_err::read_dir(path)? {
        let entry = entry?;
        let (part, path) = (entry.file_name(), entry.path());
        if part != ".pulumi" && !(path.is_symlink() && path.is_dir()) {
            gather_path(&path, &join(name, &part.to_string_lossy()), members)?;
        }
    }
    Ok(())
}

fn is_program(mode: u32) -> bool {
    mode & 0o100 != 0
}

fn join(folder: &str, name: &str) -> String {
    let parts = folder.split('/').chain(name.split('/'));
    parts.filter(|it| !matches!(*it, "" | ".")).collect::<Vec<_>>().join("/")
}
