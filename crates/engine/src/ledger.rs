//! Which record belongs to which goal. This is bookkeeping alone: no I/O and no waiting.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, hash_map},
    sync::Arc,
};

use plumb_core::{
    Map, Problem, Urn,
    event::Role,
    monitor::ResourceState,
    provider::{Desired, Identity},
};
use plumb_state::{Body, Entry, Life, Record, RecordId, Snapshot, Terms};

use crate::selection::Standing;

/// A record with its id.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub(crate) id: RecordId,
    pub(crate) record: Arc<Record>,
}

/// What the descendants and dependents of a declared resource need to know of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Declared {
    /// Its record; `None` if it does not exist, and this run is not to create it.
    pub(crate) id: Option<RecordId>,
    pub(crate) state: ResourceState,
    /// For an object: its checked inputs.
    pub(crate) desired: Option<Desired>,
    /// The URN that it was recorded under, if that was another.
    pub(crate) former_urn: Option<Urn>,
    /// The providers that it hands down, by package.
    pub(crate) providers: BTreeMap<String, Urn>,
    pub(crate) handed_down: Inheritance,
    pub(crate) standing: Standing,
    /// Whether this run replaces it.
    pub(crate) replaced: bool,
    /// For a remote component: its children, on which its dependents depend too.
    pub(crate) members: Vec<RecordId>,
    /// For a remote component: whether its children are not known yet.
    pub(crate) veiled: bool,
}

/// The options that a child takes from its parent unless it has its own.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Inheritance {
    pub(crate) protect: bool,
    pub(crate) retain_on_delete: bool,
    pub(crate) deleted_with: Option<RecordId>,
}

impl Inheritance {
    pub(crate) fn of(&Terms { protect, retain_on_delete, deleted_with, .. }: &Terms) -> Self {
        Self { protect, retain_on_delete, deleted_with }
    }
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
    /// `None` until the resource's step has succeeded.
    declared: HashMap<Urn, Option<Declared>>,
    claims: HashMap<Identity, Urn>,
    fates: HashMap<RecordId, Fate>,
    /// The records that the run has chosen to remove.
    pub(crate) doomed: BTreeSet<RecordId>,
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
            doomed: BTreeSet::new(),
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
            Entry::Memo(..) => true,
        };
        self.snapshot.apply(entry.clone());
        changes
    }

    pub(crate) fn declared_count(&self) -> usize {
        self.declared.len()
    }

    /// Takes a URN for one resource.
    pub(crate) fn declare(&mut self, urn: &Urn) -> Result<(), Problem> {
        match self.declared.entry(urn.clone()) {
            hash_map::Entry::Vacant(free) => {
                free.insert(None);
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

    /// Takes every recorded resource but the stack itself as declared, for a run with no program.
    pub(crate) fn declare_recorded(&mut self) {
        for (id, record) in self.snapshot.records.iter().filter(|(_, it)| !it.urn.is_root()) {
            let state = record.state().unwrap_or_default();
            let declared = Declared { id: Some(*id), state, ..Declared::default() };
            self.declared.insert(record.urn.clone(), Some(declared));
        }
    }

    /// A resource whose step has succeeded.
    pub(crate) fn declared(&self, urn: &Urn) -> Option<&Declared> {
        self.declared.get(urn)?.as_ref()
    }

    pub(crate) fn is_declared(&self, urn: &Urn) -> bool {
        self.declared.contains_key(urn)
    }

    /// The names of all resources that are declared, or were recorded.
    pub(crate) fn urns(&self) -> Vec<Urn> {
        self.declared.keys().chain(self.by_urn.keys()).cloned().collect()
    }

    /// The latest that is known of a resource.
    pub(crate) fn state_of(&self, urn: &Urn) -> Option<ResourceState> {
        let Some(declared) = self.declared(urn) else {
            return self.by_urn.get(urn)?.iter().rev().find_map(|id| self.get(*id)?.record.state());
        };
        // A component's outputs come after its answer.
        match declared.id.and_then(|id| self.get(id)) {
            Some(found)
                if matches!(found.record.body, Body::Component { .. })
                    && declared.state.outputs.is_empty() =>
            {
                found.record.state()
            }
            _ => Some(declared.state.clone()),
        }
    }

    /// Notes that the resource's step has succeeded.
    pub(crate) fn complete(&mut self, urn: &Urn, declared: Declared) {
        self.declared.insert(urn.clone(), Some(declared));
    }

    /// Notes that a component has failed after all, so that its dependents are skipped.
    pub(crate) fn withdraw(&mut self, urn: &Urn) {
        self.declared.insert(urn.clone(), None);
    }

    pub(crate) fn add_members<'a>(&mut self, urn: &Urn, children: impl Iterator<Item = &'a Urn>) {
        let children = children.filter_map(|child| self.declared(child));
        let children: Vec<_> = children.map(|child| (child.id, child.standing)).collect();
        if let Some(Some(declared)) = self.declared.get_mut(urn) {
            declared.members = children.iter().filter_map(|(id, _)| *id).collect();
            // What depends on the component depends on each of them.
            declared.standing.targeted |= children.iter().any(|(_, it)| it.targeted);
            declared.standing.excluded |= children.iter().any(|(_, it)| it.excluded);
        }
    }

    /// Notes the outputs that a remote component is answered with, which not every run records.
    pub(crate) fn answer(&mut self, urn: &Urn, outputs: Arc<Map>) {
        if let Some(Some(declared)) = self.declared.get_mut(urn) {
            declared.state.outputs = outputs;
        }
    }

    pub(crate) fn veil(&mut self, urn: &Urn) {
        if let Some(Some(declared)) = self.declared.get_mut(urn) {
            declared.veiled = true;
        }
    }

    /// The newest record under the first of `urns` that has one of this sort.
    pub(crate) fn named(&self, urns: &[Urn], role: Role) -> Option<Found> {
        let ids =
            urns.iter().filter_map(|urn| self.by_urn.get(urn)).flat_map(|ids| ids.iter().rev());
        ids.filter_map(|id| self.get(*id)).find(|found| found.record.role() == role)
    }

    /// The record of an object, whatever it is called.
    pub(crate) fn holder(&self, identity: &Identity) -> Option<Found> {
        self.get(*self.by_identity.get(identity)?).filter(|it| it.record.life().is_some())
    }

    /// Reserves an object for `urn`, and picks the record that its step starts from.
    ///
    /// The object's own record comes before the `named` one, so that renaming a resource leaves
    /// its object alone.
    pub(crate) fn claim(
        &mut self,
        urn: &Urn,
        identity: Option<&Identity>,
        named: Option<RecordId>,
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
        let Some(named) = named.and_then(|id| self.get(id)) else { return Ok(None) };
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

    /// Keeps a record for `urn`, unless another resource has taken it.
    pub(crate) fn hold(&mut self, id: RecordId, urn: &Urn) -> bool {
        let is_free = !matches!(self.fate(id), Some(Fate::Kept(keeper)) if keeper != urn);
        if is_free {
            self.keep(id, urn);
        }
        is_free
    }

    /// Gives up the record of a replaced object, unless another resource has taken it meanwhile.
    pub(crate) fn replace(&mut self, id: RecordId, urn: &Urn) -> bool {
        let is_ours = self.hold(id, urn);
        if is_ours {
            self.fates.insert(id, Fate::Replaced);
        }
        is_ours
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

    /// The records that no resource has come for yet.
    pub(crate) fn undecided(&self) -> Vec<Found> {
        let ids = self.snapshot.records.keys().filter(|id| self.fate(**id).is_none());
        ids.filter_map(|id| self.get(*id)).collect()
    }
}

fn both_claim(what: &str, first: &Urn, second: &Urn) -> Problem {
    Problem::new(format!("two resources claim {what}"))
        .detail(format!("{first}\n{second}"))
        .detail("Nothing was written for the second.")
}
