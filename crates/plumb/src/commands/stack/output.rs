use plumb_core::{Map, Problem, Value};
use serde_json::Value as Json;

use crate::{
    context::Context,
    stacks::{Keys, Stacks},
};

/// Print the stack's outputs, or one of them
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The output. Text is printed as it is, and anything else as JSON
    name: Option<String>,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
    /// Print secrets in clear
    #[arg(long)]
    show_secrets: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx).await?;
        let stack = stacks.current(None).await?;
        let stored = stacks.read(&stack).await?;
        let mut outputs = Map::clone(&*stored.outputs(None)?);
        if self.show_secrets && outputs.values().any(Value::contains_secret) {
            let cipher = Keys::new(cx, &stacks.home).for_state(&stored.header.encryption).await?;
            outputs = Map::clone(&*stored.outputs(Some(&cipher))?);
            for output in outputs.values_mut() {
                *output = output.to_exposed_json().map_or(Value::Unknown, Value::from);
            }
        }
        let Some(name) = &self.name else {
            match self.json {
                true => cx.ui.json(&Value::Object(outputs).to_masked_json()),
                false if outputs.is_empty() => {
                    let hint = stacks.rehearsal_hint(&stack).await.map(|it| format!("; {it}"));
                    cx.ui.note(format!(
                        "Stack '{stack}' has no outputs{}.",
                        hint.unwrap_or_default()
                    ))
                }
                false => cx.ui.properties(&outputs),
            }
            return Ok(());
        };
        let output = outputs.get(name).ok_or_else(|| {
            Problem::new(format!("current stack does not have output property '{name}'"))
                .hint(format!("`plumb stack output {}` lists the outputs", stacks.flags(&stack)))
        })?;
        match output.to_masked_json() {
            json if self.json => cx.ui.json(&json),
            Json::String(text) => cx.ui.value(&text),
            json => cx.ui.value(&json.to_string()),
        }
        Ok(())
    }
}
