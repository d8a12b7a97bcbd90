//! What a run owes to the stacks that depend on its own.

use plumb_core::{Problem, event::Severity};
use plumb_engine::Summary;

use super::{Request, Verb, target::Target};
use crate::{
    context::Context,
    display::{Stream, text::Line},
    stacks::graph::{self, StackId},
};

/// What a destroy does about the stacks that depend on its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dependents {
    #[default]
    Refuse,
    Keep,
    Destroy,
}

/// Refuses a destroy that would leave dependents stranded. Returns those that are to go first.
pub(super) async fn guard(
    cx: &Context,
    request: &Request,
    target: &Target,
) -> Result<Vec<StackId>, Problem> {
    let matters = match request.dependents {
        Dependents::Refuse => !target.prior.records.is_empty(),
        Dependents::Keep => false,
        Dependents::Destroy => true,
    };
    if !(matters && matches!(request.verb, Verb::Destroy)) {
        return Ok(Vec::new());
    }
    let keep = "to destroy it all the same, add `--keep-dependents`";
    let dependents = target.graph.dependents().await.map_err(|why| why.hint(keep))?;
    if dependents.is_empty() || request.dependents == Dependents::Destroy {
        return Ok(dependents);
    }
    let (own, listed) = (&target.graph.own, graph::listed(&dependents));
    let consequence = if !request.selection.targets.is_empty() {
        "they may need what is deleted"
    } else if request.consent.preview_only {
        "a destroy needs `--cascade` or `--keep-dependents`"
    } else {
        return Err(Problem::new(format!("other stacks depend on {own}"))
            .detail(format!("These read its outputs and have resources: {listed}."))
            .detail("Nothing was changed.")
            .hint("to destroy them first, add `--cascade`")
            .hint(keep));
    };
    let warning = format!("other stacks depend on {own} ({listed}); {consequence}");
    cx.ui.events().say(Severity::Warning, warning);
    Ok(Vec::new())
}

/// Makes the notes agree with records that may have come by an import, or from a run that was killed.
pub(super) async fn before_writing(target: &Target) -> Result<(), Problem> {
    target.graph.index(&target.prior).await?;
    target.graph.retract_deletions(&target.prior).await
}

/// Makes the notes agree with what a run has left, and names the stacks that it has made stale.
pub(super) async fn after_writing(cx: &Context, verb: &Verb, target: &Target, summary: &Summary) {
    let warn = |what: &str, why: Problem| {
        cx.ui.events().say(Severity::Warning, format!("{what}: {}", why.message));
    };
    if summary.succeeded {
        target.graph.prune(&target.prior, &summary.snapshot).await;
    }
    if let Err(why) = target.graph.retract_deletions(&summary.snapshot).await {
        warn("cannot check the notes of deleted clusters", why);
    }
    let old = target.prior.outputs();
    let changed = graph::changed_outputs(&old, &summary.outputs);
    if changed.is_empty() || matches!(verb, Verb::Destroy) {
        return;
    }
    let readers = match target.graph.readers().await {
        Ok(readers) => readers,
        Err(why) => return warn("other stacks may now be stale", why),
    };
    let stale = readers.iter().filter_map(|reader| {
        let outputs = reader.stale(&changed, &summary.outputs);
        let line = Line::plain(format!("{}: {}", reader.id, outputs.join(", ")));
        (!outputs.is_empty()).then(|| line.indent(2))
    });
    let heading = Line::plain("These stacks have read older outputs, and need an `up`:");
    let lines: Vec<_> = [heading].into_iter().chain(stale).collect();
    if lines.len() > 1 {
        cx.ui.paragraph(Stream::Err, &lines);
    }
}
