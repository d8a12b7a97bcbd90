//! Go: the program is compiled, and starts by itself.

use std::path::{Path, PathBuf};

use plumb_core::Problem;

use super::{
    Executable,
    options::{Options, invalid},
    prebuilt,
};
use crate::{
    install::{Installer, cache_problem, tool},
    program::{Location, folder_of},
};

/// Where the binary comes from.
#[derive(Clone, Debug)]
pub(crate) enum Go {
    /// It is built in the cache.
    Cached,
    /// It is built at this path, and left there.
    Target(PathBuf),
    /// The user has built it.
    Prebuilt(String),
}

impl Go {
    pub(crate) fn parse(options: &mut Options) -> Result<Self, Problem> {
        match (options.text("binary")?, options.text("buildTarget")?) {
            (None, None) => Ok(Self::Cached),
            (None, Some(target)) => Ok(Self::Target(target.into())),
            (Some(binary), None) => Ok(Self::Prebuilt(binary.to_owned())),
            (Some(_), Some(_)) => {
                Err(invalid("the runtime options `binary` and `buildTarget` exclude each other"))
            }
        }
    }

    pub(crate) async fn ready(
        &self,
        location: &Location,
        installer: &Installer<'_>,
    ) -> Result<Executable, Problem> {
        let folder = installer.folder(&location.dir);
        let target = match self {
            Self::Prebuilt(name) => {
                return Ok(Executable { path: prebuilt(name, location)?, ..Executable::default() });
            }
            Self::Target(target) => location.dir.join(target),
            // The path is the same each time, so that Go skips linking when nothing has changed.
            Self::Cached => folder.join("program"),
        };
        let _lock = installer.lock(&location.dir).await?;
        build(location, &target, installer).await?;

        // With a link of our own, `up` runs what its preview ran, whoever builds in between.
        let home = tempfile::tempdir_in(folder).map_err(cache_problem)?;
        let path = home.path().join("program");
        fs_err::hard_link(&target, &path)
            .or_else(|_| fs_err::copy(&target, &path).map(drop))
            .map_err(cache_problem)?;
        Ok(Executable { path, _home: Some(home), ..Executable::default() })
    }
}

/// `go build` downloads the modules that it lacks, and knows best what is out of date.
async fn build(
    location: &Location,
    target: &Path,
    installer: &Installer<'_>,
) -> Result<(), Problem> {
    let go = tool::find(&["go"], "install Go from https://go.dev/dl")?;
    let manifest = location.nearest("go.mod").ok_or_else(|| {
        Problem::new(format!("there is no go.mod in `{}` or above", location.dir.display()))
            .hint("run `go mod init <name>` there")
    })?;
    let module = folder_of(&manifest);
    let settled = module.join("go.sum").exists() || module.join("vendor").exists();
    if !settled && location.nearest("go.work").is_none() {
        let tidy = tool::command(&go, &["mod", "tidy"], module);
        tool::run("installing Go modules", tidy, installer.events).await?;
    }
    // With `-buildmode=exe`, a package other than `main` is an error and not an archive.
    let args = ["build", "-buildvcs=false", "-buildmode=exe", "-o"];
    let mut build = tool::command(&go, &args, &location.dir);
    build.arg(target);
    tool::run("compiling the program", build, installer.events).await
}
