//! The official SDKs, installed once from the examples' manifests for all tests to use.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::{Running, cache, plane, repository};

const PYTHON: [&str; 3] = ["Pulumi.yaml", "requirements.txt", "__main__.py"];
const NODE: [&str; 3] = ["Pulumi.yaml", "package.json", "package-lock.json"];

/// A folder with an example's dependencies, and those that `more` adds to its second manifest.
fn installed(example: &str, manifests: [&str; 3], more: &str) -> PathBuf {
    let folder = cache(example);
    for name in manifests {
        let text = fs_err::read_to_string(repository("examples").join(example).join(name)).unwrap();
        fs_err::write(folder.join(name), if name == manifests[1] { text + more } else { text })
            .unwrap();
    }
    let mut install = plane().command("install");
    install.current_dir(&folder);
    Running::start(install).wait().ok();
    folder
}

/// A virtual environment that has Pulumi's SDK and that for Kubernetes.
pub(crate) fn python_environment() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| installed("python", PYTHON, "").join("venv"))
}

pub(super) fn aws_python() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let more = "pulumi-random==4.21.4\npulumi-tls==5.6.2\n";
    FOLDER.get_or_init(|| installed("eks-platform/cluster", PYTHON, more).join("venv"))
}

pub(super) fn node_modules() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| installed("typescript", NODE, "").join("node_modules"))
}

pub(super) fn aws_node_modules() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| installed("eks-platform/addons", NODE, "").join("node_modules"))
}
