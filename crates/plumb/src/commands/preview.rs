use std::path::PathBuf;

use plumb_core::Problem;

use crate::{
    context::Context,
    deploy::{self, Consent, PlanFile, Request, Update},
};

/// Show what `up` would change, and change nothing
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    update: Update,
    /// Save the plan in this file, for `up --plan`
    #[arg(long, value_name = "FILE")]
    save_plan: Option<PathBuf>,
    /// How to print the plan
    #[arg(long, default_value = "text", conflicts_with = "json")]
    format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// For a terminal or a log
    Text,
    /// For a comment on a pull request
    Markdown,
    /// The same as --json
    Json,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let consent = Consent { preview_only: true, ..Consent::default() };
        let plan = self.save_plan.map(|path| PlanFile::Save(cx.path(&path)));
        let mut request = Request { plan, ..self.update.request(consent) };
        request.options.json |= self.format == Format::Json;
        request.options.markdown = self.format == Format::Markdown;
        deploy::run(cx, &request).await
    }
}
