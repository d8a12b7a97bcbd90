//! Says what a release needs. Nothing here writes, or starts helm unless the chart must be rendered.

use plumb_core::{
    Map, Problem, Value,
    diff::Change,
    event::Severity,
    provider::{Assessment, Desired, Failure, Known, Object, Parting, Plan, Prior, Target},
};
use plumb_helm::Step;

use super::{Release, draft::Draft, history::History};
use crate::{
    object::at,
    release::{
        content::{self, Content},
        manifest::{self, Manifest},
        record::{self, Facts, Note, Standing},
    },
};

/// How many objects a preview names of a new release.
const NAMED: usize = 40;

impl Release<'_> {
    pub(super) async fn plan(
        &self,
        desired: &Desired,
        prior: Prior<'_>,
    ) -> Result<Assessment, Failure> {
        let (object, note) = (prior.object, Note::of(prior.object)?);
        let Some(history) = self.session.own_history(object).await?.filter(|it| !it.is_over())
        else {
            let reasons = note.since.is_none().then(|| "its installation did not succeed".into());
            return Ok(Assessment {
                reasons: reasons.into_iter().collect(),
                ..Plan::Recreate.into()
            });
        };
        let (last, draft) =
            (&history.last.revision, self.draft(&desired.inputs, Some((object, &history))).await?);
        let is_made = matches!(note.standing, Standing::Made(_));
        // Only then is the stored revision needed to tell whether there is anything to do.
        let differs = !is_made && !self.changes(object, &history, &draft).await?.is_empty();
        let (status, digest) = (last.status(), &draft.digest());
        if !note.calls_for_upgrade(&Facts {
            status,
            interrupted: prior.interrupted,
            digest,
            differs,
        }) {
            let (same, drift) = match is_made {
                true => (
                    self.record(&desired.inputs, record::findings_in(&object.outputs), &note),
                    self.drift(object, &note, last),
                ),
                false => (self.made(&desired.inputs, &draft, last), Vec::new()),
            };
            let is_same = (&same.inputs, Note::of(&same)?) == (&object.inputs, note);
            let plan = if is_same { Plan::Same } else { Plan::Equivalent(same) };
            return Ok(Assessment { drift, ..plan.into() });
        }

        let (changes, number) = (self.changes(object, &history, &draft).await?, last.number());
        let reason = match status {
            "deployed" if prior.interrupted => Some("its last step was cut short".into()),
            "deployed" if note.standing == Standing::Unfinished => {
                Some("its last upgrade did not succeed, and is tried again".into())
            }
            "deployed" if number != note.revision => Some(format!(
                "it takes the place of revision {number}, which was made outside this stack"
            )),
            "deployed" => changes
                .is_empty()
                .then(|| "its description or its chart's files change, and no object does".into()),
            status => Some(format!(
                "its revision {number} is `{status}`, so it is recovered and tried again"
            )),
        };
        let ground = self.ground(&history, &draft.manifest).await?;
        let reasons = reason.into_iter().chain(self.consequences(ground).await?).collect();
        Ok(Assessment { reasons, ..Plan::Update(changes).into() })
    }

    /// From the last revision that was deployed, if any was.
    async fn changes(
        &self,
        object: &Object,
        history: &History,
        draft: &Draft,
    ) -> Result<Vec<Change>, Failure> {
        let old = match history.last_good().filter(|at| at + 1 < history.entries.len()) {
            Some(at) => Content::of(&self.session.revision(&history.entries[at]).await?.revision)?,
            None => Content::of(&history.last.revision)?,
        };
        let mut secrets = content::secrets_in(&old.values, &object.inputs);
        secrets.extend(&draft.secrets);
        Ok(old.changes(&draft.content, &self.name.namespace, &secrets))
    }

    /// For a new name or namespace. helm gives no object to two releases at once.
    pub(super) async fn plan_move(
        &self,
        successor: &Self,
        desired: &Desired,
        changes: Vec<Change>,
    ) -> Result<Plan, Failure> {
        let mut delete_first = false;
        if let (Some(history), Some(_)) =
            (self.session.history(&self.name).await?, Known::new(desired))
        {
            let new = successor.draft(&desired.inputs, None).await?.manifest;
            let old = manifest::of(&history.last.revision.documents()?, &self.name.namespace);
            let taken = self.addresses(&old).await?;
            delete_first = successor.addresses(&new).await?.iter().any(|it| taken.contains(it));
        }
        let reason = format!("it becomes the {}", successor.name);
        Ok(Plan::Replace { changes, reason, delete_first })
    }

    /// How a release that the stack has no record of is installed, unless its name is taken.
    pub(super) async fn vacancy(&self, inputs: &Map) -> Result<Step, Failure> {
        let Some(history) = self.session.history(&self.name).await? else {
            return Ok(Step::Install);
        };
        let may_replace =
            at(inputs, &["replace"]).is_some_and(|it| *it.exposed() == Value::Bool(true));
        if history.is_over() && (history.is_labelled || may_replace) {
            return Ok(Step::Reinstall);
        }
        let last = &history.last.revision;
        let problem = Problem::new(format!("the {} exists, and is not this stack's", self.name))
            .detail(format!(
                "Its revision {} is `{}`, and of the chart {} {}. It was left as it is.",
                last.number(),
                last.status(),
                last.chart("name"),
                last.chart("version")
            ));
        let way_in = match history.is_over() {
            true => "to continue its history, set `replace`".into(),
            false => format!("to take it over, set the option `import` to `{}`", self.name.id()),
        };
        Err(problem.hint(way_in).hint("to install another, change `name` or `namespace`").into())
    }

    /// The outputs that a preview can know.
    pub(super) async fn foresee(
        &self,
        desired: &Desired,
        target: Target<'_>,
    ) -> Result<Map, Failure> {
        let draft = match target {
            Target::Existing(object) => {
                let history = self.session.own_history(object).await?;
                self.draft(&desired.inputs, history.as_ref().map(|it| (object, it))).await?
            }
            Target::New | Target::Successor => {
                let draft = self.draft(&desired.inputs, None).await?;
                let (id, pin) = (self.name.id(), &draft.pin);
                let text = format!(
                    "release `{id}` installs {} {}: {}",
                    pin.name,
                    pin.version,
                    listed(&draft.manifest)
                );
                self.sources.events.say(Severity::Info, text);
                draft
            }
        };
        Ok(draft.findings(Value::Unknown))
    }

    pub(super) async fn plan_removal(&self, object: &Object) -> Result<Parting, Failure> {
        let Some(history) = self.session.own_history(object).await?.filter(|it| !it.is_over())
        else {
            return Ok(Parting::default());
        };
        let ground = self.ground(&history, &Manifest::new()).await?;
        Ok(Parting { reasons: self.consequences(ground).await?, ..Parting::default() })
    }
}

fn listed(manifest: &Manifest) -> String {
    let names: Vec<_> = manifest.keys().take(NAMED).map(ToString::to_string).collect();
    match (names.len(), manifest.len() - names.len()) {
        (0, _) => "no objects".into(),
        (_, 0) => names.join(", "),
        (_, more) => format!("{}, and {more} more", names.join(", ")),
    }
}
