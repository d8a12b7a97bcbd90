//! The hashes by which a change to a file or an archive is noticed.

use std::{
    collections::BTreeMap,
    io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use aws_lc_rs::digest::{Context, SHA256, digest};
use plumb_core::{
    Problem, Value,
    special::{Asset, Content},
};
use plumb_tools::{Hashed, http::Request};
use url::Url;

/// Providers leave Pulumi's own folder out of an archive, so it is no part of the hash either.
const BOOKKEEPING: &str = ".pulumi";

/// The endings by which providers know an archive file.
const ARCHIVE_ENDINGS: [&str; 5] = [".tar", ".tgz", ".tar.gz", ".zip", ".jar"];

/// Gives a hash to each asset and archive in `values` that has none. Paths start at `dir`.
pub(crate) async fn hash_all(
    values: impl IntoIterator<Item = &mut Value>,
    dir: &Path,
) -> Result<(), Problem> {
    let mut assets = Vec::new();
    values.into_iter().for_each(|value| collect(value, &mut assets));
    for asset in assets {
        hash(asset, dir).await?;
    }
    Ok(())
}

fn collect<'a>(value: &'a mut Value, assets: &mut Vec<&'a mut Asset>) {
    match value.exposed_mut() {
        Value::Asset(asset) => assets.push(asset),
        Value::Array(items) => items.iter_mut().for_each(|item| collect(item, assets)),
        Value::Object(map) => map.values_mut().for_each(|item| collect(item, assets)),
        _ => {}
    }
}

async fn hash(asset: &mut Asset, dir: &Path) -> Result<String, Problem> {
    let hash = match (asset.hash.take(), &mut asset.content) {
        (Some(known), _) => known,
        (None, Content::Text(text)) => plumb_core::digest(text),
        (None, Content::Path(path)) => on_disk(dir.join(path), hash_file).await?,
        (None, Content::ArchivePath(path)) => on_disk(dir.join(path), hash_archive).await?,
        (None, Content::Uri(uri) | Content::ArchiveUri(uri)) => at_uri(uri).await?,
        (None, Content::Archive(members)) => {
            let mut hashes = BTreeMap::new();
            for (name, member) in members {
                hashes.insert(name.as_bytes().to_vec(), Box::pin(hash(member, dir)).await?);
            }
            hash_members(&hashes)
        }
    };
    Ok(asset.hash.insert(hash).clone())
}

/// An archive's hash covers each member's name and content, and no times or permissions.
fn hash_members(hashes: &BTreeMap<Vec<u8>, String>) -> String {
    let mut context = Context::new(&SHA256);
    context.update(b"archive\0");
    for (name, hash) in hashes {
        context.update(digest(&SHA256, name).as_ref());
        context.update(hash.as_bytes());
    }
    hex::encode(context.finish())
}

async fn on_disk(path: PathBuf, hash: fn(&Path) -> io::Result<String>) -> Result<String, Problem> {
    let message = format!("cannot read the asset or archive `{}`", path.display());
    let hashed = tokio::task::spawn_blocking(move || hash(&path)).await;
    hashed.map_err(io::Error::other).flatten().map_err(|error| {
        Problem::caused(message, &error).hint("a relative path starts at the program's directory")
    })
}

fn hash_file(path: &Path) -> io::Result<String> {
    let kind = fs_err::metadata(path)?.file_type();
    // Opening a pipe would wait for ever.
    if !kind.is_file() {
        let what = if kind.is_dir() { "a folder, which needs an archive" } else { "no plain file" };
        return Err(io::Error::other(format!("`{}` is {what}.", path.display())));
    }
    let mut hashed = Hashed::new(io::sink());
    io::copy(&mut fs_err::File::open(path)?, &mut hashed)?;
    Ok(hashed.finish())
}

fn hash_archive(path: &Path) -> io::Result<String> {
    if fs_err::metadata(path)?.is_dir() {
        return hash_folder(path);
    }
    if !ARCHIVE_ENDINGS.iter().any(|it| path.as_os_str().as_bytes().ends_with(it.as_bytes())) {
        let endings = ARCHIVE_ENDINGS.join(", ");
        return Err(io::Error::other(format!("An archive is a folder, or ends in {endings}.")));
    }
    hash_file(path)
}

/// As providers do when they pack it, this follows links to files and skips links to folders.
fn hash_folder(root: &Path) -> io::Result<String> {
    let (mut hashes, mut folders) = (BTreeMap::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        for entry in fs_err::read_dir(root.join(&folder))? {
            let entry = entry?;
            let name = folder.join(entry.file_name());
            if name.ends_with(BOOKKEEPING) {
                continue;
            }
            if entry.file_type()?.is_dir() {
                folders.push(name);
            } else if !entry.path().is_dir() {
                hashes.insert(name.as_os_str().as_bytes().to_vec(), hash_file(&entry.path())?);
            }
        }
    }
    Ok(hash_members(&hashes))
}

async fn at_uri(uri: &str) -> Result<String, Problem> {
    let invalid = || {
        Problem::new("an asset or archive has an address that plumb cannot read")
            .hint("begin it with `https://`, `http://` or `file:///`")
    };
    let url = Url::parse(uri).map_err(|_| invalid())?;
    match url.scheme() {
        "file" => on_disk(url.to_file_path().map_err(|()| invalid())?, hash_file).await,
        "http" | "https" => download(url).await,
        _ => Err(invalid()),
    }
}

async fn download(url: Url) -> Result<String, Problem> {
    // The rest of an address may hold credentials.
    let shown = format!("{}{}", url.origin().ascii_serialization(), url.path());
    let mut hashed = Hashed::new(io::sink());
    let downloaded = Request::new(url).download(&mut hashed, None).await;
    downloaded.map_err(|error| Problem::caused(format!("cannot download `{shown}`"), &error))?;
    Ok(hashed.finish())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
    };

    use super::*;

    const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    async fn hashed(content: Content, dir: &Path) -> Result<String, Problem> {
        let asset = Value::Asset(Box::new(Asset { hash: None, content }));
        let mut value = Value::Array(vec![asset]).into_secret();
        hash_all([&mut value], dir).await?;
        Ok(value.to_exposed_json().unwrap()[0]["hash"].as_str().unwrap().to_owned())
    }

    /// The address of a server that gives one answer.
    async fn serving(status: &'static str) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}/a?token=hunter2", listener.local_addr().unwrap());
        tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await.unwrap();
            assert_ne!(stream.read(&mut [0; 1024]).await.unwrap(), 0);
            let answer = format!("HTTP/1.1 {status}\r\ncontent-length: 3\r\n\r\nabc");
            stream.write_all(answer.as_bytes()).await.unwrap();
        });
        address
    }

    #[tokio::test]
    async fn a_files_hash_is_that_of_its_content_wherever_it_is() {
        let dir = tempfile::tempdir().unwrap();
        fs_err::write(dir.path().join("a b.zip"), "abc").unwrap();
        for content in [
            Content::Text("abc".into()),
            Content::Path("a b.zip".into()),
            Content::ArchivePath("a b.zip".into()),
            Content::Uri(format!("file://{}/a%20b.zip", dir.path().display())),
            Content::Uri(serving("200 OK").await),
        ] {
            assert_eq!(hashed(content, dir.path()).await.unwrap(), ABC);
        }
    }

    #[tokio::test]
    async fn an_archives_hash_changes_with_any_members_name_or_content() {
        let dir = tempfile::tempdir().unwrap();
        let path = |name| dir.path().join("site").join(name);
        let archive = async || {
            let site = Asset { hash: None, content: Content::ArchivePath("site".into()) };
            hashed(Content::Archive([("www".into(), site)].into()), dir.path()).await.unwrap()
        };
        fs_err::create_dir_all(path("deep")).unwrap();
        let mut seen = HashSet::from([archive().await]);
        for text in ["", "a"] {
            fs_err::write(path("deep/a"), text).unwrap();
            assert!(seen.insert(archive().await));
        }
        fs_err::rename(path("deep/a"), path("deep/b")).unwrap();
        assert!(seen.insert(archive().await));
        std::os::unix::fs::symlink("..", path("deep/loop")).unwrap();
        assert!(!seen.insert(archive().await));
    }

    #[tokio::test]
    async fn what_cannot_be_read_is_named_with_the_reason() {
        let dir = tempfile::tempdir().unwrap();
        fs_err::write(dir.path().join("a.txt"), "").unwrap();
        for (content, reason) in [
            (Content::Path("gone".into()), "gone`: No such file"),
            (Content::Path(".".into()), "is a folder"),
            (Content::ArchivePath("a.txt".into()), "An archive is a folder, or ends in .tar"),
            (Content::Uri("s3://a/b".into()), "begin it with `https://`"),
            (Content::Uri(serving("404 Not Found").await), "404 Not Found"),
        ] {
            let text = hashed(content, dir.path()).await.unwrap_err().to_string();
            assert!(text.contains(reason) && !text.contains("hunter2"), "{text}");
        }
    }
}
