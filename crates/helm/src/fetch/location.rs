//! What a source's words name.

use std::fmt;

use plumb_core::Problem;
use url::{Position, Url};

use super::range;
use crate::Source;

pub(super) enum Location<'a> {
    /// A folder or an archive.
    Local(&'a str),
    Remote(Remote),
}

/// Its URLs may hold secrets, so it is shown without their users and queries.
pub(super) enum Remote {
    Archive(Url),
    /// A chart in the repository at a URL.
    Indexed {
        repository: Url,
        name: String,
    },
    /// A chart in a repository of helm's settings.
    Named {
        repository: String,
        name: String,
    },
    Registry(Url),
}

impl<'a> Location<'a> {
    /// As for helm, a path that `exists` comes before a repository's name.
    pub(super) fn of(source: &'a Source, exists: impl Fn(&str) -> bool) -> Result<Self, Problem> {
        let (chart, address) = (source.chart.as_str(), source.repository.address.as_deref());
        let path = chart.strip_prefix("file://").unwrap_or(chart);
        if path.contains("://") {
            return Remote::at(chart).map(Self::Remote);
        }
        let is_path = path != chart || path.starts_with(['.', '/']);
        match (address, chart.split_once('/')) {
            (Some(address), _) if !is_path => Remote::within(address, chart).map(Self::Remote),
            _ if exists(path) => Ok(Self::Local(path)),
            (_, Some((repository, name))) if !is_path && !name.ends_with(".tgz") => {
                Remote::within(repository, name).map(Self::Remote)
            }
            _ => Err(Problem::new(format!("there is no folder or archive `{path}`"))
                .detail("A chart's path starts at the program's folder.")
                .hint("for a chart of a repository, give the repository's URL as well")),
        }
    }
}

impl Remote {
    fn at(address: &str) -> Result<Self, Problem> {
        let url = parse(address)?;
        match url.scheme() {
            "oci" if url.authority().contains('@') || url.query().is_some() => {
                Err(Problem::new(format!("the reference `{}` has a user or a query", shown(&url)))
                    .hint("give credentials as `username` and `password`"))
            }
            "oci" => Ok(Self::Registry(url)),
            _ => Ok(Self::Archive(url)),
        }
    }

    /// The chart `name`, where `address` is a URL or the name of a repository.
    pub(super) fn within(address: &str, name: &str) -> Result<Self, Problem> {
        // Helm reads a name as part of a URL.
        if name.is_empty() || name.contains(['?', '#', '%']) {
            return Err(Problem::new(format!("`{name}` is not the name of a chart")));
        }
        if address.starts_with("oci://") {
            Self::at(&format!("{}/{name}", address.trim_end_matches('/')))
        } else if address.contains("://") {
            Ok(Self::Indexed { repository: parse(address)?, name: name.into() })
        } else if address.contains(['@', ':']) {
            Err(malformed("it has no scheme"))
        } else {
            let name = name.strip_prefix(&format!("{address}/")).unwrap_or(name);
            Ok(Self::Named { repository: address.into(), name: name.into() })
        }
    }

    /// Whether a version is picked from a list: the address has no tag or digest of its own.
    pub(super) fn has_versions(&self) -> bool {
        match self {
            Self::Archive(_) => false,
            Self::Registry(url) => !url.path().contains([':', '@']),
            Self::Indexed { .. } | Self::Named { .. } => true,
        }
    }

    pub(super) fn floats(&self, source: &Source) -> bool {
        self.has_versions() && !source.version.as_deref().is_some_and(range::is_exact)
    }

    /// The key of the source's memo, in which credentials have no part.
    pub(super) fn key(&self, source: &Source) -> String {
        let query = match self {
            Self::Archive(url) => url.query(),
            // That of a repository can only be a token, except to a plugin.
            Self::Indexed { repository, .. } if !repository.scheme().starts_with("http") => {
                repository.query()
            }
            _ => None,
        };
        let devel = source.devel && source.version.is_none();
        let all = serde_json::json!([self.to_string(), query, source.version, devel]);
        format!("chart-source {:.32}", plumb_core::digest(all.to_string()))
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Archive(url) | Self::Registry(url) => f.write_str(&shown(url)),
            Self::Indexed { repository, name } => write!(f, "{}/{name}", shown(repository)),
            Self::Named { repository, name } => write!(f, "{repository}/{name}"),
        }
    }
}

fn parse(address: &str) -> Result<Url, Problem> {
    address.parse().map_err(malformed)
}

/// The text is not quoted, since there is no telling which part of it is a password.
fn malformed(why: impl fmt::Display) -> Problem {
    Problem::new(format!("the URL of a chart or of its repository is malformed: {why}"))
}

/// Without its user, its query and a last slash.
pub(super) fn shown(url: &Url) -> String {
    let place = &url[Position::BeforeHost..Position::AfterPath];
    format!("{}://{}", url.scheme(), place.trim_end_matches('/'))
}

/// Whether `address` is `base`, or lies below it.
pub(super) fn is_under(address: &str, base: &str) -> bool {
    let [address, base] = [address, base].map(|it| parse(it).map(|url| shown(&url) + "/"));
    matches!((address, base), (Ok(address), Ok(base)) if address.starts_with(&base))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Repository;

    fn source(chart: &str, address: &str) -> Source {
        let address = Some(address.to_owned()).filter(|it| !it.is_empty());
        let repository = Repository { address, ..Repository::default() };
        Source { chart: chart.into(), repository, ..Source::default() }
    }

    #[test]
    fn a_source_is_located_as_helm_locates_it() {
        for (chart, address, expected) in [
            ("here", "", "local here"),
            ("here/web", "", "local here/web"),
            ("file://here", "", "local here"),
            ("./here", "https://h", "local ./here"),
            ("here", "https://me:pw@h/r/?t=pw", "indexed https://h/r/here"),
            ("stable/web", "", "named stable/web"),
            ("stable/web", "stable", "named stable/web"),
            ("web", "oci://h:5000/r/", "registry oci://h:5000/r/web"),
            ("oci://h/web@sha256:0a", "", "registry oci://h/web@sha256:0a"),
            ("s3://b/web.tgz?sig=pw", "", "archive s3://b/web.tgz"),
            ("web", "", "there is no folder or archive `web`"),
            ("./a/web", "", "there is no folder or archive `./a/web`"),
            ("a/web.tgz", "", "there is no folder or archive `a/web.tgz`"),
            ("web#x", "https://h", "`web#x` is not the name of a chart"),
            ("oci://me:pw@h/web", "", "the reference `oci://h/web` has a user or a query"),
            ("web", "https://me:p/w@h", "is malformed: invalid port number"),
            ("web", "me:pw@h", "is malformed: it has no scheme"),
        ] {
            let found = match Location::of(&source(chart, address), |it| it.contains("here")) {
                Ok(Location::Local(path)) => format!("local {path}"),
                Ok(Location::Remote(it @ Remote::Archive(_))) => format!("archive {it}"),
                Ok(Location::Remote(it @ Remote::Indexed { .. })) => format!("indexed {it}"),
                Ok(Location::Remote(it @ Remote::Named { .. })) => format!("named {it}"),
                Ok(Location::Remote(it @ Remote::Registry(_))) => format!("registry {it}"),
                Err(problem) => problem.message,
            };
            assert!(found.ends_with(expected) && !found.contains("pw"), "{chart}: {found}");
        }
    }

    #[test]
    fn an_address_is_under_another_only_by_whole_parts() {
        assert!(is_under("https://me@h/r/web.tgz", "https://h/r/"));
        for other in ["https://h/r2", "https://h.example/r", "http://h/r", "https://h:8/r", "r"] {
            assert!(!is_under(other, "https://h/r"), "{other}");
        }
    }
}
