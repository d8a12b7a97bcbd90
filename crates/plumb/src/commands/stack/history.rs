use std::num::NonZeroUsize;

use jiff::tz::TimeZone;
use plumb_core::Problem;
use plumb_state::{Cipher, Setting, Update};
use serde_json::{Value as Json, json};

use crate::{
    context::Context,
    deploy::{at_least_one, rollback::versions},
    display::{Stream, text},
    stacks::{Keys, Stacks},
};

/// List the stack's updates, newest first
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print JSON, which includes each update's configuration
    #[arg(short, long)]
    json: bool,
    /// Print secret configuration in clear
    #[arg(long, requires = "json")]
    show_secrets: bool,
    /// How many updates to list, or 0 for all
    #[arg(long, value_name = "N", default_value = "10")]
    page_size: usize,
    /// Which page of that size to list
    #[arg(long, value_name = "N", default_value = "1", value_parser = at_least_one)]
    page: NonZeroUsize,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx).await?;
        let stack = stacks.current(None).await?;
        let state = stacks.existing(&stack).await?;
        let size = if self.page_size == 0 { usize::MAX } else { self.page_size };
        let updates = state.history(size.saturating_mul(self.page.get() - 1), size).await?;
        if self.json {
            let mut settings = updates.iter().flat_map(|(_, update)| update.config.values());
            let mut cipher = None;
            if self.show_secrets && settings.any(|it| matches!(it, Setting::Sealed(_))) {
                let encryption = stacks.read(&stack).await?.header.encryption;
                cipher = Some(Keys::new(cx, &stacks.home).for_state(&encryption).await?);
            }
            let entries = updates.iter().map(|(number, it)| entry(*number, it, cipher.as_ref()));
            cx.ui.json(&entries.collect::<Result<_, _>>()?);
        } else if updates.is_empty() {
            cx.ui.note(format!("Stack '{stack}' has no updates to list."));
        } else {
            let headings = [
                "VERSION",
                "KIND",
                "STARTED",
                "TOOK",
                "RESULT",
                "CHANGES",
                "RESTORABLE",
                "MESSAGE",
            ];
            let kept = state.deployments().await?;
            cx.ui.lines(
                Stream::Out,
                &text::table(headings, updates.iter().map(|it| row(it, &kept)).collect()),
            );
        }
        Ok(())
    }
}

fn result(update: &Update) -> &'static str {
    if update.succeeded { "succeeded" } else { "failed" }
}

fn row((number, update): &(u64, Update), kept: &[u64]) -> [String; 8] {
    let changes = update.changes.iter().map(|(op, count)| format!("{count} {op}"));
    [
        number.to_string(),
        update.restored().map_or(update.kind.clone(), |to| format!("rollback to {to}")),
        update.started.to_zoned(TimeZone::system()).strftime("%F %R %Z").to_string(),
        text::duration(update.ended.duration_since(update.started).unsigned_abs()),
        result(update).into(),
        changes.collect::<Vec<_>>().join(", "),
        if versions::deployment(update, kept).is_some() { "yes" } else { "no" }.into(),
        update.message.lines().next().unwrap_or_default().into(),
    ]
}

/// In Pulumi's shape. Without a `cipher`, a secret has no value.
fn entry(number: u64, update: &Update, cipher: Option<&Cipher>) -> Result<Json, Problem> {
    let mut config = json!({});
    for (key, setting) in &update.config {
        config[key] = match (setting, cipher) {
            (Setting::Plain(text), _) => json!({"value": text, "secret": false}),
            (Setting::Sealed(_), None) => json!({"secret": true}),
            (Setting::Sealed(sealed), Some(cipher)) => {
                json!({"value": cipher.decrypt(sealed)?.expose(), "secret": true})
            }
        };
    }
    Ok(json!({
        "version": number,
        "kind": update.kind,
        "startTime": format!("{:.3}", update.started),
        "endTime": format!("{:.3}", update.ended),
        "message": update.message,
        "environment": update.environment,
        "config": config,
        "result": result(update),
        "resourceChanges": update.changes,
    }))
}
