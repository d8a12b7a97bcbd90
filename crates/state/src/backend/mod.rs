//! The address of a place for state, as Pulumi spells it.

mod connect;

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

use plumb_core::Problem;
use url::Url;

use crate::Bucket;

/// A place for state. Its `Display` is an address that holds no credentials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Backend(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Folder(PathBuf),
    Remote(Remote),
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Remote {
    service: Service,
    bucket: String,
    folders: Vec<String>,
    options: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Service {
    S3,
    Google,
    Azure,
}

/// The options that are true or false.
const SWITCHES: [&str; 4] = ["disableSSL", "disable_https", "s3ForcePathStyle", "use_path_style"];

impl Service {
    const ALL: [Self; 3] = [Self::S3, Self::Google, Self::Azure];

    fn scheme(self) -> &'static str {
        match self {
            Self::S3 => "s3",
            Self::Google => "gs",
            Self::Azure => "azblob",
        }
    }

    fn options(self) -> Vec<&'static str> {
        match self {
            // `awssdk` chooses between two libraries of Pulumi's.
            Self::S3 => [["region", "endpoint", "profile", "awssdk"], SWITCHES].concat(),
            Self::Google => Vec::new(),
            Self::Azure => vec!["storage_account"],
        }
    }
}

impl Backend {
    /// Reads an address. A relative folder starts at `base`, and `~` is `home`.
    pub fn parse(address: &str, base: &Path, home: Option<&Path>) -> Result<Self, Problem> {
        // No message quotes the rest of an address, which may hold credentials.
        let known = "use a `file://`, `s3://`, `gs://` or `azblob://` address";
        let (scheme, rest) = address
            .split_once("://")
            .ok_or_else(|| Problem::new("the backend is not an address").hint(known))?;
        if scheme == "file" {
            return folder(rest, base, home).map(|it| Self(Kind::Folder(it)));
        }
        let service = Service::ALL.into_iter().find(|it| it.scheme() == scheme);
        let service = service.ok_or_else(|| {
            let scheme = scheme.escape_debug();
            Problem::new(format!("the `{scheme}://` backend is not supported")).hint(known)
        })?;
        remote(service, address).map(|it| Self(Kind::Remote(it)))
    }

    /// Whether it is a folder on this machine.
    pub fn is_local(&self) -> bool {
        matches!(self.0, Kind::Folder(_))
    }

    /// The folder or bucket that the address names. Nothing in it is read yet.
    pub async fn open(&self) -> Result<Bucket, Problem> {
        match &self.0 {
            Kind::Folder(folder) => Bucket::folder(folder),
            Kind::Remote(remote) => {
                let root = Bucket::remote(connect::to(remote).await?, remote.root());
                Ok(remote.folders.iter().fold(root, |outer, name| outer.within(name)))
            }
        }
    }
}

impl Remote {
    fn root(&self) -> String {
        format!("{}://{}", self.service.scheme(), self.bucket)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let remote = match &self.0 {
            Kind::Folder(folder) => return write!(f, "file://{}", folder.display()),
            Kind::Remote(remote) => remote,
        };
        f.write_str(&remote.root())?;
        remote.folders.iter().try_for_each(|name| write!(f, "/{name}"))?;
        let mut options = remote.options.iter().enumerate();
        options.try_for_each(|(at, (name, value))| {
            write!(f, "{}{name}={value}", if at == 0 { '?' } else { '&' })
        })
    }
}

fn folder(path: &str, base: &Path, home: Option<&Path>) -> Result<PathBuf, Problem> {
    if path.contains('?') {
        return Err(Problem::unsupported("a query in a `file://` backend"));
    }
    let folder = match Path::new(path).strip_prefix("~") {
        Ok(below) => home.map(|home| home.join(below)).ok_or_else(|| {
            Problem::new("cannot tell what `~` stands for").hint("write the path out")
        })?,
        Err(_) => base.join(path),
    };
    Ok(folder.components().collect())
}

fn remote(service: Service, address: &str) -> Result<Remote, Problem> {
    let scheme = service.scheme();
    let malformed = |why: &str| {
        Problem::new(format!("the `{scheme}://` backend {why}"))
            .hint(format!("write `{scheme}://<bucket>/<folder>?<option>=<value>`"))
    };
    let url = Url::parse(address).map_err(|_| malformed("is malformed"))?;
    if url.authority().contains('@') || url.query_pairs().any(|(_, value)| value.contains('@')) {
        return Err(Problem::new(format!("the `{scheme}://` backend's address holds credentials"))
            .hint("give them in the environment, as for the cloud's own command line"));
    }
    if url.port().is_some() || url.fragment().is_some() {
        return Err(malformed("has a port or a fragment"));
    }
    let bucket = url.host_str().ok_or_else(|| malformed("names no bucket"))?.to_owned();
    let folders = url.path().split('/').filter(|it| !it.is_empty()).map(str::to_owned).collect();
    if url.path().contains('%') {
        return Err(malformed("has a folder whose name needs escaping"));
    }
    let options: BTreeMap<_, _> = url.query_pairs().into_owned().collect();
    for (name, value) in &options {
        if !service.options().contains(&name.as_str()) {
            let name = name.escape_debug();
            return Err(Problem::unsupported(format!(
                "the `{scheme}://` backend's option `{name}`"
            )));
        }
        if SWITCHES.contains(&name.as_str()) && value.parse::<bool>().is_err() {
            return Err(malformed(&format!("needs `true` or `false` for `{name}`")));
        }
    }
    Ok(Remote { service, bucket, folders, options })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(address: &str) -> Result<String, String> {
        let parsed = Backend::parse(address, Path::new("/shop"), Some(Path::new("/home/me")));
        parsed.map(|it| it.to_string()).map_err(|it| it.to_string())
    }

    #[test]
    fn an_address_is_shown_so_that_it_means_the_same_anywhere() {
        for (address, shown) in [
            ("file:///srv", "file:///srv"),
            ("file://.", "file:///shop"),
            ("file://~/a", "file:///home/me/a"),
            ("s3://b/x//y/?region=eu&profile=p", "s3://b/x/y?profile=p&region=eu"),
            ("s3://b/x/../y", "s3://b/y"),
            ("gs://b", "gs://b"),
            ("azblob://c?storage_account=a", "azblob://c?storage_account=a"),
        ] {
            assert_eq!(parse(address).as_deref(), Ok(shown));
            assert_eq!(parse(shown).as_deref(), Ok(shown));
        }
    }

    #[tokio::test]
    async fn an_azure_container_is_opened_at_its_folder_without_a_request() {
        let backend = Backend::parse("azblob://c/x?storage_account=a", Path::new("/"), None);
        assert_eq!(backend.unwrap().open().await.unwrap().locate("f"), "azblob://c/x/f");
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_without_its_credentials() {
        for (address, words) in [
            ("postgres://me:hunter2@db", "the `postgres://` backend is not supported"),
            ("s3://me:hunter2@b", "holds credentials"),
            ("s3://b?endpoint=https://me:hunter2@host", "holds credentials"),
            ("s3://b?token=hunter2", "option `token` is not supported"),
            ("s3://b?disableSSL=hunter2", "`true` or `false`"),
            ("s3://", "names no bucket"),
            ("s3://host:9000/b", "has a port"),
            ("hunter2", "not an address"),
            ("file://.?a=hunter2", "a query"),
        ] {
            let refusal = parse(address).unwrap_err();
            assert!(refusal.contains(words) && !refusal.contains("hunter2"), "{refusal}");
        }
    }
}
