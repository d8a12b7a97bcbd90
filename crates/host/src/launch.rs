//! What a program is told when it starts.

use std::{
    collections::{BTreeMap, HashMap},
    env,
    ffi::{OsStr, OsString},
    path::Path,
};

use plumb_core::{Config, Problem, ProjectName, StackName};
use serde_json::json;
use tokio::process::Command;

/// What Pulumi calls the organization of every stack outside its cloud.
pub(crate) const ORGANIZATION: &str = "organization";

/// Linux starts no process that has a longer `NAME=value`, its closing zero byte included.
const MAX_VARIABLE_BYTES: usize = 128 << 10;

/// `false` has the launchers leave the SDK as it is.
const TUNE_SDK: &str = "PLUMB_TUNE_SDK";

/// The settings of one run.
#[derive(Clone)]
pub struct Launch {
    /// The project.
    pub project: ProjectName,
    /// The stack.
    pub stack: StackName,
    /// The stack's configuration.
    pub config: Config,
    /// Whether this is a preview.
    pub dry_run: bool,
    /// How many steps the engine takes at once. The program is told, but not held to it.
    pub parallel: usize,
    /// Added to the environment that the program inherits.
    pub env: Vec<(OsString, OsString)>,
}

impl Launch {
    pub(crate) fn parallel_on_wire(&self) -> i32 {
        self.parallel.try_into().unwrap_or(i32::MAX)
    }

    pub(crate) fn config_on_wire(&self) -> HashMap<String, String> {
        self.config.exposed().map(|(key, text)| (key.to_owned(), text.to_owned())).collect()
    }

    pub(crate) fn secret_keys_on_wire(&self) -> Vec<String> {
        self.config.secret_keys().map(str::to_owned).collect()
    }

    fn exposed_config(&self) -> BTreeMap<&str, &str> {
        self.config.exposed().collect()
    }

    fn secret_keys(&self) -> Vec<&str> {
        self.config.secret_keys().collect()
    }

    /// Sets the variables that SDKs read, except those of the configuration.
    pub(crate) fn export(&self, command: &mut Command, root: &Path, address: &str) {
        command
            .env("PULUMI_MONITOR", address)
            .env("PULUMI_ENGINE", address)
            .env("PULUMI_ORGANIZATION", ORGANIZATION)
            .env("PULUMI_PROJECT", self.project.as_str())
            .env("PULUMI_STACK", self.stack.as_str())
            .env("PULUMI_ROOT_DIRECTORY", root)
            .env("PULUMI_DRY_RUN", self.dry_run.to_string())
            .env("PULUMI_PARALLEL", self.parallel_on_wire().to_string());
    }

    /// Sets the variables of the configuration or, if it is too large for them, unsets them.
    pub(crate) fn export_config(&self, command: &mut Command) -> Result<(), Problem> {
        let variables = [
            ("PULUMI_CONFIG", json!(self.exposed_config()).to_string()),
            ("PULUMI_CONFIG_SECRET_KEYS", json!(self.secret_keys()).to_string()),
        ];
        let size = variables.iter().map(|(name, text)| name.len() + text.len() + 2).max();
        let Some(size) = size.filter(|size| *size > MAX_VARIABLE_BYTES) else {
            command.envs(variables);
            return Ok(());
        };
        for (name, _) in variables {
            command.env_remove(name);
        }
        Err(Problem::new(format!(
            "the configuration takes {} KiB, and this program can be given only {} KiB",
            size.div_ceil(1 << 10),
            MAX_VARIABLE_BYTES >> 10
        ))
        .detail("Its SDK reads the configuration from a single environment variable.")
        .hint("move the largest values to files that the program reads"))
    }

    /// What a launcher reads from its standard input, which has no size limit and leaves no trace.
    pub(crate) fn launcher_input(
        &self,
        entry: &str,
        report: &Path,
        cache: Option<&Path>,
    ) -> Result<String, Problem> {
        let input = json!({
            "entry": entry,
            "report": report.to_string_lossy(),
            "config": self.exposed_config(),
            "secretKeys": self.secret_keys(),
            "tune": wants_tuning(env::var_os(TUNE_SDK).as_deref())?,
            "cache": cache.and_then(Path::to_str),
        });
        Ok(input.to_string())
    }

    #[cfg(test)]
    pub(crate) fn example() -> Self {
        Self {
            project: "shop".parse().unwrap(),
            stack: "dev".parse().unwrap(),
            config: Config::default(),
            dry_run: false,
            parallel: 1,
            env: Vec::new(),
        }
    }
}

/// Reads [`TUNE_SDK`], in the spellings of the command line's own variables.
fn wants_tuning(value: Option<&OsStr>) -> Result<bool, Problem> {
    let text = value.unwrap_or_default().to_string_lossy();
    match text.to_lowercase().as_str() {
        "" | "true" | "t" | "yes" | "y" | "on" | "1" => Ok(true),
        "false" | "f" | "no" | "n" | "off" | "0" => Ok(false),
        _ => Err(Problem::new(format!("{TUNE_SDK} is `{}`", text.escape_debug()))
            .hint("set it to `true` or `false`")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tuning_is_on_unless_it_is_clearly_turned_off() {
        let cases = [
            (None, Some(true)),
            (Some(""), Some(true)),
            (Some("Off"), Some(false)),
            (Some("never"), None),
        ];
        for (value, wanted) in cases {
            assert_eq!(wants_tuning(value.map(OsStr::new)).ok(), wanted, "{value:?}");
        }
    }

    #[tokio::test]
    async fn configuration_is_exported_exactly_as_long_as_a_process_can_start_with_it() {
        let largest = MAX_VARIABLE_BYTES - r#"PULUMI_CONFIG={"a:b":""} "#.len();
        for (length, fits) in [(largest, true), (largest + 1, false)] {
            let mut launch = Launch::example();
            launch.config.insert("a:b".into(), "x".repeat(length), false);
            let mut command = Command::new("/bin/sh");
            command.args(["-c", r#"test -n "$PULUMI_CONFIG""#]).env("PULUMI_CONFIG", "inherited");
            assert_eq!(launch.export_config(&mut command).is_ok(), fits);
            assert_eq!(command.status().await.unwrap().success(), fits);
        }
    }
}
