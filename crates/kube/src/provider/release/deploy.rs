//! Prepares a step for helm, and then has helm take it.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use plumb_core::{
    Map, Problem, Secret, Value,
    provider::{Desired, Failure, Object, Removal, Target},
};
use plumb_helm::{Conduct, Document, Payload, Revision, Secrets, Step};

use super::{Release, draft::Draft, history::History, relay::Relay};
use crate::{
    cluster::patience,
    object::{address::Kind, annotations::OWNER, properties},
    release::{
        manifest::{self, Manifest, kind_of},
        options::Options,
        record::{self, Note, Standing},
    },
    source::inputs::Inputs,
};

/// How long a run that is ending spends on a revision that it has cut short.
const TIDYING: Duration = Duration::from_secs(5);
const CUT_SHORT: &str = "Cut short";

/// What `apply` leaves for `wait`.
struct Deployment {
    draft: Draft,
    step: Step,
    payload: Payload,
}

/// What `remove` leaves for `wait_removed`.
struct Uninstallation {
    conduct: Conduct,
    documents: Vec<Document>,
    secrets: Secrets,
}

/// What `wait` leaves for `give_up`, for as long as helm runs.
struct Running;

impl Release<'_> {
    /// Returns the record of a release on which helm is at work.
    pub(super) async fn prepare(
        &self,
        desired: &Desired,
        target: Target<'_>,
    ) -> Result<Object, Failure> {
        let (helm, mut note) = (&self.sources.helm, Note::default());
        let (step, after) = match target {
            Target::New | Target::Successor => (self.vacancy(&desired.inputs).await?, None),
            Target::Existing(object) => {
                let history = self.session.own_history(object).await?.filter(|it| !it.is_over());
                let gone = || {
                    Failure::Outdated(Problem::new(format!(
                        "the {} has been uninstalled",
                        self.name
                    )))
                };
                let history = history.ok_or_else(gone)?;
                note = Note {
                    since: history.last.revision.first_deployed(),
                    standing: Standing::Unfinished,
                    ..Note::of(object)?
                };
                let step =
                    if history.last_good().is_some() { Step::Upgrade } else { Step::Complete };
                (step, Some((object, history)))
            }
        };
        let draft = self
            .draft(&desired.inputs, after.as_ref().map(|(object, history)| (*object, history)))
            .await?;
        self.check_kinds(&draft).await?;
        let (chart, values) = (
            helm.load(&draft.source, &draft.pin).await?,
            Secret::new(draft.content.values.clone()),
        );
        if draft.options.lint {
            helm.lint(&chart, &values, &draft.secrets).await?;
        }
        if let Some((object, history)) = &after {
            self.check_turn(object, history, &draft.options.conduct)?;
            self.mend(history, &draft.manifest, step).await?;
        }

        note.footprint = draft.footprint(&self.name.namespace);
        let status = after.and_then(|(object, _)| object.outputs.get("status").cloned());
        let object =
            self.record(&desired.inputs, draft.findings(status.unwrap_or_default()), &note);
        let payload = Payload::new(chart, &draft.content.documents, values, step);
        self.session.cx.leave(Deployment { draft, step, payload });
        Ok(object)
    }

    /// Says "not yet" to a kind that neither the cluster nor the chart itself has.
    async fn check_kinds(&self, draft: &Draft) -> Result<(), Failure> {
        let objects = draft.content.documents.iter().map(|it| &it.object);
        let definitions = objects.filter(|it| kind_of(it).is_definition());
        let defined: Vec<_> =
            definitions.filter_map(|it| Kind::defined_by(&properties(it.clone()))).collect();
        let kinds: Vec<_> = draft.manifest.values().map(kind_of).collect();
        for kind in kinds {
            let served = self.session.cluster.discovery.find(&kind).await;
            if served.map_err(|error| patience::of_discovery(&kind, &error))?.is_none()
                && !defined.iter().any(|it| it.is(&kind.group, &kind.name))
            {
                return Err(self.session.not_served(&kind));
            }
        }
        Ok(())
    }

    /// Lets somebody else's helm finish. One that has had its time was killed, as the stack's own was.
    fn check_turn(
        &self,
        object: &Object,
        history: &History,
        conduct: &Conduct,
    ) -> Result<(), Failure> {
        let last = &history.last.revision;
        let is_own =
            Note::of(object)?.standing == Standing::Unfinished || last.status() == "uninstalling";
        let is_recent =
            |begun| Timestamp::now().duration_since(begun).unsigned_abs() < conduct.timeout;
        if is_own || !last.is_under_way() || !last.begun().is_some_and(is_recent) {
            return Ok(());
        }
        Err(Failure::NotYet {
            reason: format!("somebody else's helm has it in `{}`", last.status()),
            patience: None,
            problem: Problem::new(format!("somebody else is at work on the {}", self.name))
                .hint(format!("`helm history {}` shows what they do", self.name.for_helm())),
        })
    }

    /// Leaves the history so that helm can go on from its last revision, towards `goal`.
    async fn mend(&self, history: &History, goal: &Manifest, step: Step) -> Result<(), Failure> {
        let (session, mut last) = (&self.session, history.last.clone());
        let upgrades = step != Step::Uninstall;
        let is_deployed = |it: &&serde_json::Value| it["labels"]["status"] == "deployed";
        // An upgrade starts from that one, if there is one.
        let deployed = match history.entries.iter().rfind(is_deployed) {
            Some(entry) if upgrades && last.revision.status() != "deployed" => {
                Some(session.revision(entry).await?)
            }
            _ => None,
        };
        let start = deployed.as_ref().unwrap_or(&last).revision.documents()?;
        let ground = self.ground(history, goal).await?.manifest;
        let misleads = ground != manifest::of(&start, &self.name.namespace);
        let is_stuck = upgrades && last.revision.is_under_way();
        if is_stuck {
            last.revision.set_status("failed", CUT_SHORT);
        }
        if misleads {
            last.revision.set_objects(ground.values());
        }
        if is_stuck || misleads {
            session.store(&last).await?;
        }
        if let Some(mut deployed) = deployed.filter(|_| misleads) {
            deployed.revision.set_status("superseded", "Superseded by a revision that failed");
            session.store(&deployed).await?;
        }
        Ok(())
    }

    pub(super) async fn deploy(&self, object: &Object) -> Result<Object, Problem> {
        let cx = self.session.cx;
        let Some(Deployment { draft, step, payload }) = cx.take() else {
            return Ok(object.clone());
        };
        let (conduct, documents) = (&draft.options.conduct, &draft.content.documents);
        cx.leave(Running);
        let ran = self.run(step, conduct, Some(&payload), documents, &draft.secrets).await;
        cx.take::<Running>();
        ran.map_err(|problem| {
            problem
                .hint("once the cause is gone, `plumb up` tries again")
                .hint(format!("`helm history {}` shows its revisions", self.name.for_helm()))
        })?;
        let history = self.session.own_history(object).await.map_err(Failure::into_problem)?;
        let history = history
            .ok_or_else(|| Problem::new(format!("the {} was uninstalled at once", self.name)))?;
        Ok(self.made(&object.inputs, &draft, &history.last.revision))
    }

    /// Marks a revision that helm was killed at as failed, so that it blocks nobody's next step.
    pub(super) async fn give_up(&self, object: &Object) {
        if self.session.cx.take::<Running>().is_none() {
            return;
        }
        let mark = async {
            let history = self.session.own_history(object).await.ok()??;
            let mut last = Some(history.last).filter(|it| it.revision.is_under_way())?;
            last.revision.set_status("failed", CUT_SHORT);
            self.session.store(&last).await.ok()
        };
        // Failing that, the next run does it.
        let _ = tokio::time::timeout(TIDYING, mark).await;
    }

    /// The record of a `revision` that is as the `draft`.
    pub(super) fn made(&self, inputs: &Arc<Map>, draft: &Draft, revision: &Revision) -> Object {
        let note = Note {
            since: revision.first_deployed(),
            revision: revision.number(),
            standing: Standing::Made(draft.digest()),
            footprint: draft.footprint(&self.name.namespace),
        };
        self.record(inputs, draft.findings(record::status(&self.name, revision)), &note)
    }

    pub(super) async fn prepare_removal(&self, object: &Object) -> Result<Removal, Failure> {
        let Some(history) = self.session.own_history(object).await? else {
            return Ok(Removal::Gone);
        };
        let custom = self.session.cx.timeouts.delete;
        let conduct = Options::take(&mut Inputs::new(&object.inputs), custom)?.conduct;
        if !history.is_over() {
            self.check_turn(object, &history, &conduct)?;
            self.mend(&history, &Manifest::new(), Step::Uninstall).await?;
        }
        let (documents, mut secrets) = (history.last.revision.documents()?, Secrets::default());
        secrets.learn_marked(object.outputs.get("values").unwrap_or(&Value::Null));
        self.session.cx.leave(Uninstallation { conduct, documents, secrets });
        Ok(Removal::Pending)
    }

    pub(super) async fn uninstall(&self) -> Result<(), Problem> {
        let Some(Uninstallation { conduct, documents, secrets }) = self.session.cx.take() else {
            return Ok(());
        };
        self.run(Step::Uninstall, &conduct, None, &documents, &secrets).await.map_err(|problem| {
            let name = self.name.for_helm();
            problem.hint(format!("if a hook can't succeed, run `helm uninstall {name} --no-hooks`, and then this command again"))
        })
    }

    async fn run(
        &self,
        step: Step,
        conduct: &Conduct,
        payload: Option<&Payload>,
        documents: &[Document],
        secrets: &Secrets,
    ) -> Result<(), Problem> {
        let (session, relay) = (&self.session, Relay::new(&self.session, conduct.timeout));
        let release = plumb_helm::Release {
            name: &self.name.name,
            namespace: &self.name.namespace,
            driver: session.driver()?,
            label: &format!("{OWNER}={}", session.release_mark()),
            conduct,
            secrets,
            relay: &relay,
        };
        let helm = self.sources.helm.change(&release, step, payload);
        self.narrating(step, conduct, documents, &relay, helm).await
    }
}
