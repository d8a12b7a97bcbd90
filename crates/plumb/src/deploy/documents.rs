//! A whole run as one document: JSON or Markdown on standard output, and the page of `--report`.

use std::path::PathBuf;

use plumb_core::Problem;

use super::{Deployment, Format, Pass};
use crate::{
    display::{
        json, markdown,
        page::{self, Page},
    },
    project,
};

impl Deployment<'_> {
    /// `failure` is the error that the command ends with.
    pub(super) fn print_document(&self, failure: Option<&Problem>) {
        let (ui, options) = (&self.cx.ui, &self.request.options);
        let Pass { model, summary, .. } = &self.last;
        match self.request.format {
            Format::Text => {}
            Format::Markdown => {
                ui.value(&markdown::plan(self.title(), model, options.detail(), failure))
            }
            Format::Json if self.request.consent.preview_only => {
                ui.json(&json::plan(model, failure))
            }
            Format::Json => ui.json(&json::result(model, &summary.outputs, failure)),
        }
    }

    /// Finds out before the run what would be too late to learn after it.
    pub(super) fn check_report(&self) -> Result<(), Problem> {
        let Some(path) = self.report() else { return Ok(()) };
        self.save_report(Some(&Problem::new("the run has not come to its end"))).map_err(|why| {
            let hint =
                format!("give `--report` a file that can be written, and not {}", path.display());
            why.detail("Nothing was changed.").hint(hint)
        })
    }

    pub(super) fn save_report(&self, failure: Option<&Problem>) -> Result<(), Problem> {
        let Some(path) = self.report() else { return Ok(()) };
        let Pass { model, outline, .. } = &self.last;
        let (title, pass) = (self.title(), self.timings.last_pass());
        project::save(&path, &page::render(&Page { title, model, outline, pass, failure }))
    }

    fn report(&self) -> Option<PathBuf> {
        self.request.options.report.as_ref().map(|path| self.cx.path(path))
    }

    fn title(&self) -> &str {
        match &self.last.title {
            title if !title.is_empty() => title,
            _ if self.request.consent.preview_only => "preview",
            _ => self.request.verb.words().noun,
        }
    }
}
