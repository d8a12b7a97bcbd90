//! `preview`, `up`, `destroy`, `refresh`, `import` and `rollback`: plan, ask, carry out.

mod cascade;
mod dependents;
mod documents;
pub(crate) mod drift;
mod eks;
mod event_log;
mod flags;
pub(crate) mod import;
pub(crate) mod inspection;
mod opening;
mod plan;
mod providers;
mod renewal;
mod request;
pub(crate) mod rollback;
mod show;
mod target;
mod timings;
mod writer;

use jiff::Timestamp;
use plumb_core::Problem;
use plumb_engine::{Approval, Mode, Summary};

pub(crate) use self::{
    dependents::Dependents,
    flags::{Allowances, Consent, Options, Scope, Switch, Update, at_least_one, refuse},
    request::{Format, PlanFile, Request, Verb},
};
use self::{event_log::EventLog, target::Target, timings::Timings};
use crate::{
    context::Context,
    display::{
        self, DriftReport, Model, Outline, Stream,
        text::{Line, Tone, counted},
    },
    env,
    prompt::Prompt,
    stacks::Stacks,
};

/// One run of the engine, once it has ended.
#[derive(Default)]
struct Pass {
    model: Model,
    summary: Summary,
    /// Why the program did not run to its end.
    program: Option<Problem>,
    /// Such as `preview of shop/dev`. Empty if no pass was begun.
    title: String,
    /// Only for a report.
    outline: Outline,
}

pub(crate) async fn run(cx: &Context, request: &Request) -> Result<(), Problem> {
    let log = match &request.options.event_log {
        Some(target) => Some(cx.signals.unless_stopped(EventLog::open(target, cx)).await?),
        None => None,
    };
    // The Automation API follows a run on standard output, and tells failures apart by its text.
    let scripted = env::automation_api() && request.format != Format::Json;
    cx.ui.divert(scripted);
    let mut deployment = Deployment::new(cx, request, log.as_ref());
    let mut result = deployment.carry_out().await;
    deployment.show_timings();
    let Pass { summary, program, .. } = &deployment.last;
    if let Err(problem) = &mut result {
        cx.ui.events().mask(problem);
        if scripted {
            let unhandled = program.is_some() && summary.failed == 0;
            let lead = match unhandled && !cx.signals.stop.is_cancelled() {
                true => "an unhandled error occurred: ",
                false => "",
            };
            let message = format!("{lead}{}", problem.message);
            cx.ui.problem(&Problem { message, ..problem.clone() });
        }
    }
    cx.ui.divert(false);
    let failure = result.as_ref().err();
    deployment.print_document(failure);
    let reported = deployment.save_report(failure);
    let logged = match log {
        Some(log) => log.close(failure).await,
        None => Ok(()),
    };
    result.and(logged).and(reported)
}

struct Deployment<'a> {
    cx: &'a Context,
    request: &'a Request,
    log: Option<&'a EventLog>,
    last: Pass,
    timings: Timings,
}

impl<'a> Deployment<'a> {
    fn new(cx: &'a Context, request: &'a Request, log: Option<&'a EventLog>) -> Self {
        Self { cx, request, log, last: Pass::default(), timings: Timings::start() }
    }

    async fn carry_out(&mut self) -> Result<(), Problem> {
        let (cx, request) = (self.cx, self.request);
        request.options.refuse_unsupported()?;
        self.check_report()?;
        let stacks = Stacks::open(cx).await?;
        let prompt = self.prompt()?;
        let saved = plan::read(&stacks, request).await?;
        let mut target = Target::open(cx, &stacks, request, &mut self.timings).await?;
        plan::bind(&stacks, request, saved, &mut target).await?;
        rollback::prepare(cx, &stacks, request, &mut target).await?;
        let first = dependents::guard(cx, request, &target).await?;
        if !first.is_empty() {
            refuse(&[("--report` with `--cascade", request.options.report.is_some())])?;
            return self.cascade(&stacks, &target, &first, prompt).await;
        }
        let words = request.verb.words();

        let approval = if request.consent.skip_preview {
            self.check_plan(&stacks, &target).await?
        } else {
            let title = format!("Previewing {} of", words.noun);
            self.pass(&stacks, &target, &title, Mode::Preview).await;
            self.show_plan(&target, prompt.is_some());
            self.verdict()?;
            plan::conclude(cx, request, &target, &self.last.summary.blueprint)?;
            let Pass { summary, .. } = &self.last;
            let has_changes =
                summary.has_changes() || !summary.output_changes(&target.prior).is_empty();
            if let Some(prompt) = prompt.filter(|_| has_changes) {
                self.confirm(prompt).await?;
                self.timings.lap("confirmation");
            }
            Some(std::mem::take(&mut self.last.summary.approval))
        };
        self.write(&stacks, &target, approval).await?;
        self.show_declarations(&target)
    }

    /// Makes the pass that writes, unless the request is only for a preview.
    async fn write(
        &mut self,
        stacks: &Stacks,
        target: &Target,
        approval: Option<Approval>,
    ) -> Result<(), Problem> {
        let (cx, request) = (self.cx, self.request);
        let Some(writer) = &target.writer else { return Ok(()) };
        dependents::before_writing(target).await?;
        let (started, planned) = (Timestamp::now(), DriftReport::of(&self.last.model));
        let mode = Mode::Update { journal: writer.journal(), approval };
        self.pass(stacks, target, request.verb.words().doing, mode).await;
        writer.conclude(cx, request, target, started, &self.last).await;
        self.show_result(target, &planned);
        if !matches!(request.verb, Verb::Destroy) {
            cx.signals.stop.run_until_cancelled(target.providers.eks.take_note()).await;
        }
        dependents::after_writing(cx, &request.verb, target, &self.last.summary).await;
        self.timings.lap("history");
        self.verdict()
    }

    /// Whom to ask, if the request needs asking.
    fn prompt(&self) -> Result<Option<Prompt<'a>>, Problem> {
        let consent = &self.request.consent;
        if consent.preview_only || consent.yes || consent.skip_preview {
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
        let stack = format!("{}/{}", stacks.project.name, target.stack);
        let title = Line::plain(format!("{title} "))
            .push(Tone::Strong, &stack)
            .push(Tone::Plain, stacks.suffix());
        ui.paragraph(Stream::Err, &[title]);
        let model = Model::new(matches!(mode, Mode::Preview), self.request.format == Format::Json);
        let mut model = model.after(&self.last.model);
        model.surveys = matches!(self.request.verb, Verb::Drift);
        if let Some(log) = self.log {
            log.send(|it| it.begin(model.preview, &target.config));
        }
        let run = target.run(self.cx, self.request, mode);
        let (mut model, (mut summary, program)) = ui.follow(model, run).await;
        let noun = if model.preview { "preview" } else { self.request.verb.words().noun };
        self.timings.pass(noun, std::mem::take(&mut summary.timeline));
        let loss = target.writer.as_ref().and_then(|writer| writer.loss());
        if let Some(loss) = loss.filter(|_| !summary.succeeded) {
            model.unrecorded = true;
            summary.problem.get_or_insert(loss);
        }
        model.skipped = summary.skipped;
        if !self.request.options.suppress_outputs {
            model.outputs = summary.output_changes(&target.prior);
        }
        if let Some(log) = self.log {
            log.send(|it| it.end(&model, &summary.outputs));
        }
        let title = format!("{noun} of {stack}{}", stacks.suffix());
        let outline = match self.request.options.report {
            Some(_) => Outline::of(&[&target.prior, &summary.snapshot]),
            None => Outline::default(),
        };
        self.last = Pass { model, summary, program, title, outline };
    }

    /// Whether the last pass did what was asked of it.
    fn verdict(&self) -> Result<(), Problem> {
        let Pass { model, summary, program, .. } = &self.last;
        let is_plan = model.preview && !model.surveys;
        let noun = if is_plan { "preview" } else { self.request.verb.words().noun };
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
