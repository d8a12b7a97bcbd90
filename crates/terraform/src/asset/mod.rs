//! Assets and archives, which Terraform's providers take as the paths of files.

mod pack;

use std::{
    io::{self, Write as _},
    path::{Path, PathBuf},
};

use plumb_core::{
    Map, Problem, Value,
    special::{Asset, Content},
};
use plumb_tools::http::Request;
use url::Url;

/// The assets among a resource's properties.
pub(crate) fn among(properties: &Map) -> impl Iterator<Item = (&String, &Asset)> {
    properties.iter().filter_map(|(key, value)| match value.exposed() {
        Value::Asset(asset) => Some((key, &**asset)),
        _ => None,
    })
}

/// The properties that are assets.
pub(crate) fn only(properties: &Map) -> Map {
    among(properties).map(|(key, _)| (key.clone(), properties[key].clone())).collect()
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
    let (mut asset, root, folder) = (asset.clone(), root.to_owned(), folder.to_owned());
    let written = async {
        fetch(&mut asset, &folder).await?;
        let pack = move || {
            // Another resource may be reading the same content just now.
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(&pack::content(&asset, &root)?)?;
            file.persist(path(&asset, &folder))?;
            io::Result::Ok(())
        };
        tokio::task::spawn_blocking(pack).await?
    };
    written.await.map_err(|error| Problem::caused("cannot pack an asset or archive", &error))
}

/// Gives a path to each part of `asset` that has a URI. What is remote is downloaded to `folder`.
async fn fetch(asset: &mut Asset, folder: &Path) -> io::Result<()> {
    match &mut asset.content {
        Content::Uri(uri) => asset.content = Content::Path(file_at(uri, folder).await?),
        Content::ArchiveUri(uri) => {
            asset.content = Content::ArchivePath(file_at(uri, folder).await?)
        }
        Content::Archive(members) => {
            for member in members.values_mut() {
                Box::pin(fetch(member, folder)).await?;
            }
        }
        Content::Text(_) | Content::Path(_) | Content::ArchivePath(_) => {}
    }
    Ok(())
}

async fn file_at(uri: &str, folder: &Path) -> io::Result<String> {
    let url = Url::parse(uri).map_err(io::Error::other)?;
    if let Some(path) = url.to_file_path().ok().filter(|_| url.scheme() == "file") {
        return Ok(path.to_string_lossy().into_owned());
    }
    let (mut file, path) = tempfile::NamedTempFile::new_in(folder)?.keep()?;
    Request::new(url).download(&mut file, None).await.map_err(io::Error::other)?;
    Ok(path.to_string_lossy().into_owned())
}
