//! What the user is shown of a pass, and asked about it.

use plumb_core::{Map, Problem};

use super::{
    Deployment, Format, Pass, Request, Verb,
    import::{Destination, Imports},
    target::{Source, Target},
};
use crate::{
    display::{Detail, DriftReport, Stream, text::Line},
    project,
    prompt::Prompt,
};

impl Deployment<'_> {
    pub(super) fn show_plan(&self, target: &Target, asking: bool) {
        let Request { consent, options, .. } = self.request;
        let (ui, Pass { model, summary, .. }) = (&self.cx.ui, &self.last);
        // Whoever is asked must see the plan, wherever the results go.
        let stream = match (asking, self.request.format != Format::Text) {
            (true, has_document) if has_document || !Stream::Out.is_terminal() => Stream::Err,
            (false, true) => return ui.errors(model),
            _ => Stream::Out,
        };
        ui.changes(stream, model, options.detail());
        self.show_drift(stream, target, DriftReport::of(model));
        if consent.preview_only || !summary.succeeded {
            self.conclude(stream);
        } else {
            ui.plan_counts(stream, model);
        }
    }

    pub(super) fn show_result(&self, target: &Target, planned: &DriftReport) {
        let Request { consent, options, .. } = self.request;
        if self.request.format == Format::Json {
            return self.cx.ui.errors(&self.last.model);
        }
        let detail =
            if options.diff && consent.skip_preview { Detail::Values } else { Detail::Reasons };
        self.cx.ui.changes(Stream::Out, &self.last.model, detail);
        self.show_drift(Stream::Out, target, DriftReport::of(&self.last.model).since(planned));
        self.conclude(Stream::Out);
    }

    fn conclude(&self, stream: Stream) {
        let Pass { model, summary, .. } = &self.last;
        self.cx.ui.errors(model);
        // After a failure the outputs are an earlier run's.
        let (shown, none) =
            (summary.succeeded && !self.request.options.suppress_outputs, Map::new());
        self.cx.ui.conclusion(stream, model, if shown { &summary.outputs } else { &none });
    }

    pub(super) fn show_timings(&self) {
        if self.request.options.timings {
            self.timings.show(&self.cx.ui);
        }
    }

    /// After an import, says what the program must declare.
    pub(super) fn show_declarations(&self, target: &Target) -> Result<(), Problem> {
        let (Verb::Import(Imports { declarations, .. }), Source::Import(goals)) =
            (&self.request.verb, &target.source)
        else {
            return Ok(());
        };
        let (ui, json) = (&self.cx.ui, goals.declarations(&self.last.model));
        let advise = |place: &str| {
            let advice = "plumb generates no code. Before the next `up`, make the program declare";
            ui.paragraph(Stream::Err, &[Line::plain(format!("{advice} {place}"))]);
        };
        match declarations {
            Destination::File(path) => {
                project::save(path, &format!("{json:#}\n")).map_err(|problem| {
                    // What has been imported can't be imported again to get this.
                    ui.json(&json);
                    problem.detail("Its contents were printed instead. The run itself succeeded.")
                })?;
                advise(&format!("what {} lists.", path.display()));
            }
            // The one JSON document has the inputs in its steps.
            Destination::Screen if self.request.format != Format::Json => {
                advise("this:");
                ui.json(&json);
            }
            Destination::Screen | Destination::Nowhere => {}
        }
        Ok(())
    }

    pub(super) async fn confirm(&self, prompt: Prompt<'_>) -> Result<(), Problem> {
        let noun = self.request.verb.words().noun;
        let question = format!("Do you want to perform this {noun}?");
        loop {
            match prompt.choose(&question, &["yes", "no", "details"]).await {
                Ok(Some("yes")) => return Ok(()),
                Ok(Some("details")) => {
                    let (ui, model) = (&self.cx.ui, &self.last.model);
                    ui.changes(Stream::Err, model, Detail::Values);
                    ui.paragraph(Stream::Err, &DriftReport::of(model).lines(Detail::Values, false));
                }
                other => {
                    let declined = format!("confirmation declined, not proceeding with the {noun}");
                    return Err(other
                        .err()
                        .unwrap_or(Problem::new(declined))
                        .detail("Nothing was changed."));
                }
            }
        }
    }
}
