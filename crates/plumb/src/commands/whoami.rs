use plumb_core::Problem;
use serde_json::json;

use crate::{context::Context, env, stacks};

/// Print the user's name and, with --verbose or --json, where state is kept
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, cx: &Context) -> Result<(), Problem> {
        let (user, url) = (env::user(), || stacks::location(cx).map(|it| it.to_string()));
        if self.json {
            cx.ui.json(&json!({"user": user, "url": url()?, "organizations": []}));
        } else if cx.globals.verbose.is_some() {
            cx.ui.value(&format!("User: {user}\nBackend URL: {}", url()?));
        } else {
            cx.ui.value(&user);
        }
        Ok(())
    }
}
