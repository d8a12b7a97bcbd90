//! Reads the files, URLs and assets that a source names.

use plumb_core::{
    MAX_INPUT_BYTES, Problem,
    special::{Asset, Content},
};
use plumb_tools::http::Request;
use url::Url;

use super::Sources;

impl Sources {
    /// What is at a path or a URL.
    pub(super) async fn read(&self, location: &str) -> Result<Vec<u8>, Problem> {
        let path = match Url::parse(location) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => return self.download(url).await,
            Ok(url) if url.scheme() == "file" => url.to_file_path().unwrap_or(location.into()),
            _ => self.root.join(location),
        };
        let read = || {
            let (file, mut bytes) = (fs_err::File::open(&path)?, Vec::new());
            std::io::Read::read_to_end(
                &mut std::io::Read::take(file, MAX_INPUT_BYTES as u64 + 1),
                &mut bytes,
            )?;
            match bytes.len() > MAX_INPUT_BYTES {
                true => Err(std::io::Error::other(format!(
                    "it is larger than {} MiB",
                    MAX_INPUT_BYTES >> 20
                ))),
                false => Ok(bytes),
            }
        };
        read().map_err(|error| Problem::caused(format!("cannot read `{location}`"), &error))
    }

    pub(super) async fn read_asset(&self, asset: &Asset) -> Result<Vec<u8>, Problem> {
        match &asset.content {
            Content::Text(text) => Ok(text.clone().into()),
            Content::Path(location) | Content::Uri(location) => self.read(location).await,
            _ => Err(Problem::new("an archive stands where one file is needed")
                .hint("use a `FileAsset`, a `StringAsset` or a `RemoteAsset`")),
        }
    }

    async fn download(&self, url: Url) -> Result<Vec<u8>, Problem> {
        // The rest of it may hold a password or a token.
        let name = format!("{}{}", url.origin().ascii_serialization(), url.path());
        let (activity, mut bytes) =
            (self.events.activity(format!("downloading {name}")), Vec::new());
        let request = Request { url, accept: "*/*", token: None, limit: MAX_INPUT_BYTES as u64 };
        let result = request.download(&mut bytes, &activity).await;
        result
            .map(|()| bytes)
            .map_err(|error| Problem::caused(format!("cannot download {name}"), &error))
    }
}
