//! `destroy --cascade`: every plan, one question, and then one stack after another.

use plumb_core::Problem;
use plumb_engine::{Approval, Mode};

use super::{
    Consent, Dependents, Deployment, Options, Request, Verb, target::Target, timings::Timings,
};
use crate::{
    display::{Stream, text::Line},
    prompt::Prompt,
    stacks::{
        Stacks,
        graph::{self, StackId},
    },
};

/// One stack's part in a cascade.
struct Turn<'a> {
    deployment: Deployment<'a>,
    stacks: &'a Stacks,
    target: &'a Target,
    approval: Option<Approval>,
}

impl Deployment<'_> {
    /// Destroys the `dependents` in their order, and then `target`. All are locked before any plan.
    pub(super) async fn cascade(
        &self,
        stacks: &Stacks,
        target: &Target,
        dependents: &[StackId],
        prompt: Option<Prompt<'_>>,
    ) -> Result<(), Problem> {
        let (cx, theirs) = (self.cx, for_dependents(self.request));
        let order: Vec<_> = dependents.iter().chain([&target.graph.own]).collect();
        let heading = Line::plain(format!("Stacks to destroy{}, in this order:", stacks.suffix()));
        let lines = order.iter().zip(1..).map(|(id, n)| Line::plain(format!("  {n}. {id}")));
        cx.ui.paragraph(Stream::Err, &[heading].into_iter().chain(lines).collect::<Vec<_>>());

        let mut opened = Vec::new();
        for (place, id) in dependents.iter().enumerate() {
            let stacks = stacks.of_other(cx, id)?;
            let target = Target::open(cx, &stacks, &theirs, &mut Timings::start()).await;
            opened.push((target.map_err(|why| stopped(why, &order, place, 0))?, stacks));
        }
        let parts = opened.iter().map(|(target, stacks)| (&theirs, stacks, target));
        let turn = |(request, stacks, target)| {
            let deployment = Deployment::new(cx, request, None);
            Turn { deployment, stacks, target, approval: None }
        };
        let mut turns: Vec<_> = parts.chain([(self.request, stacks, target)]).map(turn).collect();

        if !self.request.consent.skip_preview {
            for (place, turn) in turns.iter_mut().enumerate() {
                turn.plan(prompt.is_some()).await.map_err(|why| stopped(why, &order, place, 0))?;
            }
        }
        if let Some(prompt) = prompt {
            let question = format!("Do you want to destroy these {} stacks?", order.len());
            if !prompt.agrees(&question).await? {
                return Err(Problem::new("confirmation declined, not proceeding with the destroy")
                    .detail("Nothing was changed."));
            }
        }
        for (place, Turn { mut deployment, stacks, target, approval }) in
            turns.into_iter().enumerate()
        {
            let destroyed = deployment.write(stacks, target, approval).await;
            destroyed.map_err(|why| stopped(why, &order, place, place))?;
        }
        Ok(())
    }
}

impl Turn<'_> {
    async fn plan(&mut self, asking: bool) -> Result<(), Problem> {
        let Self { deployment, stacks, target, approval } = self;
        deployment.pass(stacks, target, "Previewing destroy of", Mode::Preview).await;
        deployment.show_plan(target, asking);
        *approval = Some(std::mem::take(&mut deployment.last.summary.approval));
        deployment.verdict()
    }
}

/// The same destroy, from state alone.
fn for_dependents(request: &Request) -> Request {
    let Request { consent, options, .. } = request;
    let consent = Consent { ..*consent };
    let mut plain = Options::only(options.diff, false, options.parallel);
    plain.message.clone_from(&options.message);
    plain.suppress_outputs = options.suppress_outputs;
    Request {
        allowances: request.allowances,
        dependents: Dependents::Destroy,
        refresh: request.refresh,
        run_program: Some(false),
        continue_on_error: request.continue_on_error,
        ..Request::new(Verb::Destroy, consent, plain)
    }
}

/// Says at which `place` of the `order` a cascade has stopped, once the first `done` were destroyed.
fn stopped(why: Problem, order: &[&StackId], place: usize, done: usize) -> Problem {
    let (stack, (gone, left)) = (order[place], order.split_at(done));
    let mut problem = Problem { message: format!("{stack}: {}", why.message), ..why };
    if !gone.is_empty() {
        problem = problem.detail(format!("Destroyed: {}.", graph::listed(gone.iter().copied())));
    }
    problem = problem.detail(format!("Still to go: {}.", graph::listed(left.iter().copied())));
    if place + 1 < order.len() {
        problem = problem
            .hint(format!("if {stack} needs its program or its files, destroy it from its folder"));
    }
    problem.hint("the same command, run again, goes on from here")
}
