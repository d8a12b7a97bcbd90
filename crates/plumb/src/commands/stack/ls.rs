use jiff::{Timestamp, tz::TimeZone};
use plumb_core::{Problem, event::Severity};
use serde::Serialize;

use crate::{
    context::Context,
    display::{Stream, text},
    stacks::Stacks,
};

/// List the project's stacks
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(short, long)]
    json: bool,
    /// Also list the stacks of the backend's other projects
    #[arg(short, long)]
    all: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    name: String,
    current: bool,
    update_in_progress: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_update: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_count: Option<usize>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx).await?;
        let current = stacks.current(None).await.ok();
        let mut found: Vec<_> = stacks
            .names()
            .await?
            .iter()
            .map(|name| (name.to_string(), stacks.state(name)))
            .collect();
        if self.all {
            found.extend(stacks.foreign().await?);
        }
        let mut list = Vec::new();
        for (name, state) in found {
            let Some(read) = state.read().await.transpose() else { continue };
            let read = read.and_then(|it| Ok((super::resource_count(&it)?, it.header)));
            // One damaged stack must not hide the others.
            let read =
                read.map_err(|it| cx.ui.events().say(Severity::Warning, it.to_string())).ok();
            let updated = read.as_ref().and_then(|(_, header)| header.updated);
            list.push(Listed {
                current: current.as_ref().is_some_and(|it| it.as_str() == name),
                name,
                update_in_progress: state.holder().await.is_ok_and(|it| it.is_some()),
                last_update: updated.map(|time| self.time(time)),
                resource_count: read.map(|(count, _)| count),
            });
        }
        if self.json {
            cx.ui.json(&serde_json::json!(list));
            return Ok(());
        }
        let row = |it: Listed| {
            let name = it.name + if it.current { "*" } else { "" };
            let count = it.resource_count.map_or("n/a".into(), |count| count.to_string());
            [name, it.last_update.unwrap_or_else(|| "n/a".into()), count]
        };
        let rows = list.into_iter().map(row).collect();
        cx.ui.lines(Stream::Out, &text::table(["NAME", "LAST UPDATE", "RESOURCE COUNT"], rows));
        Ok(())
    }

    fn time(&self, time: Timestamp) -> String {
        match self.json {
            true => format!("{time:.3}"),
            false => time.to_zoned(TimeZone::system()).strftime("%F %R %Z").to_string(),
        }
    }
}
