//! Adds the order that providers imply to the one that the program states, which always wins.
//!
//! A record that nothing needs any more is held until its phase has come. If that would leave
//! nothing to do, the held records that stand in the way of the earliest phase go out of turn.

use std::collections::{BTreeMap, BTreeSet};

use plumb_core::provider::Phase;
use plumb_state::RecordId;

use super::order::DeletionOrder;

/// The rank of an object that is in no place.
const OUTSIDE: u8 = 1;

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
    /// What has been let go, and is not gone. One that fails stays here.
    going: BTreeSet<RecordId>,
    /// Likewise, with their ranks, for those that linger.
    lingering: BTreeSet<(u8, RecordId)>,
}

impl<'a> Schedule<'a> {
    pub(super) fn new(order: DeletionOrder, turns: BTreeMap<RecordId, Turn<'a>>) -> Self {
        let mut left = BTreeMap::new();
        for (rank, place) in turns.values().filter_map(|it| Some((it.phase.rank, it.place?))) {
            *left.entry((rank, place)).or_default() += 1;
        }
        let placed = turns.iter().filter(|(_, turn)| turn.place.is_some());
        let urgency = order.lowest_ranks(placed.map(|(id, turn)| (turn.phase.rank, *id)));
        let (held, going, lingering) = Default::default();
        Self { order, turns, urgency, left, held, going, lingering }
    }

    /// The records that can go at once.
    pub(super) fn first(&mut self) -> Vec<RecordId> {
        self.admit(self.order.first())
    }

    /// Notes that `id` is gone, and returns the records that can go now.
    pub(super) fn gone(&mut self, id: RecordId) -> Vec<RecordId> {
        self.going.remove(&id);
        if let Some(Turn { place: Some(place), phase }) = self.turns.remove(&id) {
            self.lingering.remove(&(phase.rank, id));
            match self.left.get_mut(&(phase.rank, place)) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(self.left.remove(&(phase.rank, place))),
            }
        }
        let freed = self.order.gone(id);
        self.admit(freed)
    }

    /// See [`DeletionOrder::break_circle`].
    pub(super) fn break_circle(&mut self) -> Option<RecordId> {
        self.order.break_circle().inspect(|id| self.let_go(*id))
    }

    /// How many records have not been let go.
    pub(super) fn blocked(&self) -> usize {
        self.order.blocked() + self.held.values().map(Vec::len).sum::<usize>()
    }

    fn admit(&mut self, unneeded: Vec<RecordId>) -> Vec<RecordId> {
        let mut free = Vec::new();
        for id in unneeded {
            match self.turns.get(&id).filter(|it| !it.phase.lingers && !self.is_due(it)) {
                Some(turn) => {
                    let urgency = self.urgency.get(&id).copied().unwrap_or(u8::MAX);
                    self.held.entry((urgency, turn.phase.rank, turn.place)).or_default().push(id);
                }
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
mod tests {
    use super::*;

    /// The waves in which records go. Each is a letter, a place (`-` for none), a rank and the
    /// letters that it needs. `v` lingers until `p` is gone.
    fn waves(records: &str) -> String {
        let id = |letter: u8| RecordId(letter.into());
        let records = || records.split(' ').map(|it| (id(it.as_bytes()[0]), it));
        let needs = records().map(|(own, it)| (own, it.bytes().skip(3).map(id).collect()));
        let turns = records().map(|(own, it)| {
            let phase = Phase { rank: it[2..3].parse().unwrap(), lingers: own == id(b'v') };
            (own, Turn::new(Some((&it[1..2], phase)).filter(|it| it.0 != "-")))
        });
        let mut schedule = Schedule::new(DeletionOrder::new(needs), turns.collect());
        let (mut going, mut waves) = (BTreeSet::from_iter(schedule.first()), Vec::new());
        loop {
            let is_mounted = schedule.turns.contains_key(&id(b'p'));
            let wave: Vec<_> = going.extract_if(.., |it| *it != id(b'v') || !is_mounted).collect();
            if wave.is_empty() {
                assert_eq!((schedule.blocked(), going.len()), (0, 0));
                return waves.join(" ");
            }
            going.extend(wave.iter().flat_map(|it| schedule.gone(*it)));
            waves.push(wave.iter().map(|it| char::from(it.0 as u8)).collect::<String>());
        }
    }

    #[test]
    fn phases_order_what_the_program_leaves_open() {
        for (case, records, expected) in [
            ("by rank", "aA4 bA2 cA0 dA0", "cd b a"),
            ("each place by itself", "aA0 bA2 cB2", "ac b"),
            ("what is in no place follows the first rank", "aA0 bA2 n-0", "a bn"),
            ("unless it needs that", "aA0 bA2 n-0a", "n a b"),
            ("only what is in the way goes early, and late", "aA0 bA0 cA2b dA2", "a c b d"),
            ("also through another place", "aA0 bB2a cA4b dA2", "c b a d"),
            ("a claim outlasts its pod, and not its driver", "vA2 pA2 dA3 aA0", "a p v d"),
            ("a claim does not block its pod's dependents", "vA2 pA2 cA4p dA3", "c p v d"),
            ("nor its pod, if it needs an earlier rank", "aA0 vA2a pA2 dA3", "p v a d"),
        ] {
            assert_eq!(waves(records), expected, "{case}");
        }
    }
}
