//! Which stacks read which others' outputs.
//!
//! The truth is each stack's `StackReference` records. Notes say only whose records are worth a
//! look, so one too many is harmless, and one is written before its record is.

mod deletions;
mod neighbours;
mod order;
mod reading;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use futures::future::try_join_all;
use plumb_core::{Map, Problem, ProjectName, StackName};
use plumb_state::{Notes, Snapshot, Store};
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    neighbours::Neighbours,
    reading::{changed_outputs, references},
};
use super::Stacks;

/// A stack of any project in the backend.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StackId {
    pub(crate) project: ProjectName,
    pub(crate) stack: StackName,
}

impl StackId {
    /// The stack that a `StackReference` in `project` means by `name`.
    fn named(name: &str, project: &ProjectName) -> Option<Self> {
        let (project, stack) = super::references::parse(name, project).ok()?;
        Some(Self { project, stack })
    }

    fn key(&self) -> String {
        format!("{}={}", self.project, self.stack)
    }
}

impl fmt::Display for StackId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.project, self.stack)
    }
}

/// Stacks, in a sentence.
pub(crate) fn listed<'a>(stacks: impl IntoIterator<Item = &'a StackId>) -> String {
    stacks.into_iter().map(StackId::to_string).collect::<Vec<_>>().join(", ")
}

/// Names a stack that may read the one in whose folder of notes it lies.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Note {
    project: String,
    stack: String,
}

/// A stack whose records show that it reads another's outputs.
pub(crate) struct Reader {
    pub(crate) id: StackId,
    has_resources: bool,
    /// The outputs as it last read them, with a mask for each secret.
    read: Arc<Map>,
}

/// One stack's place among the others of its backend.
#[derive(Clone)]
pub(crate) struct Graph {
    store: Store,
    pub(crate) own: StackId,
}

impl Stacks {
    pub(crate) fn graph(&self, stack: &StackName) -> Graph {
        let own = StackId { project: self.project.name.clone(), stack: stack.clone() };
        Graph { store: self.store().clone(), own }
    }
}

impl Graph {
    /// Notes every reference that the stack's `records` have.
    pub(crate) async fn index(&self, records: &Snapshot) -> Result<(), Problem> {
        let read = references(records, &self.own.project);
        try_join_all(read.keys().map(|owner| self.note(owner))).await.map(drop)
    }

    /// Removes the notes that the `old` records needed and the `new` ones, now stored, do not.
    pub(crate) async fn prune(&self, old: &Snapshot, new: &Snapshot) {
        let [old, new] = [old, new].map(|it| references(it, &self.own.project));
        for owner in old.keys().filter(|it| !new.contains_key(it)) {
            // One that stays does no harm.
            let _ = self.notes(owner).remove(&self.own.key()).await;
        }
    }

    /// The stacks that read this one's outputs, sorted.
    pub(crate) async fn readers(&self) -> Result<Vec<Reader>, Problem> {
        self.readers_of(&self.own).await
    }

    /// The stacks with resources that read this one, also by way of others. Each comes before those
    /// that it reads.
    pub(crate) async fn dependents(&self) -> Result<Vec<StackId>, Problem> {
        let (mut edges, mut with_resources) = (BTreeMap::new(), BTreeSet::new());
        let mut queue = vec![self.own.clone()];
        while let Some(owner) = queue.pop() {
            if edges.contains_key(&owner) {
                continue;
            }
            let readers = self.readers_of(&owner).await?;
            with_resources
                .extend(readers.iter().filter(|it| it.has_resources).map(|it| it.id.clone()));
            let readers: Vec<_> = readers.into_iter().map(|it| it.id).collect();
            queue.extend(readers.iter().cloned());
            edges.insert(owner, readers);
        }
        let order = order::readers_first(&self.own, &edges).into_iter();
        Ok(order.filter(|it| with_resources.contains(it)).cloned().collect())
    }

    async fn note(&self, owner: &StackId) -> Result<(), Problem> {
        let (notes, key) = (self.notes(owner), self.own.key());
        if matches!(notes.get::<Note>(&key).await, Ok(Some(_))) {
            return Ok(());
        }
        let StackId { project, stack } = &self.own;
        notes.put(&key, &Note { project: project.to_string(), stack: stack.to_string() }).await
    }

    async fn readers_of(&self, owner: &StackId) -> Result<Vec<Reader>, Problem> {
        let (names, mut noted) = (self.names_of(owner).await?, BTreeSet::new());
        for name in &names {
            for Note { project, stack } in self.notes(name).all().await? {
                noted.insert(StackId { project: project.parse()?, stack: stack.parse()? });
            }
        }
        noted.remove(owner);
        let readers = try_join_all(noted.into_iter().map(|id| self.confirm(id, &names))).await?;
        Ok(readers.into_iter().flatten().collect())
    }

    /// Its name, and its former ones that no other stack has taken.
    async fn names_of(&self, owner: &StackId) -> Result<Vec<StackId>, Problem> {
        let stored = self.store.stack(&owner.project, &owner.stack).read().await?;
        let mut names = vec![owner.clone()];
        for former in stored.map(|it| it.header.formerly).unwrap_or_default() {
            let former = StackId { project: owner.project.clone(), stack: former.parse()? };
            if !self.store.stack(&former.project, &former.stack).exists().await? {
                names.push(former);
            }
        }
        Ok(names)
    }

    /// The stack `id`, if its records refer to one of `names`.
    async fn confirm(&self, id: StackId, names: &[StackId]) -> Result<Option<Reader>, Problem> {
        let stored = self.store.stack(&id.project, &id.stack).read().await;
        let records = stored.and_then(|it| it.map(|it| it.open_masked()).transpose());
        let records = records.map_err(|why| Problem {
            message: format!("cannot tell what the stack {id} depends on: {}", why.message),
            ..why
        })?;
        let records = records.unwrap_or_default();
        let mut references = references(&records, &id.project);
        let has_resources = records.records.values().any(|it| it.life().is_some());
        let read = names.iter().find_map(|name| references.remove(name));
        Ok(read.map(|read| Reader { id, has_resources, read }))
    }

    fn notes(&self, owner: &StackId) -> Notes {
        self.store.notes("readers").within(&owner.key())
    }
}
