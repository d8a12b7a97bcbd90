//! Answers the reads of many objects from a few lists.
//!
//! A copy is as good as a read of its own only while nothing has happened to its object. So it is
//! dropped when a watch tells of a change, when that watch ends, and when this command asks for the
//! object by name or writes to it. That an object is absent is only ever a guess: it saves the look
//! before a creation, which the server refuses if the name is taken.

mod demand;
mod listing;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use plumb_core::lock;
use serde_json::{Value as Json, value::RawValue};

pub(super) use self::listing::Touched;
use self::{demand::Demand, listing::Listing};
use super::{Api, Collection, api::parse};
use crate::object::address::{Address, Kind};

/// An object's namespace and name.
pub(crate) type Key = (Option<String>, String);

/// What the lists say of an object.
pub(crate) enum Reflection<T = Json> {
    Present(T),
    /// It was not there when its collection was listed.
    Absent,
    /// The server must be asked.
    Unknown,
}

/// Whether an object is expected to be asked for again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Call {
    Early,
    Last,
}

pub(crate) struct Mirror {
    api: Api,
    /// Holding the inner lock makes concurrent reads share one list.
    kinds: Mutex<HashMap<Kind, Arc<tokio::sync::Mutex<Shelf>>>>,
}

/// What is known of one kind.
#[derive(Default)]
struct Shelf {
    demand: Demand,
    /// By namespace. `None` stands for the whole cluster.
    scopes: HashMap<Option<String>, Scope>,
}

enum Scope {
    /// It has this many objects.
    Measured(usize),
    Listed(Listing),
    /// It can't be counted or listed, as a rule for lack of rights.
    Closed,
}

impl Mirror {
    pub(crate) fn new(api: Api) -> Self {
        Self { api, kinds: Mutex::default() }
    }

    /// `expected` names the objects of the kind that are likely to be asked for. It is called once.
    pub(crate) async fn look(
        &self,
        address: &Address,
        from: &Collection,
        call: Call,
        expected: impl FnOnce() -> HashSet<Key>,
    ) -> Reflection {
        match self.fetch(address, from, call, expected).await {
            Reflection::Present(copy) => match parse(copy.get().as_bytes()) {
                Ok(Json::Object(mut object)) => {
                    // A list of a built-in kind says these once, for all its items.
                    object.insert("apiVersion".into(), from.kind.api_version().into());
                    object.insert("kind".into(), from.kind.name.as_str().into());
                    Reflection::Present(object.into())
                }
                _ => Reflection::Unknown,
            },
            Reflection::Absent => Reflection::Absent,
            Reflection::Unknown => Reflection::Unknown,
        }
    }

    async fn fetch(
        &self,
        address: &Address,
        from: &Collection,
        call: Call,
        expected: impl FnOnce() -> HashSet<Key>,
    ) -> Reflection<Box<RawValue>> {
        let shelf = lock(&self.kinds).entry(from.kind.clone()).or_default().clone();
        let Shelf { demand, scopes } = &mut *shelf.lock().await;
        for namespace in demand.note(&address.namespace, expected) {
            let whole = Collection { namespace: namespace.clone(), ..from.clone() };
            if !scopes.contains_key(&namespace) {
                let objects = self.api.measure(&whole).await.ok().and_then(|it| it.objects);
                scopes.insert(namespace.clone(), objects.map_or(Scope::Closed, Scope::Measured));
            }
            let Some(scope) = scopes.get_mut(&namespace) else { continue };
            if matches!(*scope, Scope::Measured(objects) if demand.justifies(&namespace, objects)) {
                let listing = Listing::take(&self.api, &whole, demand.expected(&namespace)).await;
                *scope = listing.map_or(Scope::Closed, Scope::Listed);
            }
            if let Scope::Listed(listing) = scope {
                return listing.reflect(&self.api.touched, from, &address.name, call);
            }
        }
        Reflection::Unknown
    }
}
