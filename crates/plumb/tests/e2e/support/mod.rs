//! What the tests are written with.

pub(crate) mod aws;
#[path = "../../../../helm/src/testing/server.rs"]
pub(crate) mod chart_server;
pub(crate) mod cluster;
mod gate;
mod kms;
mod kubeconfig;
pub(crate) mod objects;
mod plane;
mod process;
mod project;
mod rights;
pub(crate) mod s3;
mod sdks;
mod site;
pub(crate) mod webhook;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

pub(crate) use self::{
    gate::Gate,
    kubeconfig::Kubeconfig,
    plane::{Home, plane, second_plane},
    process::{Outcome, Running, is_alive},
    project::Project,
    sdks::python_environment,
    site::serve,
};

/// Long enough for a cold install on a slow machine. It only keeps a broken test from hanging.
const PATIENCE: Duration = Duration::from_secs(900);

/// Polls until `probe` has an answer.
#[track_caller]
pub(crate) fn until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The number in the variable `PLUMB_TEST_<name>`, for a longer or different run.
pub(crate) fn setting(name: &str, default: u64) -> u64 {
    std::env::var(format!("PLUMB_TEST_{name}")).map_or(default, |text| text.parse().unwrap())
}

/// Says why a test does not run, past the harness, which hides what passing tests print.
pub(crate) fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let line = format!("skipped {test}: {reason}\n");
    std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
}

/// A path in the repository.
pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A folder that outlasts the run, for downloads.
pub(crate) fn cache(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs_err::create_dir_all(&folder).unwrap();
    folder
}

/// The path of an outside program, as plumb finds or fetches it.
pub(crate) fn tool(tool: plumb_tools::Tool) -> PathBuf {
    let toolbox = plumb_tools::Toolbox::new(cache("plumb"), plumb_core::Events::discard());
    tokio::runtime::Runtime::new().unwrap().block_on(toolbox.path(tool)).unwrap()
}

/// The text of the newest snapshot of the stack `dev`, in the folder of a project's state.
fn newest_snapshot(project: &Path) -> String {
    let snapshots = files(&project.join("dev")).into_iter();
    let newest = snapshots.filter(|it| it.to_string_lossy().contains("/snapshot-")).max();
    fs_err::read_to_string(newest.unwrap()).unwrap()
}

/// Every file under `folder`, except installed packages.
pub(crate) fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs_err::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let own = entries.filter(|path| !path.ends_with("venv") && !path.ends_with("node_modules"));
    own.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}
