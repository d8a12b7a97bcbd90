//! The bytes of an asset, and of any archive as a zip file.

use std::{
    collections::BTreeMap,
    io::{self, Cursor, Read, Write as _},
    os::unix::fs::PermissionsExt as _,
    path::Path,
};

use flate2::read::GzDecoder;
use plumb_core::special::{Asset, Content};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

const ZIP_MAGIC: &[u8] = b"PK";
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// An archive's files by name, each with its mode.
#[derive(Default)]
struct Members(BTreeMap<String, (u32, Vec<u8>)>);

/// `asset` must have no URIs. Its paths start at `root`.
pub(super) fn content(asset: &Asset, root: &Path) -> io::Result<Vec<u8>> {
    let mut members = Members::default();
    match &asset.content {
        Content::Text(text) => return Ok(text.clone().into_bytes()),
        Content::Path(path) => return fs_err::read(root.join(path)),
        Content::ArchivePath(path) if root.join(path).is_file() => {
            let bytes = fs_err::read(root.join(path))?;
            if bytes.starts_with(ZIP_MAGIC) {
                return Ok(bytes);
            }
            members.unpack("", &bytes)?;
        }
        _ => members.add("", asset, root)?,
    }
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, (mode, bytes)) in members.0 {
        let mode = if mode & 0o100 == 0 { 0o644 } else { 0o755 };
        zip.start_file(name, SimpleFileOptions::default().unix_permissions(mode))?;
        zip.write_all(&bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

impl Members {
    fn add(&mut self, name: &str, asset: &Asset, root: &Path) -> io::Result<()> {
        match &asset.content {
            Content::Text(text) => self.put(name, 0, text.as_bytes()),
            Content::Archive(parts) => {
                parts.iter().try_for_each(|(part, it)| self.add(&join(name, part), it, root))
            }
            Content::ArchivePath(path) if root.join(path).is_file() => {
                self.unpack(name, &fs_err::read(root.join(path))?)
            }
            Content::Path(path) | Content::ArchivePath(path) => self.copy(name, &root.join(path)),
            Content::Uri(_) | Content::ArchiveUri(_) => Err(io::Error::other("it was not fetched")),
        }
    }

    /// As an archive's hash does, this skips Pulumi's own folder and links to folders.
    fn copy(&mut self, name: &str, path: &Path) -> io::Result<()> {
        let found = fs_err::metadata(path)?;
        if !found.is_dir() {
            return self.put(name, found.permissions().mode(), fs_err::File::open(path)?);
        }
        for entry in fs_err::read_dir(path)? {
            let entry = entry?;
            let (part, path) = (entry.file_name(), entry.path());
            if part != ".pulumi" && !(path.is_symlink() && path.is_dir()) {
                self.copy(&join(name, &part.to_string_lossy()), &path)?;
            }
        }
        Ok(())
    }

    fn unpack(&mut self, folder: &str, archive: &[u8]) -> io::Result<()> {
        if archive.starts_with(ZIP_MAGIC) {
            let mut zip = ZipArchive::new(Cursor::new(archive))?;
            for index in 0..zip.len() {
                let member = zip.by_index(index)?;
                if let Some(part) = member.enclosed_name().filter(|_| member.is_file()) {
                    let name = join(folder, &part.to_string_lossy());
                    self.put(&name, member.unix_mode().unwrap_or(0), member)?;
                }
            }
            return Ok(());
        }
        let tar: Box<dyn Read> = match archive.starts_with(GZIP_MAGIC) {
            true => Box::new(GzDecoder::new(archive)),
            false => Box::new(archive),
        };
        for member in tar::Archive::new(tar).entries()? {
            let member = member?;
            if member.header().entry_type().is_file() {
                let name = join(folder, &member.path()?.to_string_lossy());
                self.put(&name, member.header().mode()?, member)?;
            }
        }
        Ok(())
    }

    fn put(&mut self, name: &str, mode: u32, mut content: impl Read) -> io::Result<()> {
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes)?;
        self.0.insert(name.to_owned(), (mode, bytes));
        Ok(())
    }
}

fn join(folder: &str, name: &str) -> String {
    let parts = folder.split('/').chain(name.split('/'));
    parts.filter(|it| !matches!(*it, "" | ".")).collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_folders_and_other_archives_become_one_zip() {
        let root = tempfile::tempdir().unwrap();
        for folder in ["app/.pulumi", "app/bin"] {
            fs_err::create_dir_all(root.path().join(folder)).unwrap();
            fs_err::write(root.path().join(folder).join("run"), "#!").unwrap();
        }
        let program = std::fs::Permissions::from_mode(0o700);
        fs_err::set_permissions(root.path().join("app/bin/run"), program).unwrap();
        let mut tar = tar::Builder::new(Vec::new());
        tar.append_dir_all("", root.path().join("app/bin")).unwrap();
        fs_err::write(root.path().join("lib.tar"), tar.into_inner().unwrap()).unwrap();

        let asset = |content| Asset { hash: None, content };
        let archive = asset(Content::Archive(BTreeMap::from([
            (".".into(), asset(Content::ArchivePath("app".into()))),
            ("index.js".into(), asset(Content::Text("main".into()))),
            ("lib".into(), asset(Content::ArchivePath("lib.tar".into()))),
        ])));
        let mut members = Members::default();
        members.unpack("", &content(&archive, root.path()).unwrap()).unwrap();
        let found: Vec<_> =
            members.0.iter().map(|(name, (mode, it))| (&**name, mode & 0o777, it.len())).collect();
        assert_eq!(found, [("bin/run", 0o755, 2), ("index.js", 0o644, 4), ("lib/run", 0o755, 2)]);
    }
}
