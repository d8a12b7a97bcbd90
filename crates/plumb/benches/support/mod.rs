//! What the benchmarks share.

use std::{
    error::Error,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

pub(crate) type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

/// A Python project, with a `PLUMB_HOME` of its own.
pub(crate) struct Bench {
    pub(crate) project: PathBuf,
    pub(crate) cache: PathBuf,
    /// Removing it stops its sandbox.
    pub(crate) home: tempfile::TempDir,
}

impl Bench {
    pub(crate) fn new(name: &str, program: &str) -> Result<Self> {
        let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let project = scratch.join(name);
        fs_err::create_dir_all(&project)?;
        let requirements = include_str!("../../../../examples/python/requirements.txt");
        let runtime = "{name: python, options: {virtualenv: venv}}";
        fs_err::write(project.join("requirements.txt"), requirements)?;
        fs_err::write(project.join("Pulumi.yaml"), format!("name: {name}\nruntime: {runtime}\n"))?;
        fs_err::write(project.join("__main__.py"), program)?;
        Ok(Self { project, cache: scratch.join("plumb"), home: tempfile::tempdir()? })
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_plumb"));
        command
            .args(arguments.split(' '))
            .current_dir(&self.project)
            .env("PLUMB_HOME", self.home.path())
            .env("PLUMB_CACHE", &self.cache);
        command
    }

    /// Runs plumb, checks that it printed `expected`, and returns the seconds that it took.
    pub(crate) fn plumb(&self, arguments: &str, expected: &str) -> Result<f64> {
        let began = Instant::now();
        let output = self.command(arguments).output()?;
        let seconds = began.elapsed().as_secs_f64();
        if !output.status.success() || !String::from_utf8_lossy(&output.stdout).contains(expected) {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(
                format!("`plumb {arguments}` did not print `{expected}`:\n{complaint}").into()
            );
        }
        Ok(seconds)
    }
}

/// The least, the median and the greatest.
pub(crate) fn spread(mut samples: Vec<f64>) -> [f64; 3] {
    samples.sort_by(f64::total_cmp);
    [samples[0], samples[samples.len() / 2], samples[samples.len() - 1]]
}
