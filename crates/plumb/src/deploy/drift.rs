//! Drift: as a run reports it, and as `plumb drift` looks for it.

use plumb_core::Problem;
use plumb_engine::Mode;

use super::{Deployment, Format, Request, Verb, target::Target};
use crate::{
    context::Context,
    display::{DriftReport, Stream, json},
    stacks::Stacks,
};

/// Reports the stack's drift, and returns whether it has any.
pub(crate) async fn survey(cx: &Context, request: &Request) -> Result<bool, Problem> {
    let mut deployment = Deployment::new(cx, request, None);
    let mut result = deployment.survey().await;
    if let Err(problem) = &mut result {
        cx.ui.events().mask(problem);
    }
    if request.format == Format::Json {
        cx.ui.json(&json::survey(&deployment.last.model, result.as_ref().err()));
    }
    result
}

impl Deployment<'_> {
    async fn survey(&mut self) -> Result<bool, Problem> {
        let stacks = Stacks::open(self.cx).await?;
        let target = Target::open(self.cx, &stacks, self.request, &mut self.timings).await?;
        self.pass(&stacks, &target, self.request.verb.words().doing, Mode::Preview).await;

        let (report, verdict) = (DriftReport::of(&self.last.model), self.verdict());
        let drifted = !report.is_empty();
        // "No drift" would be a false comfort beside resources that could not be read.
        if self.request.format != Format::Json && (drifted || verdict.is_ok()) {
            self.show_drift(Stream::Out, &target, report);
        }
        self.cx.ui.errors(&self.last.model);
        verdict.map(|()| drifted)
    }

    pub(super) fn show_drift(&self, stream: Stream, target: &Target, mut report: DriftReport) {
        if matches!(self.request.verb, Verb::Refresh) {
            report = report.beyond_changes();
        }
        // What is left after `--refresh` is what that can't set back.
        let lines = report.lines(self.request.options.detail(), !target.refresh_first);
        self.cx.ui.paragraph(stream, &lines);
    }
}
