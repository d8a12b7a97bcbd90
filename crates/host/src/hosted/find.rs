//! Where a stock language host is.

use std::{
    env,
    path::{Path, PathBuf},
};

use plumb_core::Problem;
use semver::Version;

use crate::{install::tool, plugin::Store};

/// The host of `runtime`: on `PATH`, where Pulumi's installer puts it, or among the plugins.
pub(super) fn host(runtime: &str) -> Result<PathBuf, Problem> {
    let file = file_name(runtime);
    let on_path = tool::on_path(&file);
    let among_plugins = || newest(&Store::locate().ok()?.0, runtime);
    let found = on_path.or_else(|| beside_pulumi(&file)).or_else(among_plugins);
    found.ok_or_else(|| {
        Problem::new(format!("the runtime `{runtime}` needs `{file}`, which is not installed"))
            .detail("plumb runs `python`, `nodejs`, `go`, `java` and `dotnet` programs by itself.")
            .detail("It looked on PATH, beside `pulumi` and in `$PULUMI_HOME/plugins`.")
            .hint(format!("correct `runtime` in Pulumi.yaml, or put `{file}` on PATH"))
    })
}

fn file_name(runtime: &str) -> String {
    format!("pulumi-language-{runtime}")
}

fn beside_pulumi(file: &str) -> Option<PathBuf> {
    let plumb = env::current_exe().and_then(fs_err::canonicalize).ok();
    which::which_all("pulumi")
        .ok()?
        .filter_map(|link| fs_err::canonicalize(link).ok())
        .filter(|pulumi| Some(pulumi) != plumb.as_ref())
        .map(|pulumi| pulumi.with_file_name(file))
        .find(|host| host.is_file())
}

fn newest(plugins: &Path, runtime: &str) -> Option<PathBuf> {
    let prefix = format!("language-{runtime}-v");
    let installed = |entry: fs_err::DirEntry| {
        let version = Version::parse(entry.file_name().to_str()?.strip_prefix(&prefix)?).ok()?;
        let host = entry.path().join(file_name(runtime));
        // Pulumi keeps this file while it unpacks.
        let whole = host.is_file() && !entry.path().with_added_extension("partial").exists();
        whole.then_some((version, host))
    };
    let (_, host) = fs_err::read_dir(plugins).ok()?.flatten().filter_map(installed).max()?;
    Some(host)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::project;

    #[test]
    fn the_newest_whole_install_is_chosen() {
        let files = [
            "language-lua-v1.9.0/pulumi-language-lua",
            "language-lua-v1.10.0/pulumi-language-lua",
            "language-lua-v2.0.0/pulumi-language-lua",
            "language-lua-v2.0.0.partial",
            "language-lua-v3.0.0/README",
            "language-lua-vm-v4.0.0/pulumi-language-lua",
        ];
        let (plugins, _) = project(&files.map(|name| (name, "")), ".");
        assert_eq!(newest(plugins.path(), "lua"), Some(plugins.path().join(files[1])));
        assert_eq!(newest(plugins.path(), "perl"), None);
    }
}
