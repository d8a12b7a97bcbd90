//! Every environment variable that the command line reads.

use std::{env, path::PathBuf};

use plumb_core::Problem;

/// The stack, when `--stack` is not given.
pub(crate) const STACK: &str = "PULUMI_STACK";
/// Where state is kept. It wins over the project's `backend.url`.
pub(crate) const BACKEND_URL: &str = "PULUMI_BACKEND_URL";
/// The passphrase of a stack's secrets. An empty one counts.
pub(crate) const PASSPHRASE: &str = "PULUMI_CONFIG_PASSPHRASE";
/// A file that holds the passphrase.
pub(crate) const PASSPHRASE_FILE: &str = "PULUMI_CONFIG_PASSPHRASE_FILE";
/// Pulumi's own folder, which says where it is logged in.
pub(crate) const PULUMI_HOME: &str = "PULUMI_HOME";
/// The folder of state, the key file and the sandbox.
pub(crate) const HOME: &str = "PLUMB_HOME";
/// How many seconds a stack's lease lasts unless it is renewed.
pub(crate) const LEASE_SECONDS: &str = "PLUMB_LEASE_SECONDS";
/// The folder of downloaded programs.
pub(crate) const CACHE: &str = "PLUMB_CACHE";
/// `true` stands for `--sandbox`.
pub(crate) const SANDBOX: &str = "PLUMB_SANDBOX";
/// The user's name. The first that is set counts.
const USER: [&str; 2] = ["USER", "LOGNAME"];
/// Set by the Automation API for the commands that it runs.
const AUTOMATION_API: &str = "PULUMI_AUTOMATION_API";
/// Turns colour off, unless `--color always` is given.
const NO_COLOR: &str = "NO_COLOR";
/// The kind of terminal. A `dumb` one is treated as a pipe.
const TERM: &str = "TERM";

/// A variable that is set and not empty.
pub(crate) fn path(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// A variable that is set, if only to nothing.
pub(crate) fn text(name: &str) -> Result<Option<String>, Problem> {
    let text = env::var_os(name).map(|value| value.into_string()).transpose();
    text.map_err(|_| Problem::new(format!("{name} is not UTF-8 text")))
}

/// The user's name or, failing that, number.
pub(crate) fn user() -> String {
    let listed = || uzers::get_current_username().map(PathBuf::from);
    match USER.iter().find_map(|name| path(name)).or_else(listed) {
        Some(name) => name.display().to_string(),
        None => uzers::get_current_uid().to_string(),
    }
}

pub(crate) fn automation_api() -> bool {
    env::var_os(AUTOMATION_API).is_some_and(|value| value == "true")
}

pub(crate) fn no_color() -> bool {
    path(NO_COLOR).is_some()
}

pub(crate) fn dumb_terminal() -> bool {
    env::var_os(TERM).is_some_and(|kind| kind == "dumb")
}
