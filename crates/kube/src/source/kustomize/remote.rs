//! The ways to write a folder of a git repository as a URL.

use std::{fmt, time::Duration};

use percent_encoding::percent_decode_str;
use plumb_core::{Problem, Secret};

/// Hosts whose repositories are always `<owner>/<name>`, and that may be written with no scheme.
const FLAT_HOSTS: [&str; 2] = ["github.com", "bitbucket.org"];

/// A user and a password, for HTTP.
type Login = Secret<[String; 2]>;

#[derive(Debug)]
pub(super) struct Remote {
    /// What comes before the path, with no credentials: `https://host/` or `git@host:`.
    pub(super) server: String,
    path: String,
    reference: Option<String>,
    pub(super) login: Option<Login>,
    pub(super) submodules: bool,
    pub(super) timeout: Option<Duration>,
}

/// One way to understand a URL, which need not say where the repository's path ends.
#[derive(Debug)]
pub(super) struct Reading {
    pub(super) repository: String,
    pub(super) reference: String,
    pub(super) folder: String,
}

impl Remote {
    pub(super) fn parse(text: &str) -> Result<Self, Problem> {
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let Some((server, login, path)) = split(address.strip_prefix("git::").unwrap_or(address))
        else {
            let shown = address.rsplit('@').next().unwrap_or_default();
            return Err(Problem::new(format!("`{shown}` is neither a folder nor a git URL"))
                .hint("give a path from the program's folder, or `https://host/owner/repository//folder?ref=tag`"));
        };
        let path = path.trim_end_matches('/').into();
        let mut remote =
            Self { server, path, reference: None, login, submodules: true, timeout: None };
        for (key, value) in query
            .split('&')
            .filter(|it| !it.is_empty())
            .map(|it| it.split_once('=').unwrap_or((it, "")))
        {
            let value = decoded(value);
            let malformed =
                || Problem::new(format!("`{key}` in the URL of `{remote}` is malformed"));
            match key {
                "ref" | "version" => remote.reference = Some(value).filter(|it| !it.is_empty()),
                "submodules" => remote.submodules = value.parse().map_err(|_| malformed())?,
                "timeout" => remote.timeout = Some(duration(&value).ok_or_else(malformed)?),
                _ => return Err(Problem::unsupported(format!("`{key}` in a Kustomize URL"))),
            }
        }
        remote.check().map(|()| remote)
    }

    fn check(&self) -> Result<(), Problem> {
        // To git these would make a refspec of it.
        let is_odd =
            |it: &Reading| it.reference.contains([':', '*', '^']) || it.reference.starts_with('+');
        let fault = if decoded(&self.path).split('/').any(|it| it == "..") {
            "leaves its repository"
        } else if self.readings().iter().any(is_odd) {
            "has a `ref` that is no branch, tag or commit"
        } else if self
            .login
            .iter()
            .flat_map(|it| it.expose())
            .any(|it| it.contains(char::is_control))
        {
            "has a control character in its credentials"
        } else if self.path.is_empty() {
            "names no repository"
        } else {
            return Ok(());
        };
        Err(Problem::new(format!("`{self}` {fault}")))
    }

    /// The likeliest comes first.
    pub(super) fn readings(&self) -> Vec<Reading> {
        let parts: Vec<_> = self.path.split('/').filter(|it| !it.is_empty()).collect();
        let mut readings = Vec::new();
        for end in self.repository_ends(&parts) {
            let (repository, rest) = parts.split_at(end.min(parts.len()));
            let mut add = |reference: String, folder: &[&str]| {
                let repository = format!("{}{}", self.server, repository.join("/"));
                readings.push(Reading {
                    repository,
                    reference,
                    folder: decoded(&folder.join("/")),
                });
            };
            match (&self.reference, rest) {
                // As a browser shows it. A branch's name may hold slashes.
                (None, ["tree", rest @ ..] | ["-", "tree", rest @ ..]) if !rest.is_empty() => {
                    (1..=rest.len())
                        .for_each(|end| add(decoded(&rest[..end].join("/")), &rest[end..]));
                }
                (reference, _) => add(reference.clone().unwrap_or("HEAD".into()), rest),
            }
        }
        readings
    }

    /// After how many of the path's `parts` the repository's own may end.
    fn repository_ends(&self, parts: &[&str]) -> Vec<usize> {
        let position = |test: fn(&str) -> bool| parts.iter().position(|it| test(it));
        let marked = (position(|it| it == "_git").map(|at| at + 2))
            .or(position(|it| it.ends_with(".git")).map(|at| at + 1))
            .or(position(|it| it == "-"));
        let host = self.server.trim_end_matches(['/', ':']).rsplit(['/', '@']).next();
        if let Some(end) = marked.or(host.filter(|it| FLAT_HOSTS.contains(it)).map(|_| 2)) {
            return vec![end];
        }
        // A part of the folder may stand before the `//`.
        let written = self.path.split_once("//").map(|(before, _)| before.split('/').count());
        match written {
            Some(end) => (end.min(2)..=end).rev().collect(),
            None => (parts.len().min(2)..=parts.len()).collect(),
        }
    }
}

/// It holds no credentials.
impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.server, self.path)?;
        self.reference.iter().try_for_each(|reference| write!(f, "?ref={reference}"))
    }
}

/// An address's server, login and path.
fn split(address: &str) -> Option<(String, Option<Login>, &str)> {
    let is_name = |it: &str| it.starts_with(char::is_alphanumeric) && !it.contains('/');
    if let Some((scheme, rest)) = address.split_once("://") {
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        return match (scheme, authority.rsplit_once('@')) {
            ("http" | "https", Some((login, host))) => {
                let (user, password) = login.split_once(':').unwrap_or((login, ""));
                Some((
                    format!("{scheme}://{host}/"),
                    Some(Secret::new([user, password].map(decoded))),
                    path,
                ))
            }
            ("ssh", Some((user, _))) if is_name(user) && !user.contains(':') => {
                Some((format!("ssh://{authority}/"), None, path))
            }
            ("http" | "https" | "ssh" | "git" | "file", None) if !authority.starts_with('-') => {
                Some((format!("{scheme}://{authority}/"), None, path))
            }
            _ => None,
        };
    }
    let (server, path) = address.split_once([':', '/'])?;
    match server.split_once('@') {
        Some((user, host)) if is_name(user) && is_name(host) => {
            let rooted = path.strip_prefix('/');
            Some((format!("{server}:{}", rooted.map_or("", |_| "/")), None, rooted.unwrap_or(path)))
        }
        _ => FLAT_HOSTS.contains(&server).then(|| (format!("https://{server}/"), None, path)),
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

/// Seconds, or a text such as `1m30s`.
fn duration(text: &str) -> Option<Duration> {
    let spelled = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    text.parse().ok().map(Duration::from_secs).or_else(spelled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_repository_ref_and_folder() {
        for (url, expected) in [
            ("https://github.com/o/r//a/b?ref=v1", &["https://github.com/o/r v1 a/b"][..]),
            ("https://github.com/o/r/a//b/?ref=v1", &["https://github.com/o/r v1 a/b"]),
            ("github.com/o/r/a/b//?version=v1&timeout=1m30s", &["https://github.com/o/r v1 a/b"]),
            ("git@github.com:o/r/a", &["git@github.com:o/r HEAD a"]),
            (
                "git::ssh://git@host:22/g/o/r.git/a%20b?ref=x%2Fy",
                &["ssh://git@host:22/g/o/r.git x/y a b"],
            ),
            (
                "https://host/o/p/_git/r/a?ref=--upload-pack=$(x)",
                &["https://host/o/p/_git/r --upload-pack=$(x) a"],
            ),
            (
                "https://ann:hunter2@host/g/o/r//a",
                &["https://host/g/o/r HEAD a", "https://host/g/o HEAD r/a"],
            ),
            ("file:///srv/r/a", &["file:///srv/r HEAD a", "file:///srv/r/a HEAD "]),
            (
                "https://github.com/o/r/tree/x/y",
                &["https://github.com/o/r x y", "https://github.com/o/r x/y "],
            ),
            ("https://host/g/o/r/-/tree/x", &["https://host/g/o/r x "]),
        ] {
            let readings = Remote::parse(url).unwrap().readings();
            let spell = |it: &Reading| format!("{} {} {}", it.repository, it.reference, it.folder);
            assert_eq!(readings.iter().map(spell).collect::<Vec<_>>(), expected, "{url}");
        }
    }

    #[test]
    fn what_is_no_such_url_is_refused_without_its_credentials() {
        for (url, expected) in [
            ("overlays/prod", "`overlays/prod` is neither a folder nor a git URL"),
            ("--help", "neither"),
            ("ext::sh -c x", "neither"),
            ("ssh://-oProxyCommand=x/o/r", "neither"),
            ("-oProxyCommand=x@host:o/r", "neither"),
            ("ftp://ann:hunter2@host/o/r", "neither"),
            (
                "https://ann:hunter2@host/o/r//../x",
                "`https://host/o/r//../x` leaves its repository",
            ),
            ("https://host/o/r//a%2F..%2F..", "leaves its repository"),
            ("https://ann:hunter2%0a@host/o/r", "control character"),
            ("https://host/o/r?ref=a:b", "no branch, tag or commit"),
            ("https://host/o/r?token=hunter2", "`token` in a Kustomize URL is not supported"),
            ("https://host/o/r?timeout=soon", "`timeout` in the URL"),
            ("https://host", "names no repository"),
        ] {
            let problem = Remote::parse(url).unwrap_err().to_string();
            assert!(problem.contains(expected) && !problem.contains("hunter2"), "{problem}");
        }
    }
}
