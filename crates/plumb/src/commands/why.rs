use plumb_core::{Map, Problem, StackName, event::Severity};
use plumb_kube::inspection::{self, Holding};
use plumb_state::{Deed, Life, RecordId, Stored, Update};

use crate::{
    context::Context,
    deploy::inspection::{Inspector, Realm},
    display::{self, Stream},
    dossier::{self, Dossier, query},
    sandbox,
    stacks::Stacks,
};

/// Explain one resource: where it is declared, why it last changed, and who holds its fields
///
/// It reads the stack's state and history, and the one object. It runs no program.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Its name in the program, KIND/NAME, KIND/NAMESPACE/NAME, or its URN
    resource: String,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let stacks = Stacks::open(cx).await?;
        let stack = stacks.current(None).await?;
        let stored = stacks.read(&stack).await?;
        let (records, history) =
            (stored.open_masked()?, history(cx, &stacks, &stack, &stored).await);
        let found = query::find(&records, &self.resource)?;
        let found = found.and_then(|id| Some((id, Dossier::of(&records, id, &history)?)));
        let Some((id, mut dossier)) = found else {
            return Err(self.absent(&stacks, &stack, &history).await);
        };

        let life = records.records.get(&id).and_then(|record| record.life());
        if matches!(life, Some(Life::Created(object, _)) if inspection::is_single(object)) {
            // What the state tells is worth most when the cluster is in trouble.
            match cx.signals.unless_stopped(holders(cx, &stacks, &stack, &stored, id)).await {
                Ok(holders) => dossier.holders = holders,
                Err(problem) if cx.signals.stop.is_cancelled() => return Err(problem),
                Err(problem) => {
                    let message = format!("cannot tell who holds its fields: {problem}");
                    cx.ui.events().say(Severity::Warning, message);
                }
            }
        }
        match self.json {
            true => cx.ui.json(&serde_json::json!(dossier)),
            false => {
                cx.ui.paragraph(Stream::Out, &display::dossier::lines(&dossier, history.len()))
            }
        }
        Ok(())
    }

    async fn absent(
        &self,
        stacks: &Stacks,
        stack: &StackName,
        history: &[(u64, Update)],
    ) -> Problem {
        let is_meant = |Deed { resources, .. }: &Deed| match self.resource.parse() {
            Ok(urn) => resources.has(&urn),
            Err(_) => {
                resources.iter().any(|(token, name)| query::matches(&self.resource, token, name))
            }
        };
        let mut problem =
            Problem::new(format!("stack '{stack}' has no resource `{}`", self.resource));
        let last =
            dossier::last_change(history, is_meant).map(|it| display::dossier::occasion(&it));
        problem.details.extend(last.map(|it| format!("The last that is known of it: {it}.")));
        problem.hints.extend(stacks.rehearsal_hint(stack).await);
        problem.hint(format!("`plumb stack {}` lists its resources", stacks.flags(stack)))
    }
}

/// The stack's history, with a warning if that is not the whole story.
async fn history(
    cx: &Context,
    stacks: &Stacks,
    stack: &StackName,
    stored: &Stored,
) -> Vec<(u64, Update)> {
    let warn = |message| cx.ui.events().say(Severity::Warning, message);
    let history = stacks.state(stack).history(0, usize::MAX).await;
    let history =
        history.map_err(|why| warn(format!("the history is left out: {why}"))).unwrap_or_default();
    if let Some((version, _)) =
        history.first().filter(|(_, it)| stored.header.updated > Some(it.ended))
    {
        warn(format!(
            "the state was written after version {version}, by an edit or by a run that has not \
             come to its end; the history does not tell of that"
        ));
    }
    history
}

/// The object is looked for with the settings that its provider had at the last update.
async fn holders(
    cx: &Context,
    stacks: &Stacks,
    stack: &StackName,
    stored: &Stored,
    id: RecordId,
) -> Result<Option<Vec<Holding>>, Problem> {
    if stacks.in_sandbox() {
        sandbox::ensure(cx, &stacks.home).await?;
    }
    let inspector = Inspector::open(cx, stacks, stack, Some(stored)).await?;
    let records = &inspector.records.records;
    let found =
        records.get(&id).and_then(|it| Some((it, it.life()?, records.get(&it.provider()?)?)));
    let Some((record, Life::Created(object, _), provider)) = found else { return Ok(None) };
    let settings = provider.inputs().map(|inputs| Map::clone(inputs)).unwrap_or_default();
    let realm = Realm { name: None, settings, objects: vec![(&record.urn, object)] };
    let Some(visit) = inspector.visit(&realm).await? else { return Ok(None) };
    let mut holders = visit.holdings(object).await?;
    // A path names the elements of a list by their values.
    holders.iter_mut().flat_map(|it| &mut it.fields).for_each(|it| cx.ui.events().mask_text(it));
    Ok(Some(holders))
}
