//! Which place holds a project's state.

use std::{fmt, path::Path, path::PathBuf};

use plumb_core::Problem;
use plumb_state::{Backend, Bucket, Store, Tenant};

use crate::{context::Context, env, home::Home, project::Project};

/// plumb's part of a backend, beside any that Pulumi has there.
const FOLDER: &str = ".plumb";

const LEASE_SECONDS: u32 = 30;
const LONGEST_LEASE_SECONDS: u32 = 3600;

/// Where state is kept.
pub(crate) enum Location {
    /// In one of plumb's own folders.
    Own(PathBuf),
    /// In a backend, and what names it.
    Named(Backend, String),
}

impl Location {
    /// The backend that the environment, the project or a login names, or else plumb's home.
    pub(crate) fn of(project: Option<&Project>, home: &Home) -> Result<Self, Problem> {
        let from_env = env::text(env::BACKEND_URL)?.filter(|url| !url.is_empty());
        let from_env = from_env.map(|url| (url, env::BACKEND_URL.to_owned()));
        let named = from_env.or_else(|| project?.backend.clone());
        let Some((url, origin)) = named.map_or_else(|| login(home), |it| Ok(Some(it)))? else {
            return Ok(Self::Own(home.store()));
        };
        let here = std::env::current_dir().unwrap_or_default();
        let backend = parse(&url, project.map_or(&here, |it| &it.root))
            .map_err(|why| Problem { message: format!("{origin}: {}", why.message), ..why })?;
        Ok(Self::Named(backend, origin))
    }

    pub(crate) fn of_sandbox(home: &Home) -> Self {
        Self::Own(home.sandbox().state_dir())
    }

    pub(crate) fn is_local(&self) -> bool {
        match self {
            Self::Own(_) => true,
            Self::Named(backend, _) => backend.is_local(),
        }
    }

    pub(crate) async fn open(&self, cx: &Context) -> Result<Store, Problem> {
        let bucket = match self {
            Self::Own(folder) => Bucket::folder(folder)?,
            Self::Named(backend, _) => {
                cx.signals.unless_stopped(backend.open()).await?.within(FOLDER)
            }
        };
        Ok(Store::new(bucket, tenant(cx)?))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Own(folder) => write!(f, "file://{}", folder.join("state").display()),
            Self::Named(backend, _) => backend.fmt(f),
        }
    }
}

/// Reads a backend's address. A relative folder starts at `base`.
pub(crate) fn parse(url: &str, base: &Path) -> Result<Backend, Problem> {
    Backend::parse(url, base, etcetera::home_dir().ok().as_deref())
}

/// The address that `plumb login` has stored, and where it stands.
fn login(home: &Home) -> Result<Option<(String, String)>, Problem> {
    match fs_err::read_to_string(home.login()) {
        Ok(url) => Ok(Some((url.trim_end().into(), home.login().display().to_string()))),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Problem::caused("cannot read which backend is logged in to", &error)),
    }
}

fn tenant(cx: &Context) -> Result<Tenant, Problem> {
    let seconds = match env::text(env::LEASE_SECONDS)?.filter(|it| !it.is_empty()) {
        None => LEASE_SECONDS,
        Some(text) => {
            let seconds = text.parse().ok().filter(|it| (1..=LONGEST_LEASE_SECONDS).contains(it));
            seconds.ok_or_else(|| {
                Problem::new(format!("{} is `{}`", env::LEASE_SECONDS, text.escape_debug()))
                    .hint(format!("set it to a whole number from 1 to {LONGEST_LEASE_SECONDS}"))
            })?
        }
    };
    let name = format!("{}@{}", env::user(), rustix::system::uname().nodename().to_string_lossy());
    let spool = Bucket::folder(&Home::locate()?.spool())?;
    Ok(Tenant {
        name,
        seconds,
        spool,
        events: cx.ui.events().clone(),
        releases: cx.releases.clone(),
    })
}
