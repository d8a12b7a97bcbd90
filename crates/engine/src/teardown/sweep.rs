//! Makes the removals, each as soon as the schedule lets it go.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::{FutureExt as _, StreamExt as _, stream::FuturesUnordered};
use plumb_core::{event::Severity, monitor::STACK_REFERENCE};
use plumb_state::RecordId;

use super::{
    Teardown,
    order::DeletionOrder,
    schedule::{Schedule, Turn},
};
use crate::Purpose;

impl Teardown<'_> {
    pub(super) async fn sweep(&self) {
        let run = self.run;
        let references = self.last_references();
        let needs = self.doomed.iter().map(|(id, record)| {
            let references = references.iter().copied().filter(|_| record.life().is_some());
            (*id, record.needs().chain(references).collect())
        });
        let mut schedule = Schedule::new(DeletionOrder::new(needs), self.turns());
        let pass_failures = |schedule: &mut Schedule<'_>| {
            schedule.pass_failures(|staying, others| self.upholders(staying, others))
        };
        // What was refused is known to stay, so what it needs is kept from the start.
        let refused = self.partings.iter().filter(|(_, parting)| parting.is_none());
        let refused: Vec<_> = refused.map(|(id, _)| *id).collect();
        refused.iter().for_each(|id| schedule.failed(*id));
        let mut free = pass_failures(&mut schedule);
        free.extend(schedule.first());

        let remove = |id| self.remove(id).map(move |removed| removed.ok_or(id));
        loop {
            let mut running: FuturesUnordered<_> = free.drain(..).map(remove).collect();
            while let Some(removed) = running.next().await {
                match removed {
                    Ok(id) => running.extend(schedule.gone(id).into_iter().map(remove)),
                    Err(id) => schedule.failed(id),
                }
                if !run.halt.is_cancelled() {
                    running.extend(pass_failures(&mut schedule).into_iter().map(remove));
                }
            }
            match run.is_healthy().then(|| schedule.break_circle()).flatten() {
                Some(id) => free.push(id),
                None => break,
            }
        }

        let skipped = schedule.blocked().saturating_sub(refused.len());
        run.summary().skipped += skipped;
        if skipped > 0 && !run.halt.is_cancelled() {
            let note = "the skipped resources stay, since what could not be deleted may need them";
            run.events.say(Severity::Warning, note);
        }
    }

    /// The stack references that a destroy keeps until every object is gone, so that a stack that is
    /// half destroyed still counts as a dependent. One that needs an object itself can't wait.
    fn last_references(&self) -> Vec<RecordId> {
        let needs_no_object = |id: &RecordId| {
            let (mut seen, mut queue) = (BTreeSet::new(), vec![*id]);
            while let Some(id) = queue.pop() {
                match self.doomed.get(&id).filter(|_| seen.insert(id)) {
                    Some(record) if record.life().is_some() => return false,
                    Some(record) => queue.extend(record.needs()),
                    None => {}
                }
            }
            true
        };
        let records = self.doomed.iter().filter(|_| self.run.settings.purpose == Purpose::Destroy);
        let references = records.filter(|(_, it)| it.urn.type_token().as_str() == STACK_REFERENCE);
        references.map(|(id, _)| *id).filter(needs_no_object).collect()
    }

    /// When each object that is written to has its turn.
    fn turns(&self) -> BTreeMap<RecordId, Turn<'_>> {
        let mut turns = BTreeMap::new();
        for id in self.partings.keys() {
            let record = &self.doomed[id];
            let (Some(life), Some(provider), Some(inputs)) =
                (record.life(), record.provider(), record.inputs())
            else {
                continue;
            };
            let place = life.identity().map(|identity| identity.place.as_str());
            let provider = self.run.providers.get(self.run, provider).ok();
            let phase = provider.and_then(|it| it.phase(inputs, super::named_object(record)));
            turns.insert(*id, Turn::new(place.zip(phase)));
        }
        turns
    }

    /// Those of `others` that their provider wants kept for `staying`. All have turns in one place.
    fn upholders(&self, staying: &[RecordId], others: &[RecordId]) -> Vec<RecordId> {
        let inputs = |ids: &[RecordId]| -> Option<Vec<_>> {
            ids.iter().map(|id| self.doomed[id].inputs().map(Arc::as_ref)).collect()
        };
        let asked = || -> Option<Vec<_>> {
            let provider = self.doomed[staying.first()?].provider()?;
            let provider = self.run.providers.get(self.run, provider).ok()?;
            let indices = provider.upholders(&inputs(staying)?, &inputs(others)?);
            indices.into_iter().map(|index| others.get(index).copied()).collect()
        };
        asked().unwrap_or_else(|| others.to_vec())
    }
}
