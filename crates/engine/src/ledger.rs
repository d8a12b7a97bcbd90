//! Which record belongs to which goal. This is bookkeeping alone: no I/O and no waiting.

use std::{
    collections::{BTreeMap, HashMap, hash_map},
    sync::Arc,
};

use plumb_core::{Problem, Urn, event::Role, provider::Identity};
use plumb_state::{Entry, Life, Record, RecordId, Snapshot};

/// A record with its id.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub(crate) id: RecordId,
    pub(crate) record: Arc<Record>,
}

/// What the descendants and dependents of a declared resource need to know of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Declared {
    /// Its record, once its step has succeeded.
    pub(crate) id: Option<RecordId>,
    /// The URN that it was recorded under, if that was another.
    pub(crate) former_urn: Option<Urn>,
    /// The providers that it hands down, by package.
    pub(crate) providers: BTreeMap<String, Urn>,
}

/// What this run has decided about a record. One with no fate is no longer declared.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fate {
    /// It belongs to this resource.
    Kept(Urn),
    /// Another object has taken its place.
    Replaced,
}

pub(crate) struct Ledger {
    snapshot: Snapshot,
    next_id: RecordId,
    /// The records that the run began with, oldest first.
    by_urn: HashMap<Urn, Vec<RecordId>>,
    by_identity: HashMap<Identity, RecordId>,
    declared: HashMap<Urn, Declared>,
    claims: HashMap<Identity, Urn>,
    fates: HashMap<RecordId, Fate>,
}

impl Ledger {
    pub(crate) fn new(snapshot: Snapshot) -> Self {
        let (mut by_urn, mut by_identity) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (id, record) in &snapshot.records {
            by_urn.entry(record.urn.clone()).or_default().push(*id);
            if let Some(identity) = record.life().and_then(Life::identity) {
                by_identity.insert(identity.clone(), *id);
            }
        }
        Self {
            next_id: snapshot.next_id(),
            snapshot,
            by_urn,
            by_identity,
            declared: HashMap::new(),
            claims: HashMap::new(),
            fates: HashMap::new(),
        }
    }

    pub(crate) fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub(crate) fn get(&self, id: RecordId) -> Option<Found> {
        self.snapshot.records.get(&id).map(|record| Found { id, record: record.clone() })
    }

    /// Makes a change, and says whether it was one.
    pub(crate) fn apply(&mut self, entry: &Entry) -> bool {
        let changes = match entry {
            Entry::Put(id, record) => self.snapshot.records.get(id) != Some(record),
            Entry::Remove(id) => self.snapshot.records.contains_key(id),
        };
        self.snapshot.apply(entry.clone());
        changes
    }

    /// Takes a URN for one resource.
    pub(crate) fn declare(&mut self, urn: &Urn) -> Result<(), Problem> {
        match self.declared.entry(urn.clone()) {
            hash_map::Entry::Vacant(free) => {
                free.insert(Declared::default());
                Ok(())
            }
            hash_map::Entry::Occupied(_) => {
                Err(Problem::new(format!("duplicate resource URN `{urn}`"))
                    .detail(format!(
                        "The program declares two resources of this type named `{}`.",
                        urn.name()
                    ))
                    .hint("give one of them another name"))
            }
        }
    }

    pub(crate) fn declared(&self, urn: &Urn) -> Option<&Declared> {
        self.declared.get(urn)
    }

    /// Notes that the resource's step has succeeded.
    pub(crate) fn complete(&mut self, urn: &Urn, declared: Declared) {
        self.declared.insert(urn.clone(), declared);
    }

    /// The newest record under the first of `urns` that has one of this sort.
    pub(crate) fn named(&self, urns: &[Urn], role: Role) -> Option<Found> {
        let ids =
            urns.iter().filter_map(|urn| self.by_urn.get(urn)).flat_map(|ids| ids.iter().rev());
        ids.filter_map(|id| self.get(*id)).find(|found| found.record.role() == role)
    }

    /// The record of an object, whatever it is called.
    pub(crate) fn holder(&self, identity: &Identity) -> Option<Found> {
        self.get(*self.by_identity.get(identity)?)
    }

    /// Reserves an object for `urn`, and picks the record that its step starts from.
    ///
    /// The object's own record comes before the `named` one, so that renaming a resource leaves
    /// its object alone.
    pub(crate) fn claim(
        &mut self,
        urn: &Urn,
        identity: Option<&Identity>,
        named: Option<Found>,
    ) -> Result<Option<Found>, Problem> {
        if let Some(identity) = identity {
            let claimant = self.claims.entry(identity.clone()).or_insert_with(|| urn.clone());
            if claimant != urn {
                return Err(both_claim(&identity.name, claimant, urn)
                    .hint("declare it once, or give one of them another name"));
            }
            if let Some(holder) = self.holder(identity) {
                self.keep(holder.id, urn);
                return Ok(Some(holder));
            }
        }
        let Some(named) = named else { return Ok(None) };
        let has_identity = named.record.life().and_then(Life::identity).is_some();
        match self.fates.get(&named.id) {
            // Its old object has gone to another resource, so this one starts afresh.
            Some(Fate::Kept(_)) if has_identity => Ok(None),
            Some(Fate::Kept(other)) => {
                Err(both_claim(&format!("the record of `{}`", named.record.urn), other, urn)
                    .hint("remove the alias from one of them"))
            }
            // Its old object stays free for another resource to take.
            _ if has_identity && identity.is_some() => Ok(Some(named)),
            _ => {
                self.keep(named.id, urn);
                Ok(Some(named))
            }
        }
    }

    pub(crate) fn keep(&mut self, id: RecordId, urn: &Urn) {
        self.fates.insert(id, Fate::Kept(urn.clone()));
    }

    /// Gives up the record of a replaced object, unless another resource has taken it meanwhile.
    pub(crate) fn replace(&mut self, id: RecordId, urn: &Urn) {
        if !matches!(self.fates.get(&id), Some(Fate::Kept(keeper)) if keeper != urn) {
            self.fates.insert(id, Fate::Replaced);
        }
    }

    /// An id for a new record of `urn`.
    pub(crate) fn allocate(&mut self, urn: &Urn) -> RecordId {
        let id = self.next_id;
        self.next_id.0 += 1;
        self.keep(id, urn);
        id
    }

    pub(crate) fn fate(&self, id: RecordId) -> Option<&Fate> {
        self.fates.get(&id)
    }

    /// The records that no resource has kept.
    pub(crate) fn doomed(&self) -> BTreeMap<RecordId, Arc<Record>> {
        let records = self.snapshot.records.iter();
        let doomed = records.filter(|(id, _)| !matches!(self.fate(**id), Some(Fate::Kept(_))));
        doomed.map(|(id, record)| (*id, record.clone())).collect()
    }
}

fn both_claim(what: &str, first: &Urn, second: &Urn) -> Problem {
    Problem::new(format!("two resources claim {what}"))
        .detail(format!("{first}\n{second}"))
        .detail("Nothing was written for the second.")
}
