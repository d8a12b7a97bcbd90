//! Runs a kubeconfig's credential plugin.
//!
//! The client library can do that too, but it blocks, runs the plugin three times to connect, and
//! quotes its output, credentials included, in errors.

use std::{path::Path, process::Stdio, time::Duration};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use plumb_core::{
    Events, Problem, Secret, Value,
    event::Severity,
    provider::{CredentialPlugin, Token},
};
use serde::Deserialize;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt as _, BufReader},
    process::Command,
};

/// Long enough to log in with a browser.
const PATIENCE: Duration = Duration::from_secs(300);
/// A variable whose name has one of these is taken to hold a secret.
const SECRET_WORDS: [&str; 4] = ["KEY", "PASSWORD", "SECRET", "TOKEN"];

pub(super) struct Plugin {
    config: ExecConfig,
    command: String,
    events: Events,
}

/// What a plugin hands out. It has no `Debug`, so that it cannot be printed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Credential {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    pub(super) expiration_timestamp: Option<Timestamp>,
}

impl Plugin {
    /// Takes the plugin out of `user`. As in `kubectl`, any other credentials win over it.
    pub(super) fn take(user: &mut AuthInfo, root: &Path, events: &Events) -> Option<Self> {
        let others = [user.token.is_some(), user.token_file.is_some(), user.password.is_some()];
        let config = user.exec.take().filter(|_| !others.contains(&true))?;
        let mut command = config.command.clone().unwrap_or_default();
        if command.contains('/') {
            command = root.join(command).display().to_string();
        }
        let plugin = Self { config, command, events: events.clone() };
        for (name, value) in plugin.variables() {
            if SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word)) {
                events.conceal(&Value::from(value.as_str()).into_secret());
            }
        }
        Some(plugin)
    }

    /// As the kubeconfig has it.
    pub(super) fn described(&self) -> CredentialPlugin {
        let (command, args) = (self.command.clone(), self.config.args.clone().unwrap_or_default());
        let environment = self.variables().map(|(name, it)| (name.clone(), it.clone())).collect();
        CredentialPlugin { command, args, environment: Secret::new(environment) }
    }

    pub(super) fn is_installed(&self) -> bool {
        which::which(&self.command).is_ok()
    }

    fn variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.config.env.iter().flatten().filter_map(|it| it.get("name").zip(it.get("value")))
    }

    pub(super) async fn run(&self) -> Result<Credential, Problem> {
        let failed = |how: &str| {
            Problem::new(format!("the kubeconfig's credential plugin `{}` {how}", self.command))
        };
        if self.config.interactive_mode == Some(ExecInteractiveMode::Always) {
            return Err(failed("needs a terminal, which plumb does not give it")
                .hint("log in first, and set its `interactiveMode` to `IfAvailable`"));
        }
        let mut child = self.command().spawn().map_err(|error| {
            let hint = self.config.install_hint.as_deref().map(str::trim);
            failed("cannot be started")
                .detail(error.to_string())
                .hint(hint.unwrap_or("install it, or correct the kubeconfig"))
        })?;
        // It may be asking the user to open a login page.
        let (stderr, mut last_words) = (child.stderr.take(), None);
        let relay = async {
            let mut lines = BufReader::new(stderr?).split(b'\n');
            while let Some(line) = lines.next_segment().await.ok()? {
                let line = String::from_utf8_lossy(&line).trim().to_owned();
                if !line.is_empty() {
                    self.events.say(Severity::Info, format!("{}: {line}", self.command));
                    last_words = Some(line);
                }
            }
            Some(())
        };
        let ended = async { tokio::join!(child.wait_with_output(), relay).0 };
        let output = tokio::time::timeout(PATIENCE, ended)
            .await
            .map_err(|_| failed(&format!("did not end within {PATIENCE:?}")))?
            .map_err(|error| failed("was lost").detail(error.to_string()))?;
        if !output.status.success() {
            let problem = failed(&format!("failed ({})", output.status));
            let problem = last_words.into_iter().fold(problem, Problem::detail);
            return Err(problem.hint("log in again, or correct the kubeconfig"));
        }
        Credential::parse(&output.stdout).ok_or_else(|| {
            failed("printed no credentials")
                .detail("It must print an ExecCredential with a token, or a certificate and a key.")
        })
    }

    fn command(&self) -> Command {
        let ExecConfig { api_version, args, provide_cluster_info, cluster, .. } = &self.config;
        let mut command = Command::new(&self.command);
        command.envs(self.variables());
        let mut request = json!({
            "apiVersion": api_version, "kind": "ExecCredential", "spec": {"interactive": false},
        });
        if *provide_cluster_info {
            request["spec"]["cluster"] = json!(cluster);
        }
        command.args(args.iter().flatten()).env("KUBERNETES_EXEC_INFO", request.to_string());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.kill_on_drop(true);
        command
    }
}

impl From<Token> for Credential {
    fn from(Token { text, expires }: Token) -> Self {
        Self {
            token: Some(text.into_exposed()),
            client_certificate_data: None,
            client_key_data: None,
            expiration_timestamp: expires.try_into().ok(),
        }
    }
}

impl Credential {
    /// The parser's error is dropped, since it may quote a token.
    fn parse(output: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Answer {
            status: Credential,
        }
        let Answer { status } = serde_json::from_slice(output).ok()?;
        let has = |part: &Option<String>| part.as_ref().is_some_and(|text| !text.is_empty());
        let has_certificate = has(&status.client_certificate_data) && has(&status.client_key_data);
        (has(&status.token) || has_certificate).then_some(status)
    }

    pub(super) fn give_to(self, user: &mut AuthInfo) {
        user.token = self.token.filter(|token| !token.is_empty()).map(Into::into);
        let pair = self.client_certificate_data.zip(self.client_key_data);
        if let Some((certificate, key)) = pair.filter(|(_, key)| !key.is_empty()) {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn run(exec: serde_json::Value) -> Result<Credential, Problem> {
        let mut user = serde_json::from_value(json!({"exec": exec})).unwrap();
        Plugin::take(&mut user, Path::new("/project"), &Events::new(drop)).unwrap().run().await
    }

    fn shell(script: &str) -> serde_json::Value {
        json!({"command": "sh", "args": ["-c", script], "env": [{"name": "WHO", "value": "me"}]})
    }

    #[tokio::test]
    async fn a_plugin_gets_its_variables_and_gives_a_token_with_its_expiry() {
        let status = r#"{\"token\": \"$WHO\", \"expirationTimestamp\": \"2030-01-01T00:00:00Z\"}"#;
        let script = format!(r#"test "$KUBERNETES_EXEC_INFO" && echo "{{\"status\": {status}}}""#);
        let credential = run(shell(&script)).await.unwrap();
        assert_eq!(credential.token.as_deref(), Some("me"));
        assert_eq!(credential.expiration_timestamp, "2030-01-01T00:00:00Z".parse().ok());
    }

    #[tokio::test]
    async fn a_failure_is_explained_without_the_plugins_output_or_arguments() {
        for (exec, expected) in [
            (shell("echo hunter2; echo session over >&2; exit 3"), "status: 3)\n  session over"),
            (shell(r#"echo '{"status": {"token": ["hunter2"]}}'"#), "printed no credentials"),
            (shell(r#"echo '{"status": {"clientKeyData": "hunter2"}}'"#), "printed no credentials"),
            (json!({"command": "bin/login"}), "`/project/bin/login` cannot be started"),
            (json!({"command": "bin/login", "installHint": "ask us"}), "hint: ask us"),
            (json!({"command": "sh", "interactiveMode": "Always"}), "needs a terminal"),
        ] {
            let problem = run(exec).await.err().unwrap().to_string();
            assert!(problem.contains(expected) && !problem.contains("hunter2"), "{problem}");
        }
    }
}
