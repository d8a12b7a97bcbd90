use plumb_core::{Problem, event::Severity};
use serde_json::json;

use crate::{
    context::Context,
    project::{Key, settings},
    stacks::{Keys, Stacks},
};

/// Print one value as the program gets it, secrets in clear
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// `name` for the project's own keys, or `namespace:name`
    key: String,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx)?;
        let (key, stack) = (Key::parse(&self.key, &stacks.project.name)?, stacks.current(None)?);
        let file = stacks.config_file(&stack)?;
        let decrypt = Keys::new(cx, &stacks.home).decrypter(&file, file.is_secret(&key)).await?;
        let setting = settings::one(&stacks.project, &file, &key, &decrypt)?.ok_or_else(|| {
            Problem::new(format!("configuration key '{}' not found for stack '{stack}'", self.key))
                .hint(format!("`plumb config set -s {stack} {} <value>` sets it", self.key))
        })?;
        for warning in setting.warnings {
            cx.ui.events().say(Severity::Warning, warning);
        }
        if self.json {
            let mut json = json!({"value": setting.text, "secret": !setting.secrets.is_empty()});
            if let Some(structure) = setting.structure {
                json["objectValue"] = structure;
            }
            cx.ui.json(&json);
        } else {
            cx.ui.value(&setting.text);
        }
        Ok(())
    }
}
