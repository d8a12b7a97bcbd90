//! The model: one record per resource.

use std::{collections::BTreeMap, sync::Arc};

use plumb_core::{
    Map, Urn,
    event::Role,
    monitor::Timeouts,
    provider::{Desired, Identity, Object},
};
use serde::{Deserialize, Serialize};

/// Names a record for its whole life. Later records have higher ids.
///
/// Records refer to each other by id and not by URN. So a rename touches one record, and the old
/// and new objects of a replacement each keep their own dependents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RecordId(pub u64);

/// What is known of one resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Its name. A replaced object that still awaits deletion shares its successor's.
    pub urn: Urn,
    /// Its parent.
    pub parent: Option<RecordId>,
    /// What it must be removed before. An id that has no record any more means nothing.
    pub dependencies: Vec<RecordId>,
    /// What it is.
    pub body: Body,
}

/// The part of a record that depends on the sort of resource.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// A grouping, or the stack itself.
    Component {
        /// What the program registered for it.
        outputs: Arc<Map>,
    },
    /// The settings of a provider.
    Provider {
        /// The id that programs see.
        id: String,
        /// Its settings.
        inputs: Arc<Map>,
        /// Whether it was made from the stack's configuration.
        default: bool,
    },
    /// A real object.
    Managed {
        /// The provider that reaches it.
        provider: RecordId,
        /// The program's `customTimeouts`, which a deletion needs when the program is gone.
        timeouts: Timeouts,
        /// How far it has come.
        life: Life,
    },
}

/// How far an object has come.
#[derive(Clone, Debug, PartialEq)]
pub enum Life {
    /// An open intent: its creation was begun, and only its provider can tell whether it exists.
    Creating(Desired),
    /// It was created.
    Created(Object, Condition),
}

/// What is known of an object since its last write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Condition {
    /// It was seen ready.
    Ready,
    /// It was written, and not yet seen ready.
    Unready,
    /// An open intent: an update or a deletion was begun, and its result is not known.
    Interrupted,
}

impl Life {
    /// Which object this is, or is meant to be.
    pub fn identity(&self) -> Option<&Identity> {
        match self {
            Self::Creating(desired) => desired.identity.as_ref(),
            Self::Created(object, _) => object.identity.as_ref(),
        }
    }

    /// The inputs that were applied, or were about to be.
    pub fn inputs(&self) -> &Arc<Map> {
        match self {
            Self::Creating(desired) => &desired.inputs,
            Self::Created(object, _) => &object.inputs,
        }
    }
}

impl Record {
    /// The sort of resource.
    pub fn role(&self) -> Role {
        match self.body {
            Body::Component { .. } => Role::Component,
            Body::Provider { default: false, .. } => Role::Provider,
            Body::Provider { default: true, .. } => Role::DefaultProvider,
            Body::Managed { .. } => Role::Managed,
        }
    }

    /// How far the object has come, if this is the record of one.
    pub fn life(&self) -> Option<&Life> {
        match &self.body {
            Body::Managed { life, .. } => Some(life),
            _ => None,
        }
    }

    /// Its inputs. A component has none.
    pub fn inputs(&self) -> Option<&Arc<Map>> {
        match &self.body {
            Body::Component { .. } => None,
            Body::Provider { inputs, .. } => Some(inputs),
            Body::Managed { life, .. } => Some(life.inputs()),
        }
    }

    /// Every record that must outlive this one: its parent, provider and dependencies.
    pub fn needs(&self) -> impl Iterator<Item = RecordId> {
        let provider = match self.body {
            Body::Managed { provider, .. } => Some(provider),
            _ => None,
        };
        self.parent.into_iter().chain(provider).chain(self.dependencies.iter().copied())
    }
}

/// One change to a [`Snapshot`].
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// Adds or overwrites a record.
    Put(RecordId, Arc<Record>),
    /// Forgets a record.
    Remove(RecordId),
}

/// All the records of a stack at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// The records, oldest first.
    pub records: BTreeMap<RecordId, Arc<Record>>,
}

impl Snapshot {
    /// Makes one change.
    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Put(id, record) => self.records.insert(id, record),
            Entry::Remove(id) => self.records.remove(&id),
        };
    }

    /// The lowest id above all that are in use, also by references to removed records.
    pub fn next_id(&self) -> RecordId {
        let used = self.records.iter().flat_map(|(id, record)| record.needs().chain([*id]));
        RecordId(used.max().map_or(1, |id| id.0 + 1))
    }

    /// The stack's outputs, as of the last update that succeeded.
    pub fn outputs(&self) -> Arc<Map> {
        let root = self.records.values().rev().find(|record| record.urn.is_root());
        match root.map(|record| &record.body) {
            Some(Body::Component { outputs }) => outputs.clone(),
            _ => Arc::default(),
        }
    }
}
