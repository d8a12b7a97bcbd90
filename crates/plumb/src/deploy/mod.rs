//! `preview`, `up` and `destroy`: plan, ask, carry out.

mod providers;
mod target;

use std::num::NonZeroUsize;

use plumb_core::{Map, Problem};
use plumb_engine::{Mode, Summary};

use self::target::Target;
use crate::{
    context::Context,
    display::{
        self, Detail, Model, Stream, json,
        text::{Line, Tone, counted},
    },
    prompt::Prompt,
    stacks::Stacks,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// Show old and new values, and not only the paths that change
    #[arg(long)]
    diff: bool,
    /// Print the result as one JSON document
    #[arg(short, long)]
    json: bool,
    /// How many calls to the cluster may be under way at once
    #[arg(short, long, value_name = "N", default_value = "32", value_parser = at_least_one)]
    parallel: NonZeroUsize,
}

fn at_least_one(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "it must be a whole number, at least 1")
}

#[derive(Debug, Default, clap::Args)]
pub(crate) struct Consent {
    /// Go ahead without asking
    #[arg(short, long)]
    yes: bool,
    /// Go ahead without a plan, and so without asking
    #[arg(short = 'f', long)]
    skip_preview: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Preview,
    Up,
    Destroy,
}

pub(crate) struct Request {
    pub(crate) verb: Verb,
    pub(crate) consent: Consent,
    pub(crate) options: Options,
    pub(crate) expect_no_changes: bool,
}

impl Request {
    fn noun(&self) -> &'static str {
        if self.verb == Verb::Destroy { "destroy" } else { "update" }
    }
}

/// One run of the engine, once it has ended.
#[derive(Default)]
struct Pass {
    model: Model,
    summary: Summary,
    /// Why the program did not run to its end.
    program: Option<Problem>,
}

pub(crate) async fn run(cx: &Context, request: &Request) -> Result<(), Problem> {
    let mut deployment = Deployment { cx, request, last: Pass::default() };
    let mut result = deployment.carry_out().await;
    if request.options.json {
        if let Err(problem) = &mut result {
            cx.ui.events().mask(problem);
        }
        let (Pass { model, summary, .. }, failure) = (&deployment.last, result.as_ref().err());
        cx.ui.json(&match request.verb {
            Verb::Preview => json::plan(model, failure),
            Verb::Up | Verb::Destroy => json::result(model, &summary.outputs, failure),
        });
    }
    result
}

struct Deployment<'a> {
    cx: &'a Context,
    request: &'a Request,
    last: Pass,
}

impl<'a> Deployment<'a> {
    async fn carry_out(&mut self) -> Result<(), Problem> {
        let stacks = Stacks::open(self.cx)?;
        let prompt = self.prompt()?;
        let target = Target::open(self.cx, &stacks, self.request).await?;

        let mut approval = None;
        if !self.request.consent.skip_preview {
            let title = format!("Previewing {} of", self.request.noun());
            self.pass(&stacks, &target, &title, Mode::Preview).await;
            self.show_plan(prompt.is_some());
            self.verdict()?;
            if let Some(prompt) = prompt.filter(|_| self.last.summary.has_changes()) {
                self.confirm(prompt).await?;
            }
            approval = Some(std::mem::take(&mut self.last.summary.approval));
        }
        let Some(writer) = &target.writer else { return Ok(()) };

        let title = if self.request.verb == Verb::Destroy { "Destroying" } else { "Updating" };
        let mode = Mode::Update { journal: writer.journal()?, approval };
        self.pass(&stacks, &target, title, mode).await;
        writer.compact(self.cx.ui.events());
        self.show_result();
        self.verdict()
    }

    /// Whom to ask, if the request needs asking.
    fn prompt(&self) -> Result<Option<Prompt<'a>>, Problem> {
        let Request { verb, consent, .. } = self.request;
        if *verb == Verb::Preview || consent.yes || consent.skip_preview {
            return Ok(None);
        }
        self.cx.prompt().map(Some).ok_or_else(|| {
            Problem::new(
                "--yes or --skip-preview must be passed in to proceed in non-interactive mode",
            )
            .detail("There is no terminal to ask on. Nothing was changed.")
        })
    }

    async fn pass(&mut self, stacks: &Stacks, target: &Target, title: &str, mode: Mode) {
        let ui = &self.cx.ui;
        let title = Line::plain(format!("{title} "))
            .push(Tone::Strong, format!("{}/{}", stacks.project.name, target.stack))
            .push(Tone::Plain, stacks.suffix());
        ui.paragraph(Stream::Err, &[title]);
        let model = Model::new(matches!(mode, Mode::Preview), self.request.options.json);
        let (mut model, (summary, program)) = ui.follow(model, target.run(self.cx, mode)).await;
        model.skipped = summary.skipped;
        self.last = Pass { model, summary, program };
    }

    fn show_plan(&self, asking: bool) {
        let Request { verb, options, .. } = self.request;
        let (ui, Pass { model, summary, .. }) = (&self.cx.ui, &self.last);
        // Whoever is asked must see the plan, wherever the results go.
        let stream = match (asking, options.json) {
            (true, json) if json || !Stream::Out.is_terminal() => Stream::Err,
            (false, true) => return ui.errors(model),
            _ => Stream::Out,
        };
        ui.changes(stream, model, if options.diff { Detail::Values } else { Detail::Paths });
        if *verb == Verb::Preview || !summary.succeeded {
            self.conclude(stream);
        } else {
            ui.plan_counts(stream, model);
        }
    }

    fn show_result(&self) {
        let Request { consent, options, .. } = self.request;
        if options.json {
            return self.cx.ui.errors(&self.last.model);
        }
        let detail =
            if options.diff && consent.skip_preview { Detail::Values } else { Detail::None };
        self.cx.ui.changes(Stream::Out, &self.last.model, detail);
        self.conclude(Stream::Out);
    }

    fn conclude(&self, stream: Stream) {
        let Pass { model, summary, .. } = &self.last;
        self.cx.ui.errors(model);
        // After a failure the outputs are an earlier run's.
        let none = Map::new();
        self.cx.ui.conclusion(
            stream,
            model,
            if summary.succeeded { &summary.outputs } else { &none },
        );
    }

    async fn confirm(&self, prompt: Prompt<'_>) -> Result<(), Problem> {
        let noun = self.request.noun();
        let question = format!("Do you want to perform this {noun}?");
        loop {
            match prompt.choose(&question, &["yes", "no", "details"]).await {
                Ok(Some("yes")) => return Ok(()),
                Ok(Some("details")) => {
                    self.cx.ui.changes(Stream::Err, &self.last.model, Detail::Values)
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

    /// Whether the last pass did what was asked of it.
    fn verdict(&self) -> Result<(), Problem> {
        let Pass { model, summary, program } = &self.last;
        let noun = if model.preview { "preview" } else { self.request.noun() };
        let interrupted = self.cx.signals.stop.is_cancelled();
        let mut problem = if interrupted || !summary.succeeded {
            // A program that was stopped, or whose resource failed, has nothing to add.
            let program = program.as_ref().filter(|_| !interrupted && summary.failed == 0);
            let ended = if interrupted { "was interrupted" } else { "failed" };
            match summary.problem.as_ref().or(program).cloned() {
                Some(cause) => {
                    Problem { message: format!("the {noun} {ended}: {}", cause.message), ..cause }
                }
                None => Problem::new(format!("the {noun} {ended}")),
            }
        } else if self.request.expect_no_changes && summary.has_changes() {
            let (count, how) =
                (model.counts().changes(), if model.preview { "proposed" } else { "made" });
            Problem::new(format!(
                "no changes were expected but changes were {how}: {}",
                counted(count, "resource")
            ))
        } else {
            return Ok(());
        };
        problem.details.push(display::aftermath(model));
        if interrupted && !model.preview {
            problem.hints.push("run the command again to go on from here".into());
        }
        Err(problem)
    }
}
