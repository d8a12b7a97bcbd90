//! One list, and what is still true of it.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use plumb_core::lock;
use serde_json::value::RawValue;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{Call, Key, Reflection};
use crate::cluster::{
    Api, Collection, Depth,
    changes::{Changes, Head},
};

/// As the server sent them, which takes a tenth of the memory of parsed objects.
type Copies = Mutex<HashMap<Key, Box<RawValue>>>;

pub(super) struct Listing {
    names: HashSet<Key>,
    copies: Arc<Copies>,
    /// Runs while there are copies.
    watch: Option<AbortOnDropHandle<()>>,
}

/// The objects that a command has asked for by name or written to. No list speaks for them.
#[derive(Default)]
pub(in crate::cluster) struct Touched {
    objects: Mutex<HashSet<String>>,
    /// Cancelled once a deletion may have taken any other objects with it.
    all: CancellationToken,
}

impl Touched {
    pub(in crate::cluster) fn note(&self, from: &Collection, name: &str) {
        lock(&self.objects).insert(Self::name(from, name));
    }

    pub(in crate::cluster) fn note_deletion(&self, from: &Collection, name: &str) {
        self.note(from, name);
        if from.kind.is("", "Namespace") || from.kind.is_definition() {
            self.all.cancel();
        }
    }

    fn has(&self, from: &Collection, name: &str) -> bool {
        self.all.is_cancelled() || lock(&self.objects).contains(&Self::name(from, name))
    }

    /// The same at every version of the kind.
    fn name(Collection { kind, namespace, .. }: &Collection, name: &str) -> String {
        format!("{kind} {} {name}", namespace.as_deref().unwrap_or_default())
    }
}

impl Listing {
    /// Lists a collection, and keeps copies of the `wanted` objects. `None` if it can't be listed.
    pub(super) async fn take(api: &Api, of: &Collection, wanted: HashSet<&Key>) -> Option<Self> {
        let (mut names, mut copies, mut is_whole) = (HashSet::new(), HashMap::new(), true);
        let depth = if wanted.is_empty() { Depth::Metadata } else { Depth::Whole };
        let shelve = |object: Box<RawValue>| {
            let Ok(Head { metadata }) = serde_json::from_str(object.get()) else {
                return is_whole = false;
            };
            let within = Collection { namespace: metadata.namespace, ..of.clone() };
            let is_touched = api.touched.has(&within, &metadata.name);
            let key = (within.namespace, metadata.name);
            if wanted.contains(&key) && !is_touched {
                copies.insert(key.clone(), object);
            }
            names.insert(key);
        };
        let version = api.list_each(of, depth, shelve).await.ok().filter(|_| is_whole)?;

        let changes = if copies.is_empty() { None } else { api.watch(of, &version).await };
        let copies = Arc::new(Mutex::new(if changes.is_some() { copies } else { HashMap::new() }));
        let watch =
            changes.map(|it| AbortOnDropHandle::new(tokio::spawn(weed(it, copies.clone()))));
        Some(Self { names, copies, watch })
    }

    pub(super) fn reflect(
        &mut self,
        touched: &Touched,
        from: &Collection,
        name: &str,
        call: Call,
    ) -> Reflection<Box<RawValue>> {
        let (key, mut copies) = ((from.namespace.clone(), name.to_owned()), lock(&self.copies));
        let copy = match call {
            Call::Early => copies.get(&key).cloned(),
            Call::Last => copies.remove(&key),
        };
        self.watch.take_if(|_| copies.is_empty());
        drop(copies);
        match copy {
            _ if touched.has(from, name) => Reflection::Unknown,
            Some(copy) => Reflection::Present(copy),
            None if self.names.contains(&key) => Reflection::Unknown,
            None => Reflection::Absent,
        }
    }
}

/// Drops each copy whose object changes, and all once that can no longer be told.
async fn weed(mut changes: Changes, copies: Arc<Copies>) {
    while let Some(changed) = changes.next().await {
        let mut copies = lock(&copies);
        copies.remove(&(changed.namespace, changed.name));
        if copies.is_empty() {
            break;
        }
    }
    lock(&copies).clear();
}
