//! Draws some values anew: on request, before a certificate expires, or for a Job's next run.

use std::collections::BTreeSet;

use jiff::Timestamp;
use plumb_core::provider::Failure;

use super::{
    Pick,
    memo::{Memo, Stored},
    remark::remark,
    settle::{Settled, Settler},
};
use crate::{
    Document, ObjectId, Request,
    chance::Draw,
    template::{Question, Script},
};

/// Whether a stored render has something to renew.
pub(super) fn is_called_for(memo: &Memo, request: &Request<'_>, now: Timestamp) -> bool {
    is_rotated(&memo.documents, request)
        || memo.draws.iter().chain(&memo.spares).any(|it| is_due(it, now))
}

pub(super) fn is_rotated(documents: &[Document], request: &Request<'_>) -> bool {
    documents.iter().any(|it| request.rotate.has(&ObjectId::of(&it.object, request.home)))
}

fn is_due(draw: &Draw, now: Timestamp) -> bool {
    draw.due.is_some_and(|due| due <= now)
}

impl Settler<'_> {
    /// Takes what is to be renewed out of `stored`, and settles anew. Says whether it has rotated.
    pub(super) async fn renew(
        &self,
        prior: &Stored,
        stored: &mut Vec<Draw>,
        settled: &mut Settled,
        remarks: &mut Vec<String>,
    ) -> Result<bool, Failure> {
        let mut rotated = false;
        if !prior.settled {
            let due: Vec<_> = stored.iter().filter(|it| is_due(it, self.now)).cloned().collect();
            let holders = due.iter().flat_map(|it| &it.landings).map(|it| it.field.object.clone());
            self.forget_lookups(&Pick::Objects(holders.collect()), stored, settled).await?;
            let renewed = self.redraw(&due, stored, settled).await?;
            remarks.extend(remark("renewed, ahead of expiry,", renewed.iter()));
        }
        if !prior.settled && is_rotated(&settled.pass.documents, self.request) {
            self.forget_lookups(&self.request.rotate, stored, settled).await?;
            let chosen = self.behind_rotated(settled).await?;
            let renewed = self.redraw(&chosen, stored, settled).await?;
            rotated = !renewed.is_empty();
            remarks.extend(remark("rotated", renewed.iter()));
        }
        if self.request.revision.is_some() {
            let names = self.behind_stuck_jobs(&prior.memo, settled).await?;
            self.redraw(&names, stored, settled).await?;
        }
        Ok(rotated)
    }

    /// A chart that finds its old Secret would not draw at all.
    async fn forget_lookups(
        &self,
        of: &Pick,
        stored: &[Draw],
        settled: &mut Settled,
    ) -> Result<(), Failure> {
        let own = self.ids(&settled.pass.documents);
        let is_picked = |id: &ObjectId| of.has(id) && own.iter().any(|it| it.is_like(id));
        let seen =
            settled.pass.asked.iter().filter(|(_, seen)| **seen).map(|(question, _)| question);
        let found: Vec<_> = seen
            .filter(|it| matches!(it, Question::Lookup(id) if is_picked(id)))
            .cloned()
            .collect();
        if !found.is_empty() {
            let mut script = settled.script.clone();
            script.hidden.extend(found);
            *settled = self.settle(stored, script).await?;
        }
        Ok(())
    }

    /// Returns the draws that are new, which include the certificates of a new authority.
    async fn redraw(
        &self,
        old: &[Draw],
        stored: &mut Vec<Draw>,
        settled: &mut Settled,
    ) -> Result<Vec<Draw>, Failure> {
        if old.is_empty() {
            return Ok(Vec::new());
        }
        let before = std::mem::take(&mut settled.script.draws);
        let stays = |draw: &Draw| !old.iter().any(|it| it.value == draw.value);
        let draws: Vec<_> = before.iter().filter(|it| stays(it)).cloned().collect();
        *settled =
            self.settle(&draws, Script { draws: draws.clone(), ..settled.script.clone() }).await?;
        let is_in = |all: &[Draw], draw: &Draw| all.iter().any(|it| it.value == draw.value);
        stored.retain(|it| stays(it) && (!is_in(&before, it) || is_in(&settled.pass.draws, it)));
        Ok(settled.pass.draws.iter().filter(|it| !is_in(&before, it)).cloned().collect())
    }

    /// The draws that the objects named by `--rotate` are made of.
    async fn behind_rotated(&self, settled: &Settled) -> Result<Vec<Draw>, Failure> {
        let (pick, draws) = (&self.request.rotate, &settled.pass.draws);
        if *pick == Pick::All {
            return Ok(draws.clone());
        }
        let (mut chosen, mut harmless) = (Vec::new(), Vec::new());
        for draw in draws {
            let reach = self.reach(draw, settled).await?;
            let is_harmless = !reach.iter().any(ObjectId::is_secret);
            // To name a Deployment is not to name the Secret that it has a checksum of.
            let is_behind = reach.iter().any(|id| pick.has(id) && (id.is_secret() || is_harmless));
            if is_behind || draw.landings.iter().any(|it| pick.has(&it.field.object)) {
                chosen.push(draw.clone());
            } else if is_harmless && draw.landings.is_empty() {
                harmless.push(draw.clone());
            }
        }
        // A checksum may be of a second call to the definition that makes the Secret.
        harmless.retain(|draw| chosen.iter().any(|it| it.call.is_twin_of(&draw.call)));
        Ok([chosen, harmless].concat())
    }

    /// The draws in the names of Jobs that have changed. Helm could not update those.
    async fn behind_stuck_jobs(
        &self,
        prior: &Memo,
        settled: &Settled,
    ) -> Result<Vec<Draw>, Failure> {
        let id = |document: &Document| ObjectId::of(&document.object, self.request.home);
        let is_stuck = |job: &&Document| {
            let was =
                |old: &Document| id(old) == id(job) && old.object["spec"] != job.object["spec"];
            job.object["kind"] == "Job" && prior.documents.iter().any(was)
        };
        let mut chosen = Vec::new();
        for job in settled.pass.documents.iter().filter(is_stuck) {
            for draw in settled.pass.draws.iter().filter(|draw| draw.call.file == job.source) {
                // The clock may not have moved on since, but then the draw is a new one anyway.
                let without = self.without(draw, settled).await?;
                if !self.ids(&without).contains(&id(job)) && !draw.is_secret() {
                    chosen.push(draw.clone());
                }
            }
        }
        Ok(chosen)
    }

    /// The objects that change with a draw, even through a hash.
    async fn reach(&self, draw: &Draw, settled: &Settled) -> Result<BTreeSet<ObjectId>, Failure> {
        let without = self.without(draw, settled).await?;
        let changed = settled.pass.documents.iter().filter(|it| !without.contains(it));
        Ok(changed.map(|it| ObjectId::of(&it.object, self.request.home)).collect())
    }

    async fn without(&self, draw: &Draw, settled: &Settled) -> Result<Vec<Document>, Failure> {
        let mut script = settled.script.clone();
        script.draws.retain(|other| other.call != draw.call);
        let pass = self.template.run(&script).await?;
        match pass.lacks_key {
            true => Ok(self.settle(&script.draws, script.clone()).await?.pass.documents),
            false => Ok(pass.documents),
        }
    }
}
