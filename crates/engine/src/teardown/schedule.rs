//! Adds the order that providers imply to the one that the program states, which always wins.
//!
//! A record that nothing needs any more is held until its phase has come. If that would leave
//! nothing to do, the held records that stand in the way of the earliest phase go out of turn.
//!
//! A record that fails to go stays, together with all that it may need. The phases then go on
//! without them.

use std::collections::{BTreeMap, BTreeSet};

use plumb_core::provider::Phase;
use plumb_state::RecordId;

use super::order::DeletionOrder;

/// The rank of an object that is in no place, and may be what a place runs on.
const OUTSIDE: u8 = u8::MAX;

/// When an object goes. A record that has none is never held.
#[derive(Clone, Copy, Debug)]
pub(super) struct Turn<'a> {
    place: Option<&'a str>,
    phase: Phase,
}

impl<'a> Turn<'a> {
    pub(super) fn new(placed: Option<(&'a str, Phase)>) -> Self {
        let outside = Phase { rank: OUTSIDE, lingers: false };
        Self { place: placed.map(|it| it.0), phase: placed.map_or(outside, |it| it.1) }
    }
}

pub(super) struct Schedule<'a> {
    order: DeletionOrder,
    turns: BTreeMap<RecordId, Turn<'a>>,
    /// The earliest rank that each record is of, or stands in the way of.
    urgency: BTreeMap<RecordId, u8>,
    /// How many objects are left, by rank and place.
    left: BTreeMap<(u8, &'a str), usize>,
    /// By urgency, rank and place.
    held: BTreeMap<(u8, u8, Option<&'a str>), Vec<RecordId>>,
    /// What has been let go, and is not gone. One that fails stays here until it is passed by.
    going: BTreeSet<RecordId>,
    /// Likewise, with their ranks, for those that linger.
    lingering: BTreeSet<(u8, RecordId)>,
    /// What has failed, and has not been passed by yet.
    failed: BTreeSet<RecordId>,
    /// What has been passed by, and all that stays for its sake.
    staying: BTreeSet<RecordId>,
    /// How many of those nothing else blocks, and were never let go.
    spared: usize,
}

impl<'a> Schedule<'a> {
    pub(super) fn new(order: DeletionOrder, turns: BTreeMap<RecordId, Turn<'a>>) -> Self {
        let mut left = BTreeMap::new();
        for (rank, place) in turns.values().filter_map(|it| Some((it.phase.rank, it.place?))) {
            *left.entry((rank, place)).or_default() += 1;
        }
        let placed = turns.iter().filter(|(_, turn)| turn.place.is_some());
        let urgency = order.lowest_ranks(placed.map(|(id, turn)| (turn.phase.rank, *id)));
        let (held, going, lingering, failed, staying, spared) = Default::default();
        Self { order, turns, urgency, left, held, going, lingering, failed, staying, spared }
    }

    /// The records that can go at once.
    pub(super) fn first(&mut self) -> Vec<RecordId> {
        self.admit(self.order.first())
    }

    /// Notes that `id` is gone, and returns the records that can go now.
    pub(super) fn gone(&mut self, id: RecordId) -> Vec<RecordId> {
        self.strike(id);
        let freed = self.order.gone(id);
        self.admit(freed)
    }

    /// Notes that `id` will not go.
    pub(super) fn failed(&mut self, id: RecordId) {
        self.failed.insert(id);
    }

    /// Once only failures hold things up, passes them by and returns the records that can go now.
    ///
    /// `upholders` is given records that stay and the others of their place, and picks from those.
    pub(super) fn pass_failures(
        &mut self,
        upholders: impl Fn(&[RecordId], &[RecordId]) -> Vec<RecordId>,
    ) -> Vec<RecordId> {
        if self.failed.is_empty() || !self.going.is_subset(&self.failed) {
            return Vec::new();
        }
        let mut newly = std::mem::take(&mut self.failed);
        while !newly.is_empty() {
            let mut needed: BTreeSet<_> =
                newly.iter().flat_map(|id| self.order.needs(*id)).collect();
            let mut places = BTreeMap::<_, Vec<_>>::new();
            for id in &newly {
                let Some(Turn { place: Some(place), .. }) = self.strike(*id) else { continue };
                places.entry(place).or_default().push(*id);
                // Nothing tells which of them its controller runs on, or lets plumb in.
                needed.extend(self.in_place(None));
            }
            for (place, staying) in places {
                needed.extend(upholders(&staying, &self.in_place(Some(place))));
            }
            self.staying.append(&mut newly);
            newly = &needed - &self.staying;
        }
        let held = std::mem::take(&mut self.held).into_values().flatten().collect();
        self.admit(held)
    }

    /// See [`DeletionOrder::break_circle`].
    pub(super) fn break_circle(&mut self) -> Option<RecordId> {
        self.order.break_circle().inspect(|id| self.let_go(*id))
    }

    /// How many records have not been let go.
    pub(super) fn blocked(&self) -> usize {
        self.order.blocked() + self.held.values().map(Vec::len).sum::<usize>() + self.spared
    }

    /// Takes a record out of the phases.
    fn strike(&mut self, id: RecordId) -> Option<Turn<'a>> {
        self.going.remove(&id);
        let turn = self.turns.remove(&id)?;
        if let Turn { place: Some(place), phase } = turn {
            self.lingering.remove(&(phase.rank, id));
            match self.left.get_mut(&(phase.rank, place)) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(self.left.remove(&(phase.rank, place))),
            }
        }
        Some(turn)
    }

    fn in_place(&self, place: Option<&str>) -> Vec<RecordId> {
        self.turns.iter().filter(|(_, turn)| turn.place == place).map(|(id, _)| *id).collect()
    }

    fn admit(&mut self, unneeded: Vec<RecordId>) -> Vec<RecordId> {
        let mut free = Vec::new();
        for id in unneeded {
            match self.turns.get(&id).filter(|it| !it.phase.lingers && !self.is_due(it)) {
                Some(turn) => {
                    let urgency = self.urgency.get(&id).copied().unwrap_or(u8::MAX);
                    self.held.entry((urgency, turn.phase.rank, turn.place)).or_default().push(id);
                }
                None if self.staying.contains(&id) => self.spared += 1,
                None => free.push(id),
            }
        }
        let turn = |rank, place| Turn { place, phase: Phase { rank, lingers: false } };
        let due = self.held.keys().filter(|(_, rank, place)| self.is_due(&turn(*rank, *place)));
        let due: Vec<_> = due.copied().collect();
        free.extend(due.iter().filter_map(|key| self.held.remove(key)).flatten());
        free.iter().for_each(|id| self.let_go(*id));

        if self.going.is_empty() {
            // What lingers may wait for held records of its own rank, but not of a later one.
            let latest = self.lingering.first().map_or(u8::MAX, |(rank, _)| *rank);
            let next = self.held.first_entry().filter(|it| it.key().0 <= latest);
            let early = next.map(|it| it.remove()).unwrap_or_default();
            early.iter().for_each(|id| self.let_go(*id));
            free.extend(early);
        }
        free
    }

    fn is_due(&self, turn: &Turn<'_>) -> bool {
        let mut earlier = self.left.keys().take_while(|(rank, _)| *rank < turn.phase.rank);
        !earlier.any(|(_, place)| turn.place.is_none_or(|own| own == *place))
    }

    fn let_go(&mut self, id: RecordId) {
        match self.turns.get(&id).filter(|turn| turn.phase.lingers) {
            Some(turn) => self.lingering.insert((turn.phase.rank, id)),
            None => self.going.insert(id),
        };
    }
}

#[cfg(test)]
mod tests;
