//! The model: one record per resource.

use std::{collections::BTreeMap, sync::Arc};

use plumb_core::{
    Map, Secret, Urn, Value,
    event::Role,
    hook::Bindings,
    monitor::{ResourceState, Timeouts},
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
    /// The options that must outlast the program.
    pub terms: Terms,
    /// What it is.
    pub body: Body,
}

/// The options of a resource that a later run needs, even one in which it is not declared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Terms {
    /// Whether deleting it is an error.
    #[serde(skip_serializing_if = "is_default")]
    pub protect: bool,
    /// Whether its object stays when the record goes.
    #[serde(skip_serializing_if = "is_default")]
    pub retain_on_delete: bool,
    /// The record whose deletion takes this one's object with it.
    #[serde(skip_serializing_if = "is_default")]
    pub deleted_with: Option<RecordId>,
    /// The records whose replacement replaces this one.
    #[serde(skip_serializing_if = "is_default")]
    pub replace_with: Vec<RecordId>,
    /// How long each kind of step may take.
    #[serde(skip_serializing_if = "is_default")]
    pub timeouts: Timeouts,
    /// Its hooks.
    #[serde(skip_serializing_if = "is_default")]
    pub hooks: Bindings,
    /// The outputs to keep secret.
    #[serde(skip_serializing_if = "is_default")]
    pub secret_outputs: Vec<String>,
    /// The paths of its `ignoreChanges`, where a change is no drift.
    #[serde(skip_serializing_if = "is_default")]
    pub ignored: Vec<String>,
    /// The id that it was imported by, while the program still gives it.
    #[serde(skip_serializing_if = "is_default")]
    pub import: Option<String>,
    /// The dependencies that each input came from.
    #[serde(skip_serializing_if = "is_default")]
    pub sources: BTreeMap<String, Vec<RecordId>>,
    /// Its `replacementTrigger`. It may be secret, so it is stored apart from the rest.
    #[serde(skip)]
    pub trigger: Value,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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
        /// How far it has come.
        life: Life,
    },
    /// An object that is only read, and never deleted.
    External {
        /// The provider that reaches it.
        provider: RecordId,
        /// The object as last read.
        object: Object,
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
    /// It was deleted to make way for a replacement, which is yet to be created.
    Deleted,
}

impl Life {
    /// Which object this is, or is meant to be.
    pub fn identity(&self) -> Option<&Identity> {
        match self {
            Self::Creating(desired) => desired.identity.as_ref(),
            Self::Created(object, _) => object.identity.as_ref(),
        }
    }

    /// Its inputs and identity.
    pub fn as_desired(&self) -> Desired {
        Desired { inputs: self.inputs().clone(), identity: self.identity().cloned() }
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
            Body::External { .. } => Role::External,
        }
    }

    /// How far the object has come, if this is the record of one.
    pub fn life(&self) -> Option<&Life> {
        match &self.body {
            Body::Managed { life, .. } => Some(life),
            _ => None,
        }
    }

    /// Its object as last seen, whether that is managed or only read.
    pub fn object(&self) -> Option<&Object> {
        match &self.body {
            Body::Managed { life: Life::Created(object, _), .. }
            | Body::External { object, .. } => Some(object),
            _ => None,
        }
    }

    /// Its inputs. A component has none.
    pub fn inputs(&self) -> Option<&Arc<Map>> {
        match &self.body {
            Body::Component { .. } => None,
            Body::Provider { inputs, .. } => Some(inputs),
            Body::Managed { life, .. } => Some(life.inputs()),
            Body::External { object, .. } => Some(&object.inputs),
        }
    }

    /// What a program would learn of it. An open intent to create has nothing to tell.
    pub fn state(&self) -> Option<ResourceState> {
        let (id, outputs) = match &self.body {
            Body::Component { outputs } => (None, outputs),
            Body::Provider { id, inputs, .. } => (Some(id), inputs),
            Body::Managed { life: Life::Creating(_), .. } => return None,
            Body::Managed { life: Life::Created(object, _), .. }
            | Body::External { object, .. } => (Some(&object.id), &object.outputs),
        };
        Some(ResourceState::new(id.cloned(), outputs.clone()))
    }

    /// The provider that reaches its object, if it has one.
    pub fn provider(&self) -> Option<RecordId> {
        match self.body {
            Body::Managed { provider, .. } | Body::External { provider, .. } => Some(provider),
            Body::Component { .. } | Body::Provider { .. } => None,
        }
    }

    /// Every record that must outlive this one: its parent, provider and dependencies.
    pub fn needs(&self) -> impl Iterator<Item = RecordId> {
        let single = [self.parent, self.provider(), self.terms.deleted_with];
        single.into_iter().flatten().chain(self.dependencies.iter().copied())
    }
}

/// One change to a [`Snapshot`].
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// Adds or overwrites a record.
    Put(RecordId, Arc<Record>),
    /// Forgets a record.
    Remove(RecordId),
    /// Sets the memo with this key, or forgets it.
    Memo(String, Option<Secret<Arc<str>>>),
}

/// All the records of a stack at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// The records, oldest first.
    pub records: BTreeMap<RecordId, Arc<Record>>,
    /// What providers remember beside them, by key.
    pub memos: BTreeMap<String, Secret<Arc<str>>>,
}

impl Snapshot {
    /// Makes one change.
    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Put(id, record) => drop(self.records.insert(id, record)),
            Entry::Remove(id) => drop(self.records.remove(&id)),
            Entry::Memo(key, Some(text)) => drop(self.memos.insert(key, text)),
            Entry::Memo(key, None) => drop(self.memos.remove(&key)),
        }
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
