//! A `PLUMB_HOME` with its sandbox.

use std::{
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::OnceLock,
};

use super::{Outcome, Running, cache, cluster::Bystander};

/// The home of the shared sandbox, which runs from the first call until the tests end.
pub(crate) fn plane() -> &'static Home {
    static PLANE: OnceLock<Home> = OnceLock::new();
    PLANE.get_or_init(|| Home::started("sandbox start"))
}

/// As [`plane`], for another cluster. This one calls admission webhooks.
pub(crate) fn second_plane() -> &'static Home {
    static PLANE: OnceLock<Home> = OnceLock::new();
    PLANE.get_or_init(|| Home::started("sandbox start --webhooks"))
}

/// A temporary `PLUMB_HOME`. It goes, with its sandbox, when it is dropped or the tests die.
pub(crate) struct Home {
    pub(crate) path: PathBuf,
    janitor: Child,
    bystander: OnceLock<Bystander>,
}

impl Home {
    pub(crate) fn new() -> Self {
        let path = tempfile::Builder::new().prefix("plumb-test-").tempdir().unwrap().keep();
        let script = r#"trap '' INT; read _; PLUMB_HOME="$1" "$0" sandbox stop; rm -rf "$1""#;
        let janitor = Command::new("sh")
            .args(["-c", script, env!("CARGO_BIN_EXE_plumb")])
            .arg(&path)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self { path, janitor, bystander: OnceLock::new() }
    }

    fn started(arguments: &str) -> Self {
        let home = Self::new();
        home.plumb(arguments).ok();
        home
    }

    /// A client of its sandbox, which must run and not be restarted.
    pub(crate) fn cluster(&self) -> &Bystander {
        self.bystander.get_or_init(|| Bystander::new(&self.sandbox_file("kubeconfig")))
    }

    /// plumb with these arguments, cut off from the user's clusters and Pulumi settings.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_plumb"));
        for (name, _) in std::env::vars_os() {
            if ["PULUMI_", "KUBE", "PLUMB_SANDBOX", "AWS_"]
                .iter()
                .any(|it| name.to_string_lossy().starts_with(it))
            {
                command.env_remove(name);
            }
        }
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.path)
            .env("PLUMB_HOME", &self.path)
            .env("PLUMB_CACHE", cache("plumb"))
            .env("KUBECONFIG", self.path.join("no-kubeconfig"))
            .env("PULUMI_HOME", self.path.join("pulumi"))
            .env("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true")
            .env("PULUMI_IGNORE_AMBIENT_PLUGINS", "true")
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("AWS_CONFIG_FILE", self.path.join("no-aws-config"))
            .env("AWS_SHARED_CREDENTIALS_FILE", self.path.join("no-aws-credentials"))
            .env("NO_UPDATE_NOTIFIER", "1")
            .env("PIP_DISABLE_PIP_VERSION_CHECK", "1")
            .env_remove("PYTHONDONTWRITEBYTECODE");
        command
    }

    pub(crate) fn plumb(&self, arguments: &str) -> Outcome {
        Running::start(self.command(arguments)).wait()
    }

    pub(crate) fn sandbox_file(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.join("sandbox").join(path)
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        // Waiting closes its standard input.
        let _ = self.janitor.wait();
    }
}
