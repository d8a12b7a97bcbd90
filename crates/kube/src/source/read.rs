//! Reads the files, URLs and assets that a source names.

use std::path::Path;

use glob::Pattern;
use plumb_core::{
    MAX_INPUT_BYTES, Problem,
    event::Severity,
    special::{Asset, Content},
};
use plumb_tools::{http::Request, read_input};
use url::{Position, Url};

use super::Sources;

/// A path or a URL, without the parts that may hold a password or a token.
pub(super) fn shown(location: &str) -> String {
    match Url::parse(location) {
        Ok(url) if url.has_host() => {
            format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
        }
        _ => location.into(),
    }
}

/// From Go's patterns, in which `**` is no more than `*`, to the library's.
fn translate(pattern: &str) -> String {
    let (mut result, mut left) = (String::new(), pattern.chars());
    while let Some(next) = left.next() {
        match next {
            '\\' => result.extend(left.next().map(|it| Pattern::escape(&it.to_string()))),
            '*' if result.ends_with('*') => {}
            '^' if result.ends_with('[') => result.push('!'),
            other => result.push(other),
        }
    }
    result
}

impl Sources {
    /// The files that a glob stands for, sorted. Anything else stands for itself.
    pub(super) fn matches(&self, pattern: &str) -> Result<Vec<String>, Problem> {
        if pattern.contains("://") || !pattern.contains(['*', '?', '[']) {
            return Ok(vec![pattern.into()]);
        }
        let failed = |error: &dyn std::error::Error| {
            Problem::caused(format!("cannot use the pattern `{pattern}`"), error)
        };
        let root = Pattern::escape(&self.root.to_string_lossy());
        let whole = Path::new(&root).join(translate(pattern));
        let mut files = Vec::new();
        for path in glob::glob(&whole.to_string_lossy()).map_err(|error| failed(&error))? {
            let path = path.map_err(|error| failed(&error))?;
            if !path.is_dir() {
                files.push(path.strip_prefix(&self.root).unwrap_or(&path).display().to_string());
            }
        }
        if files.is_empty() {
            self.events.say(Severity::Warning, format!("`{pattern}` matches no file"));
        }
        files.sort();
        Ok(files)
    }

    /// What is at a path or a URL.
    pub(super) async fn read(&self, location: &str) -> Result<Vec<u8>, Problem> {
        let path = match Url::parse(location) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => return self.download(url).await,
            Ok(url) if url.scheme() == "file" => url.to_file_path().unwrap_or(location.into()),
            Ok(url) if url.has_host() => {
                return Err(Problem::unsupported(format!("a `{}://` URL", url.scheme())));
            }
            _ => self.root.join(location),
        };
        read_input(&path)
            .map_err(|error| Problem::caused(format!("cannot read `{location}`"), &error))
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
        let name = shown(url.as_str());
        let (activity, mut bytes) =
            (self.events.activity(format!("downloading {name}")), Vec::new());
        let request = Request { limit: MAX_INPUT_BYTES as u64, ..Request::new(url) };
        let result = request.download(&mut bytes, Some(&activity)).await;
        result
            .map(|_| bytes)
            .map_err(|error| Problem::caused(format!("cannot download {name}"), &error))
    }
}

#[cfg(test)]
mod tests {
    use plumb_core::Events;

    use super::*;
    use crate::source::Renewal;

    #[test]
    fn globs_are_go_s_whatever_the_project_s_folder_is_called() {
        let root = tempfile::Builder::new().prefix("[a]*").tempdir().unwrap();
        fs_err::create_dir_all(root.path().join("in/deep")).unwrap();
        for file in ["b.yaml", "a.yaml", "*.yml", "in/c.yaml", "in/deep/d.yaml"] {
            fs_err::write(root.path().join(file), "").unwrap();
        }
        let sources = Sources::new(
            root.path().into(),
            root.path().into(),
            Renewal::default(),
            Events::discard(),
        );
        for (pattern, expected) in [
            ("*.yaml", &["a.yaml", "b.yaml"][..]),
            ("[^a].yaml", &["b.yaml"]),
            ("**/*", &["in/c.yaml"]),
            (r"\*.y*", &["*.yml"]),
            ("none/*", &[]),
            ("https://host/a?b", &["https://host/a?b"]),
        ] {
            assert_eq!(sources.matches(pattern).unwrap(), expected, "{pattern}");
        }
        assert!(sources.matches("[a").is_err());
        assert_eq!(shown("https://ann:hunter2@host:81/a.yaml?token=b"), "https://host:81/a.yaml");
    }
}
