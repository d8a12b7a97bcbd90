use plumb_core::{Map, Problem, Value};
use serde_json::json;

use crate::{context::Context, home::Home, rehearsal::SandboxAws};

/// Start the emulator of AWS, and print the variables that point `aws` and the SDKs at it
///
/// Use it as `eval "$(plumb sandbox env)"`.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Give the administrator's key of this account, and not of the one that rehearsals use
    #[arg(long, value_name = "ID", value_parser = account)]
    account: Option<String>,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context, home: &Home) -> Result<(), Problem> {
        crate::sandbox::ensure(cx, home).await?;
        let mut emulator = SandboxAws::shared(home, cx.ui.events()).start().await?;
        if let Some(account) = &self.account {
            emulator = plumb_sandbox::administrator(emulator.endpoint, account);
        }
        let settings = emulator.settings(&Map::new());
        let region = settings.get("region").and_then(Value::as_str).unwrap_or_default();
        let mut variables = Vec::from(emulator.environment());
        variables.extend([
            ("AWS_ACCESS_KEY_ID", emulator.access_key.as_str()),
            ("AWS_SECRET_ACCESS_KEY", &emulator.secret_key),
            ("AWS_REGION", region),
            ("AWS_DEFAULT_REGION", region),
        ]);
        if self.json {
            cx.ui.json(&variables.into_iter().map(|(name, it)| (name, json!(it))).collect());
            return Ok(());
        }
        // A profile, a session or one service's endpoint would lead past the emulator.
        let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let is_plain = |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        let stale = inherited.filter(|name| name.starts_with("AWS_") && is_plain(name));
        let exports = variables
            .iter()
            .map(|(name, value)| format!("export {name}='{}'", value.replace('\'', r"'\''")));
        let lines: Vec<_> = stale.map(|name| format!("unset {name}")).chain(exports).collect();
        cx.ui.value(&lines.join("\n"));
        Ok(())
    }
}

fn account(text: &str) -> Result<String, &'static str> {
    match text.len() == 12 && text.bytes().all(|it| it.is_ascii_digit()) {
        true => Ok(text.into()),
        false => Err("an account's id has twelve digits"),
    }
}
