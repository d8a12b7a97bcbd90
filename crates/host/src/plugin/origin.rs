//! Where a plugin is downloaded from.

use std::{env, fs::File};

use plumb_core::{Problem, event::Activity};
use plumb_tools::http::{self, Request};
use regex_lite::Regex;
use semver::Version;
use serde::Deserialize;
use url::Url;

use super::{Name, parse_version};

/// Pairs of `pattern=address`, joined by commas. The first pattern to match an address replaces it.
const OVERRIDES: &str = "PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES";
const GITHUB_TOKEN: &str = "GITHUB_TOKEN";
const GITHUB_API: &str = "api.github.com";
const BYTES: &str = "application/octet-stream";
const MAX_RELEASE_BYTES: u64 = 16 << 20;

/// A place that has a plugin's releases.
#[derive(Debug, PartialEq)]
pub(super) enum Origin {
    /// The releases of the repository `owner/name`.
    GitHub { host: String, repository: String },
    /// A folder of archives. Its address may hold `${NAME}`, `${VERSION}`, `${OS}` and `${ARCH}`.
    Folder(String),
}

#[derive(Deserialize)]
struct Release {
    tag_name: String,
    assets: Vec<ReleaseAsset>,
}

#[derive(Deserialize)]
struct ReleaseAsset {
    id: u64,
    name: String,
}

impl Origin {
    /// The origin at `address`, or else Pulumi's own releases, unless the user has overridden it.
    pub(super) fn of(name: &Name, address: Option<&str>) -> Result<Self, Problem> {
        Self::overridden(name, address, &env::var(OVERRIDES).unwrap_or_default())
    }

    fn overridden(name: &Name, address: Option<&str>, overrides: &str) -> Result<Self, Problem> {
        let usual = format!("github://{GITHUB_API}/pulumi");
        let origin = Self::parse(name, address.unwrap_or(&usual));
        let address = match &origin {
            Ok(Self::GitHub { host, repository }) => &format!("github://{host}/{repository}"),
            _ => address.unwrap_or(&usual),
        };
        replacement(overrides, address)?.map_or(origin, |other| Self::parse(name, &other))
    }

    /// An address may hold a password, so no error repeats it.
    fn parse(name: &Name, address: &str) -> Result<Self, Problem> {
        let malformed = || {
            Problem::new("the plugin's download address is malformed")
                .hint("write `https://<host>/<folder>` or `github://<host>/<owner>[/<repository>]`")
        };
        match address.split_once("://").ok_or_else(malformed)? {
            ("http" | "https", _) => Ok(Self::Folder(address.trim_end_matches('/').to_owned())),
            ("github", rest) => {
                let parts = rest.trim_end_matches('/').split('/').collect::<Vec<_>>();
                let repository = match parts[..] {
                    _ if parts.contains(&"") => return Err(malformed()),
                    [_, owner] => format!("{owner}/pulumi-{name}"),
                    [_, owner, repository] => format!("{owner}/{repository}"),
                    _ => return Err(malformed()),
                };
                Ok(Self::GitHub { host: parts[0].to_owned(), repository })
            }
            (scheme, _) => {
                Err(Problem::unsupported(format_args!("a `{scheme}://` plugin address")))
            }
        }
    }

    /// The version of the latest release.
    pub(super) async fn latest(&self, activity: &Activity) -> Result<Version, Problem> {
        match self {
            Self::GitHub { host, repository } => {
                parse_version(&release(host, repository, "latest", activity).await?.tag_name)
            }
            Self::Folder(_) => Err(Problem::new("a plain server cannot tell the latest version")
                .hint("name the version")),
        }
    }

    /// Writes the archive of one version, for this platform, to `out`.
    pub(super) async fn download(
        &self,
        name: &Name,
        version: &Version,
        out: &mut File,
        activity: &Activity,
    ) -> Result<(), Problem> {
        let (os, arch) = platform();
        let file = format!("{}-v{version}-{os}-{arch}.tar.gz", name.executable());
        let escaped = file.replace('+', "%2B");
        let (url, token) = match self {
            Self::Folder(folder) => {
                let version = version.to_string().replace('+', "%2B");
                let values = [name.as_str(), &version, os, arch];
                let slots = ["${NAME}", "${VERSION}", "${OS}", "${ARCH}"].into_iter().zip(values);
                let folder = slots.fold(folder.clone(), |text, (slot, it)| text.replace(slot, it));
                (url(&format!("{folder}/{escaped}"))?, None)
            }
            // The API has a low rate limit, and only a private repository needs it.
            Self::GitHub { host, repository }
                if host == GITHUB_API
                    && (token().is_none() || repository.starts_with("pulumi/")) =>
            {
                let releases = format!("https://github.com/{repository}/releases");
                (url(&format!("{releases}/download/v{version}/{escaped}"))?, None)
            }
            Self::GitHub { host, repository } => {
                let tag = format!("tags/v{version}");
                let asset = release(host, repository, &tag, activity)
                    .await?
                    .assets
                    .into_iter()
                    .find(|it| it.name == file);
                let asset =
                    asset.ok_or_else(|| Problem::new(format!("the release has no {file}")))?;
                (api(host, repository, &format!("assets/{}", asset.id))?, token())
            }
        };
        let request = Request { accept: BYTES, token, ..Request::new(url) };
        let downloaded = request.download(out, Some(activity)).await.map(drop);
        downloaded.map_err(|error| Problem::caused(format!("cannot download {file}"), &error))
    }
}

fn replacement(overrides: &str, address: &str) -> Result<Option<String>, Problem> {
    let malformed = || {
        Problem::new(format!("{OVERRIDES} is malformed"))
            .hint("write it as `<regular expression>=<address>`, with commas between such pairs")
    };
    let mut first = None;
    for pair in overrides.split_terminator(',') {
        let (pattern, other) = pair.split_once('=').ok_or_else(malformed)?;
        let pattern = Regex::new(pattern).map_err(|error| malformed().detail(error.to_string()))?;
        let Some(groups) = pattern.captures(address).filter(|_| first.is_none()) else { continue };
        // Not `Captures::expand`, which would swallow `${VERSION}` and its like.
        let mut other = other.to_owned();
        for (index, (name, group)) in pattern.capture_names().zip(groups.iter()).enumerate() {
            let slots = [Some(format!("${index}")), name.map(|name| format!("${{{name}}}"))];
            for slot in slots.into_iter().flatten() {
                other = other.replace(&slot, group.map_or("", |it| it.as_str()));
            }
        }
        first = Some(other);
    }
    Ok(first)
}

async fn release(
    host: &str,
    repository: &str,
    which: &str,
    activity: &Activity,
) -> Result<Release, Problem> {
    let failed = |error: &dyn std::error::Error| {
        Problem::caused(format!("cannot look up the release in `{repository}`"), error)
    };
    let url = api(host, repository, which)?;
    let request = Request {
        accept: "application/json",
        token: token(),
        limit: MAX_RELEASE_BYTES,
        ..Request::new(url)
    };
    let mut body = Vec::new();
    request.download(&mut body, Some(activity)).await.map_err(|error| failed(&error))?;
    serde_json::from_slice(&body).map_err(|error| failed(&error))
}

/// An address in the API for releases. A mirror on this machine needs no certificate.
fn api(host: &str, repository: &str, path: &str) -> Result<Url, Problem> {
    let at = |scheme| url(&format!("{scheme}://{host}/repos/{repository}/releases/{path}"));
    at("https").and_then(|secure| if http::is_local(&secure) { at("http") } else { Ok(secure) })
}

fn url(text: &str) -> Result<Url, Problem> {
    Url::parse(text)
        .map_err(|it| Problem::caused("the plugin's download address is malformed", &it))
}

fn token() -> Option<String> {
    env::var(GITHUB_TOKEN).ok().filter(|token| !token.is_empty())
}

/// The system and the processor, as Go names them.
fn platform() -> (&'static str, &'static str) {
    let os = if env::consts::OS == "macos" { "darwin" } else { env::consts::OS };
    match env::consts::ARCH {
        "x86_64" => (os, "amd64"),
        "aarch64" => (os, "arm64"),
        other => (os, other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(address: Option<&str>, overrides: &str) -> Result<Origin, Problem> {
        Origin::overridden(&"dice".parse()?, address, overrides)
    }

    #[test]
    fn a_repository_is_named_after_the_plugin_unless_the_address_says_otherwise() {
        for (address, host, repository) in [
            (None, GITHUB_API, "pulumi/pulumi-dice"),
            (Some("github://git.example/acme/"), "git.example", "acme/pulumi-dice"),
            (Some("github://git.example/acme/games"), "git.example", "acme/games"),
        ] {
            let expected = Origin::GitHub { host: host.into(), repository: repository.into() };
            assert_eq!(origin(address, ""), Ok(expected));
        }
    }

    #[test]
    fn the_first_matching_override_wins_and_keeps_the_placeholders() {
        let overrides = "^no=https://no.example,\
            ^github://[^/]+/(?P<owner>[^/]+)/(.+)=https://mirror.example/${owner}/$2/${VERSION},\
            .*=https://late.example";
        let expected = "https://mirror.example/pulumi/pulumi-dice/${VERSION}";
        assert_eq!(origin(None, overrides), Ok(Origin::Folder(expected.into())));
    }

    #[test]
    fn what_cannot_be_read_is_refused() {
        for address in ["example.com", "github://host", "github://host//a", "gitlab://host/1"] {
            assert!(origin(Some(address), "").is_err(), "{address}");
        }
        for overrides in ["no-address", "(=https://a.example"] {
            assert!(origin(None, overrides).unwrap_err().message.contains(OVERRIDES));
        }
    }
}
