//! Reads a release as it is: for a refresh, an import, `get`, and after a crash.

use std::sync::Arc;

use plumb_core::{
    Map, Problem, Value,
    diff::{self, Drift},
    provider::{Desired, Failure, Object, Observed},
};
use plumb_helm::Revision;
use serde_json::json;

use super::Release;
use crate::{
    object::properties,
    release::{
        content,
        footprint::Footprint,
        manifest,
        record::{self, Note, Standing},
    },
};

impl Release<'_> {
    /// The release that has this name, whoever made it.
    pub(super) async fn find(&self) -> Result<Option<Object>, Failure> {
        let Some(history) = self.session.history(&self.name).await?.filter(|it| !it.is_over())
        else {
            return Ok(None);
        };
        let last = &history.last.revision;
        let (found, footprint) = self.observe(last)?;
        let mut inputs = properties(
            json!({"name": self.name.name, "namespace": self.name.namespace, "chart": last.chart("name")}),
        );
        inputs.extend(
            found.clone().into_iter().filter(|(key, _)| key == "values" || key == "version"),
        );
        let note = Note {
            since: last.first_deployed(),
            revision: last.number(),
            standing: Standing::Found,
            footprint,
        };
        Ok(Some(self.record(&Arc::new(inputs), found, &note)))
    }

    /// The release that an open intent has led to.
    pub(super) async fn recover(&self, desired: &Desired) -> Result<Option<Object>, Failure> {
        let Some(history) = self.session.history(&self.name).await?.filter(|it| it.is_labelled)
        else {
            return Ok(None);
        };
        let (found, footprint) = self.observe(&history.last.revision)?;
        let note =
            Note { since: history.last.revision.first_deployed(), footprint, ..Note::default() };
        Ok(Some(self.record(&desired.inputs, found, &note)))
    }

    pub(super) async fn refresh(&self, recorded: &Object) -> Result<Option<Observed>, Failure> {
        let Some(history) = self.session.own_history(recorded).await?.filter(|it| !it.is_over())
        else {
            return Ok(None);
        };
        let (last, mut note) = (&history.last.revision, Note::of(recorded)?);
        let drift = self.drift(recorded, &note, last);
        if recorded.outputs.get("status") == Some(&record::status(&self.name, last)) {
            return Ok(Some(Observed { object: recorded.clone(), news: Vec::new(), drift }));
        }
        if note.standing != Standing::Unfinished {
            (note.standing, note.since) = (Standing::Found, note.since.or(last.first_deployed()));
        }
        let object = self.record(&recorded.inputs, self.observe(last)?.0, &note);
        Ok(Some(Observed {
            news: diff::between(&recorded.outputs, &object.outputs),
            object,
            drift,
        }))
    }

    /// What a revision that was made by hand has changed.
    pub(super) fn drift(&self, recorded: &Object, note: &Note, last: &Revision) -> Vec<Drift> {
        if note.revision == last.number() || note.standing == Standing::Unfinished {
            return Vec::new();
        }
        let side = |revision: u32, values: Value| {
            let mut side = properties(json!({"status": {"revision": revision}}));
            side.insert("values".into(), values);
            side
        };
        let declared =
            side(note.revision, recorded.inputs.get("values").cloned().unwrap_or_default());
        let secrets = content::secrets_in(&last.values(), &recorded.inputs);
        let live = side(last.number(), content::marked(last.values(), &secrets));
        let at = last.begun().map(|it| it.strftime("%FT%TZ").to_string());
        let by_helm =
            |change| Drift { change, by: Some("helm".into()), at: at.clone(), advice: None };
        diff::between(&declared, &live).into_iter().map(by_helm).collect()
    }

    /// Nobody has said which of its values are secret, so all are.
    fn observe(&self, revision: &Revision) -> Result<(Map, Footprint), Problem> {
        let manifest = manifest::of(&revision.documents()?, &self.name.namespace);
        let found = record::findings([
            ("resourceNames", record::resource_names(&manifest)),
            ("status", record::status(&self.name, revision)),
            ("values", Value::from(revision.values()).into_secret()),
            ("version", revision.chart("version").into()),
        ]);
        Ok((found, Footprint::of_release(&manifest, &[], &self.name.namespace)))
    }
}
