//! From the plugin that is wanted to the command that starts it.

use std::{
    env,
    path::{Path, PathBuf},
};

use plumb_core::{Problem, package::Package};
use semver::Version;
use tokio::process::Command;

use super::{Entry, Name, Setting, Store, Supply, latest, parse_version, source};
use crate::install::tool;

const NO_DOWNLOADS: &str = "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION";
const IGNORE_PATH: &str = "PULUMI_IGNORE_AMBIENT_PLUGINS";
const DEBUG: &str = "PULUMI_DEBUG_PROVIDERS";

/// The plugin that serves a package.
pub(super) struct Wanted {
    pub(super) name: Name,
    version: Option<Version>,
    server: Option<String>,
}

/// How to start a plugin, short of the engine's address.
pub(super) struct Found {
    pub(super) command: Command,
    /// The plugin's own folder, if it has one.
    pub(super) folder: Option<PathBuf>,
}

impl Wanted {
    pub(super) fn new(name: &str, package: &Package) -> Result<Self, Problem> {
        let (name, version) = match &package.base {
            Some(base) => (base.name.as_str(), Some(&base.version)),
            None => (name, package.version.as_ref()),
        };
        let version =
            version.filter(|it| !it.is_empty()).map(|it| parse_version(it)).transpose()?;
        Ok(Self { name: name.parse()?, version, server: package.download_url.clone() })
    }

    /// Looks in the project's list, on `PATH` and in the store, and installs it if need be.
    pub(super) async fn find(&self, setting: &Setting) -> Result<Found, Problem> {
        let debugged = env::var(DEBUG).unwrap_or_default();
        if debugged.split(',').any(|it| it.trim().split(':').next() == Some(self.name.as_str())) {
            return Err(Problem::unsupported(format_args!("attaching to a plugin with {DEBUG}")));
        }
        if let Some(folder) = setting.workspace.folders.get(&self.name) {
            return self.in_folder(folder, setting).await;
        }
        // Pulumi's own executables for these know nothing of the environment that plumb prepares.
        if let Some(command) = source::dynamic_provider(&self.name, setting).await? {
            return Ok(Found { command, folder: None });
        }
        if let Some(path) = tool::on_path(&self.name.executable()).filter(|_| !is_on(IGNORE_PATH)) {
            let folder = path.parent().map(Path::to_owned);
            return Ok(Found { command: executable(path, setting), folder });
        }
        let store = Store::locate()?;
        let is_wanted = |it: &Version| self.version.as_ref().is_none_or(|wanted| it == wanted);
        let entry = match store.newest(&self.name, is_wanted)? {
            Some(entry) => entry,
            None => self.fetch(&store, setting).await.map_err(|it| self.missing(it, &store))?,
        };
        self.in_folder(&entry.folder, setting).await
    }

    async fn in_folder(&self, folder: &Path, setting: &Setting) -> Result<Found, Problem> {
        let path = folder.join(self.name.executable());
        let command = if path.is_file() {
            executable(path, setting)
        } else if folder.join(source::MANIFEST).is_file() {
            source::plugin(folder, setting).await?
        } else {
            return Err(Problem::new(format!(
                "there is neither {} nor {} in `{}`",
                self.name.executable(),
                source::MANIFEST,
                folder.display()
            ))
            .hint("correct its `path` in Pulumi.yaml, or run `plumb plugin install --reinstall`"));
        };
        Ok(Found { command, folder: Some(folder.to_owned()) })
    }

    async fn fetch(&self, store: &Store, setting: &Setting) -> Result<Entry, Problem> {
        if is_on(NO_DOWNLOADS) {
            return Err(Problem::new(format!("{NO_DOWNLOADS} forbids downloading it")));
        }
        let server = self.server.as_deref();
        let version = match &self.version {
            Some(version) => version.clone(),
            None => latest(&self.name, server, &setting.events).await?,
        };
        let entry = store.entry(self.name.clone(), version);
        entry.install(Supply::Server(server), false, &setting.events).await.map(|()| entry)
    }

    /// Says how to get the plugin, or how to do with another version of it.
    fn missing(&self, cause: Problem, store: &Store) -> Problem {
        let Self { name, version, .. } = self;
        let (shown, argument) = match version {
            Some(version) => (format!(" {version}"), version.to_string()),
            None => (String::new(), "<version>".to_owned()),
        };
        let mut problem = Problem::new(format!("the {name} plugin{shown} is not installed"))
            .detail(format!("It could not be fetched: {}.", cause.message));
        problem.details.extend(cause.details);
        problem.hints = cause.hints;
        let compatible = |it: &Version| version.as_ref().is_some_and(|ours| ours.major == it.major);
        if let Ok(Some(Entry { version, folder, .. })) = store.newest(name, compatible) {
            let folder = serde_json::Value::from(folder.to_string_lossy());
            problem = problem.hint(format!(
                "{version} is the newest compatible version installed; to use it, add this to \
                 Pulumi.yaml: `plugins: {{providers: [{{name: {name}, path: {folder}}}]}}`"
            ));
        }
        problem.hint(format!(
            "to install it, run `plumb plugin install resource {name} {argument} --exact`, \
             with `--file <archive>` or `--server <address>` if need be"
        ))
    }
}

fn executable(path: PathBuf, setting: &Setting) -> Command {
    let mut command = Command::new(path);
    command.envs(setting.launch.env.iter().cloned());
    command
}

fn is_on(variable: &str) -> bool {
    env::var(variable).is_ok_and(|it| it == "1" || it.eq_ignore_ascii_case("true"))
}
