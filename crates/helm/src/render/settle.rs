//! Runs a chart until each stored value is where it belongs.

use std::collections::BTreeSet;

use jiff::Timestamp;
use plumb_core::{Problem, provider::Failure};
use serde_json::Value as Json;

use super::{
    memo::{Asked, Memo, Stored},
    own,
    remark::remark,
    renewal,
};
use crate::{
    Document, ObjectId, Request, Secrets,
    chance::{self, Draw},
    document,
    encoding::decoded,
    template::{Facts, Pass, Question, Script, Template, is_present},
};

/// Each run settles one more link of a chain such as key, authority, certificate.
const MOST_RUNS: usize = 8;

pub(super) struct Settler<'a> {
    pub(super) template: Template<'a>,
    pub(super) request: &'a Request<'a>,
    pub(super) facts: &'a Facts<'a>,
    /// The fingerprint.
    pub(super) inputs: String,
    pub(super) now: Timestamp,
}

/// A run, and the script that repeats it.
pub(super) struct Settled {
    pub(super) script: Script,
    pub(super) pass: Pass,
}

impl Settler<'_> {
    /// Continues the prior render that has an object in common with this one, or else starts afresh.
    pub(super) async fn continue_any(
        &self,
        priors: &[Stored],
    ) -> Result<(Stored, Vec<String>), Failure> {
        let revision = self.request.revision.unwrap_or(1);
        for prior in priors {
            let is_same = prior.memo.inputs == self.inputs;
            let mut stored = prior.memo.draws.clone();
            stored.extend(self.still_there(&prior.memo.spares).await);
            // The next revision is no reason for one.
            let unchanged = if is_same { prior.memo.revision.min(revision) } else { revision };
            let mut settled = self.look_again(&prior.memo, &stored, unchanged).await?;
            if unchanged != revision && settled.pass.documents != prior.memo.documents {
                settled = self.look_again(&prior.memo, &stored, revision).await?;
            }
            let ids = self.ids(&prior.memo.documents);
            if is_same || self.ids(&settled.pass.documents).iter().any(|id| ids.contains(id)) {
                return self.conclude(prior, stored, settled).await;
            }
        }
        let settled = self.settle(&[], Script { revision, ..Script::default() }).await?;
        let (settled, remark) = self.inherit(settled).await?;
        let key = Stored::new_key(self.request, &self.inputs, priors);
        Ok((Stored::new(key, self.memo(settled, Vec::new()).await?)?, remark.into_iter().collect()))
    }

    async fn conclude(
        &self,
        prior: &Stored,
        mut stored: Vec<Draw>,
        mut settled: Settled,
    ) -> Result<(Stored, Vec<String>), Failure> {
        let mut remarks = Vec::new();
        let renewed = self.renew(prior, &mut stored, &mut settled, &mut remarks).await?;
        let rotated = self.hold_loose(prior, &mut settled, &mut remarks).await?;
        let is_named = !prior.settled && renewal::is_rotated(&settled.pass.documents, self.request);
        if is_named && !renewed && !rotated {
            remarks.push("what `--rotate` names holds no generated value".into());
        }
        let is_used = |old: &Draw| settled.pass.draws.iter().any(|draw| draw.value == old.value);
        let (kept, unused): (Vec<_>, Vec<_>) = stored.into_iter().partition(is_used);
        let kept =
            settled.pass.draws.iter().filter(|it| kept.iter().any(|old| old.value == it.value));
        remarks.extend(remark("kept", kept));
        let spares = self.still_there(&unused).await;
        Ok((Stored::new(prior.key.clone(), self.memo(settled, spares).await?)?, remarks))
    }

    /// Renders with the cluster as it is, unless the chart's own objects would only stir it up.
    async fn look_again(
        &self,
        prior: &Memo,
        stored: &[Draw],
        revision: u32,
    ) -> Result<Settled, Failure> {
        let (home, promised) = (self.request.home, own::promised(&prior.documents));
        let mut hidden = BTreeSet::new();
        for Asked { question, .. } in prior.asked.iter().filter(|asked| !asked.seen) {
            let is_own =
                own::subject(question, &prior.documents, home).is_some_and(|it| !it.from_crds);
            if is_own && is_present(&self.facts.answer(question, &promised).await?) {
                hidden.insert(question.clone());
            }
        }
        let (draws, carried) = (stored.to_vec(), prior.carried.clone());
        let script = Script { draws, promised, revision, carried, ..Script::default() };
        if hidden.is_empty() {
            return self.settle(stored, script).await;
        }
        // A chart may refuse an upgrade in which it can't find its Secret.
        let Ok(blind) = self.settle(stored, Script { hidden, ..script.clone() }).await else {
            return self.settle(stored, script).await;
        };
        let seeing = self.settle(&blind.script.draws, script).await?;
        if own::adds_nothing(&seeing.pass.documents, &blind.pass.documents, home) {
            return Ok(blind);
        }
        // What a chart renders only while it is missing would otherwise come and go.
        let mut hidden = blind.script.hidden;
        hidden.retain(|question| own::subject(question, &seeing.pass.documents, home).is_none());
        match hidden.is_empty() {
            true => Ok(seeing),
            false => self.settle(&blind.script.draws, Script { hidden, ..seeing.script }).await,
        }
    }

    /// Runs the chart, starting from `script`, until it has all that it can have of `stored`.
    pub(super) async fn settle(
        &self,
        stored: &[Draw],
        mut script: Script,
    ) -> Result<Settled, Failure> {
        let mut stored = stored.to_vec();
        for _ in 0..MOST_RUNS {
            let mut pass = self.template.run(&script).await?;
            if pass.lacks_key {
                stored.retain(|draw| !draw.is_keyless());
                script.draws.retain(|draw| !draw.is_keyless());
                continue;
            }
            self.probe(&mut pass, &script).await?;
            let (draws, promised) =
                (chance::rematch(&stored, &pass.draws), own::promised(&pass.documents));
            let is_news = |api: &String| promised.contains(api) != script.promised.contains(api);
            let was_misled = pass.asked.keys().any(|question| match question {
                Question::Has(api) => is_news(api),
                question => *question == Question::Apis && promised != script.promised,
            });
            let is_settled =
                draws.iter().map(|it| &it.value).eq(pass.draws.iter().map(|it| &it.value));
            if is_settled && !was_misled {
                return Ok(Settled {
                    script: Script { draws: pass.draws.clone(), promised, ..script },
                    pass,
                });
            }
            script = Script { draws, promised, ..script };
        }
        Err(Problem::new(format!(
            "the generated values of `{}` do not settle",
            self.request.release
        ))
        .detail("What the chart draws next depends on what it has drawn. Nothing was changed.")
        .hint("set the values that it generates, or install it under another release name")
        .into())
    }

    /// Those of `draws` that an object in the cluster holds, or may hold.
    async fn still_there(&self, draws: &[Draw]) -> Vec<Draw> {
        let mut found = Vec::new();
        for draw in draws {
            let mut marks = Secrets::default();
            draw.marks().iter().for_each(|mark| marks.learn(mark));
            for landing in &draw.landings {
                let live =
                    self.facts.answer(&Question::Lookup(landing.field.object.clone()), &[]).await;
                if live.is_err() || live.is_ok_and(|live| marks.are_in(&live.to_string())) {
                    found.push(draw.clone());
                    break;
                }
            }
        }
        found
    }

    async fn memo(
        &self,
        Settled { script, pass }: Settled,
        spares: Vec<Draw>,
    ) -> Result<Memo, Failure> {
        let Pass { documents, draws, carried, .. } = pass;
        let generated = draws.iter().chain(&spares).filter(|draw| draw.is_secret());
        let (mut asked, mut secrets) =
            (Vec::new(), Vec::from_iter(generated.flat_map(Draw::marks)));
        for (question, seen) in pass.asked {
            let answer = self.facts.answer(&question, &script.promised).await?;
            if own::subject(&question, &documents, self.request.home).is_none() {
                secrets.extend(self.borrowed_secrets(&answer, &documents));
            }
            asked.push(Asked { question, answer: own::essence(answer), seen });
        }
        let (inputs, revision) = (self.inputs.clone(), script.revision);
        Ok(Memo { inputs, revision, asked, draws, spares, carried, documents, secrets })
    }

    /// The values of looked-up Secrets that have gone into the render.
    fn borrowed_secrets(&self, answer: &Json, documents: &[Document]) -> Vec<String> {
        let found = answer["items"].as_array().into_iter().flatten().chain([answer]);
        let data =
            found.filter(|it| it["kind"] == "Secret").filter_map(|it| it["data"].as_object());
        let decode = |value: &Json| decoded(value.as_str()?);
        let mut texts: Vec<_> = data.flat_map(|data| data.values()).filter_map(decode).collect();
        texts.retain(|text| {
            let mut secret = Secrets::default();
            secret.learn(text);
            let fields = document::fields(documents, self.request.home);
            fields.values().any(|value| value.as_str().is_some_and(|it| secret.are_in(it)))
        });
        texts
    }

    pub(super) fn ids(&self, documents: &[Document]) -> BTreeSet<ObjectId> {
        documents.iter().map(|it| ObjectId::of(&it.object, self.request.home)).collect()
    }
}
