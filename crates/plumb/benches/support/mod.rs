//! What the benchmarks share.

use std::{
    error::Error,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
};

use kube::{Client, Config, config::Kubeconfig};

pub(crate) type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

pub(crate) const REQUIREMENTS: &str = include_str!("../../../../examples/python/requirements.txt");

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// A `PLUMB_HOME`. Removing it stops its sandbox.
pub(crate) struct Home {
    folder: tempfile::TempDir,
    /// It outlasts the home.
    pub(crate) cache: PathBuf,
}

impl Home {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self { folder: tempfile::tempdir()?, cache: Path::new(SCRATCH).join("plumb") })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.path().join("sandbox/kubeconfig")
    }

    pub(crate) fn audit_log(&self) -> PathBuf {
        self.path().join("sandbox/data/logs/audit.log")
    }

    pub(crate) async fn client(&self) -> Result<Client> {
        let kubeconfig = Kubeconfig::read_from(self.kubeconfig())?;
        Ok(Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?.try_into()?)
    }

    /// A command that is cut off from the user's own stacks, clusters and accounts.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let starts = |prefix| name.to_string_lossy().starts_with(prefix);
            if ["PULUMI_", "KUBE", "HELM_", "AWS_", "TF_"].into_iter().any(starts) || name == "CI" {
                command.env_remove(name);
            }
        }
        command.env("PLUMB_HOME", self.path()).env("PLUMB_CACHE", &self.cache);
        command.env_remove("PYTHONDONTWRITEBYTECODE");
        command
    }

    pub(crate) fn plumb(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_plumb"));
        command.args(arguments.split(' '));
        command
    }
}

/// Writes files to a folder that outlasts the benchmark, so that what is installed there does too.
pub(crate) fn folder(name: &str, files: &[(&str, &str)]) -> Result<PathBuf> {
    let folder = Path::new(SCRATCH).join("bench").join(name);
    for (name, text) in files {
        let path = folder.join(name);
        fs_err::create_dir_all(path.parent().unwrap_or(&folder))?;
        if !fs_err::read_to_string(&path).is_ok_and(|old| old == *text) {
            fs_err::write(path, text)?;
        }
    }
    Ok(folder)
}

/// What a command that must succeed prints.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        let (program, complaint) = (command.get_program(), String::from_utf8_lossy(&output.stderr));
        return Err(format!("{} has failed:\n{complaint}", program.display()).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// The least, the median and the greatest.
pub(crate) fn spread(mut samples: Vec<f64>) -> [f64; 3] {
    samples.sort_by(f64::total_cmp);
    let last = samples.len() - 1;
    [samples[0], samples[last / 2].midpoint(samples[last.div_ceil(2)]), samples[last]]
}
