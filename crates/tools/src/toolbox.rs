//! Decides which copy of a program is used.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use plumb_core::{Events, Problem};
use tokio::{io::AsyncReadExt, process::Command};

use crate::{
    Tool,
    cache::Slot,
    catalog::{self, Spec},
    channel::{self, CHANNEL_SETTING, Channel, DEFAULT_CHANNEL},
    process::Child,
};

/// How long a server, or a program that is asked for its version, may stay silent.
const PATIENCE: Duration = Duration::from_secs(30);

/// Finds outside programs, and fetches those that are missing.
#[derive(Clone)]
pub struct Toolbox {
    cache_dir: PathBuf,
    events: Events,
    platform: String,
    environment: HashMap<OsString, OsString>,
}

impl Toolbox {
    /// A toolbox that keeps what it fetches in `cache_dir`, and reads this process's settings.
    pub fn new(cache_dir: PathBuf, events: Events) -> Self {
        let environment = std::env::vars_os().collect();
        Self { cache_dir, events, platform: catalog::platform(), environment }
    }

    /// The absolute path of `tool`: from its setting, else from `PATH` if a suitable version is
    /// there, else from the cache, to which the pinned build is fetched once.
    pub async fn path(&self, tool: Tool) -> Result<PathBuf, Problem> {
        let path = self.find(&tool.spec()).await?;
        std::path::absolute(&path)
            .map_err(|error| Problem::caused(format!("cannot find `{}`", path.display()), &error))
    }

    async fn find(&self, spec: &Spec) -> Result<PathBuf, Problem> {
        if let Some(chosen) = self.setting(spec.setting) {
            let Spec { setting, program, .. } = spec;
            // HashiCorp's own builds add `_x5` to the name.
            let name = Path::new(chosen).file_name().unwrap_or_default().to_string_lossy();
            if spec.is_versioned_by_name() && name.trim_end_matches("_x5") != *program {
                return Err(Problem::new(format!("{setting} names `{name}`, and not {program}"))
                    .hint("set it to a copy of that very version, under that name, or unset it"));
            }
            return self.executables(chosen).into_iter().next().ok_or_else(|| {
                Problem::new(format!("{setting} names `{}`, which is no program", chosen.display()))
                    .hint(format!("set it to the path of {program}, or unset it"))
            });
        }
        for candidate in self.executables(spec.program.as_ref()) {
            if spec.is_versioned_by_name() {
                return Ok(candidate);
            }
            let version = tokio::time::timeout(PATIENCE, version_of(&candidate, spec)).await;
            if version.ok().flatten().is_some_and(|version| spec.accepts(&version)) {
                return Ok(candidate);
            }
        }
        self.fetch(spec).await
    }

    async fn fetch(&self, spec: &Spec) -> Result<PathBuf, Problem> {
        let Spec { program, package, .. } = spec;
        let platform = &self.platform;
        let Some(build) = package.builds.iter().find(|build| build.platform == platform) else {
            let mut problem =
                Problem::new(format!("plumb has no build of {program} for {platform}"));
            problem.hints.extend(spec.elsewhere.map(String::from));
            return Err(problem.hint(spec.how_to_supply()));
        };
        let address = self.setting(CHANNEL_SETTING).unwrap_or(DEFAULT_CHANNEL.as_ref());
        let channel = Channel { address: address.to_string_lossy().into(), patience: PATIENCE };
        let slot = Slot::new(&self.cache_dir, *package, *build);
        slot.fill(&channel, &self.events).await.map(|dir| dir.join(program)).map_err(|error| {
            let remedy = match error {
                channel::Error::Disk(_) => "set PLUMB_CACHE to a writable folder with room".into(),
                _ => format!("try again, or set {CHANNEL_SETTING} to a mirror of conda-forge"),
            };
            Problem::caused(format!("cannot fetch {program} {}", package.version), &error)
                .hint(remedy)
                .hint(spec.how_to_supply())
        })
    }

    fn setting(&self, name: &str) -> Option<&OsStr> {
        self.environment.get(OsStr::new(name)).map(OsString::as_os_str).filter(|v| !v.is_empty())
    }

    /// The programs that a shell could mean by `name`, in its order.
    fn executables(&self, name: &OsStr) -> Vec<PathBuf> {
        let here = std::env::current_dir().unwrap_or_default();
        which::which_in_all(name, self.setting("PATH"), here).into_iter().flatten().collect()
    }
}

async fn version_of(program: &Path, spec: &Spec) -> Option<String> {
    let mut command = Command::new(program);
    command.args(spec.version_args);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = Child::spawn(command).ok()?;
    let mut output = String::new();
    child.take_stdout()?.take(4096).read_to_string(&mut output).await.ok()?;
    Some(output)
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::testing::{Mirror, Reply, archive, package};

    /// A toolbox whose `PATH` is the folders `old` and `new`, and whose channel is `channel`.
    fn toolbox(channel: &str) -> (Toolbox, TempDir) {
        let dir = tempfile::tempdir().unwrap();
        let path = std::env::join_paths(["old", "new"].map(|name| dir.path().join(name))).unwrap();
        let toolbox = Toolbox {
            cache_dir: dir.path().join("cache"),
            events: Events::discard(),
            platform: "linux-64".into(),
            environment: [("PATH".into(), path), (CHANNEL_SETTING.into(), channel.into())].into(),
        };
        (toolbox, dir)
    }

    /// A child writes the script, since a file that this process has had open may be busy.
    fn install(dir: &TempDir, folder: &str, version: &str) -> PathBuf {
        let path = dir.path().join(folder).join("etcd");
        fs_err::create_dir(dir.path().join(folder)).unwrap();
        let script = format!("#!/bin/sh\necho etcd Version: {version}");
        let mut shell = std::process::Command::new("/bin/sh");
        shell.args(["-c", r#"echo "$1" > "$0" && chmod +x "$0""#]).arg(&path).arg(script);
        assert!(shell.status().unwrap().success());
        path
    }

    #[tokio::test]
    async fn a_copy_of_a_provider_must_be_named_for_the_pinned_version() {
        let (mut toolbox, dir) = toolbox("");
        let mut copy = install(&dir, "new", "0");
        for (version, is_taken) in [("4.3.0", true), ("4.3.0_x5", true), ("4.3.01", false)] {
            let renamed = dir.path().join(format!("terraform-provider-tls_v{version}"));
            fs_err::rename(std::mem::replace(&mut copy, renamed), &copy).unwrap();
            toolbox.environment.insert("PLUMB_TERRAFORM_TLS".into(), copy.clone().into());
            assert_eq!(toolbox.path(Tool::TerraformTls).await.is_ok(), is_taken, "{version}");
        }
    }

    #[tokio::test]
    async fn a_setting_beats_path_which_beats_the_cache() {
        let mirror = Mirror::start(Reply::ok(archive())).await;
        let (mut toolbox, dir) = toolbox(&mirror.channel.address);
        let spec = Spec { package: package(), ..Tool::Etcd.spec() };

        let old = install(&dir, "old", "2.3.8");
        assert!(toolbox.find(&spec).await.unwrap().starts_with(&toolbox.cache_dir));

        let new = install(&dir, "new", "3.5.0");
        assert_eq!(toolbox.find(&spec).await.unwrap(), new);

        toolbox.environment.insert("PLUMB_ETCD".into(), old.clone().into());
        assert_eq!(toolbox.find(&spec).await.unwrap(), old);
    }

    #[tokio::test]
    async fn a_wrong_setting_is_not_passed_over() {
        let (mut toolbox, dir) = toolbox("unused");
        install(&dir, "new", "3.5.0");
        toolbox.environment.insert("PLUMB_ETCD".into(), "/no/etcd".into());
        let problem = toolbox.path(Tool::Etcd).await.unwrap_err();
        assert_eq!(problem.message, "PLUMB_ETCD names `/no/etcd`, which is no program");
    }

    #[tokio::test]
    async fn offline_the_error_says_how_to_supply_the_program_and_keeps_the_password() {
        // A port that is bound and not listening refuses connections.
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let address = socket.local_addr().unwrap();
        let (toolbox, _dir) = toolbox(&format!("http://me:hunter2@{address}/t/hunter2"));
        let problem = toolbox.path(Tool::Etcd).await.unwrap_err();
        assert_eq!(problem.message, "cannot fetch etcd 3.4.16");
        assert_eq!(problem.hints[1], "put etcd 3.4 to 3.6 on PATH, or set PLUMB_ETCD to its path");
        assert!(!problem.to_string().contains("hunter2"), "{problem}");
    }

    #[tokio::test]
    async fn a_channel_that_is_no_address_is_refused() {
        let problem = toolbox("conda-forge").0.path(Tool::Etcd).await.unwrap_err();
        assert_eq!(problem.details, ["PLUMB_CONDA_CHANNEL is not an http or https address"]);
    }

    #[tokio::test]
    async fn a_platform_without_builds_is_pointed_to_kind() {
        let (mut toolbox, _dir) = toolbox("unused");
        toolbox.platform = "osx-arm64".into();
        let problem = toolbox.path(Tool::KubeApiserver).await.unwrap_err();
        assert_eq!(problem.message, "plumb has no build of kube-apiserver for osx-arm64");
        assert!(problem.hints[0].contains("kind"), "{problem}");
    }
}
