//! Reads that a list may answer, so that requests grow with kinds and not with objects.

use std::collections::HashSet;

use plumb_core::provider::{Failure, Object};
use serde_json::Value as Json;

use super::{Session, seat, uid};
use crate::{
    cluster::{Call, Key, Mirror, Reflection},
    object::address::Address,
};

impl Session<'_> {
    /// As [`Self::read_as`], for a plan or a refresh. A write that follows has its own preconditions.
    pub(super) async fn look_at(
        &self,
        object: &Object,
        address: &Address,
        call: Call,
    ) -> Result<Option<Json>, Failure> {
        let recorded = || self.recorded_like(address, |_| true);
        match self.reflect(&self.cluster.mirror, address, call, recorded).await {
            Reflection::Present(live) if live["metadata"]["uid"] == uid(object)? => Ok(Some(live)),
            _ => self.read_as(object, address).await,
        }
    }

    /// As [`Self::read`], for an object that the run is to remove. Whose it is must be fresh news, so
    /// these lists are not the preview's, and are taken only once the program has ended.
    pub(super) async fn look_at_leaving(&self, address: &Address) -> Result<Option<Json>, Failure> {
        let leaving = || self.recorded_like(address, |is_leaving| is_leaving);
        match self.reflect(&self.seat.leaving, address, Call::Last, leaving).await {
            Reflection::Present(live) => Ok(Some(live)),
            Reflection::Absent | Reflection::Unknown => self.read(address).await,
        }
    }

    /// Whether a creation is likely to find the name free.
    pub(super) async fn seems_absent(&self, address: &Address) -> bool {
        let recorded = || self.recorded_like(address, |_| true);
        let reflection = self.reflect(&self.cluster.mirror, address, Call::Early, recorded).await;
        matches!(reflection, Reflection::Absent)
    }

    async fn reflect(
        &self,
        mirror: &Mirror,
        address: &Address,
        call: Call,
        expected: impl FnOnce() -> HashSet<Key>,
    ) -> Reflection {
        match self.cluster.discovery.collection(address).await {
            Ok(Some(collection)) => mirror.look(address, &collection, call, expected).await,
            _ => Reflection::Unknown,
        }
    }

    /// The stack's objects of this kind in this cluster. `wanted` is told whether one is leaving.
    fn recorded_like(&self, address: &Address, wanted: fn(bool) -> bool) -> HashSet<Key> {
        let (kind, mut keys) = (&address.kind, HashSet::new());
        self.cx.each_recorded(|object, is_leaving| {
            if wanted(is_leaving)
                && self.seat.is_at(seat::place_of(object))
                && let Ok(other) = Address::of(&object.inputs)
                && other.kind.is(&kind.group, &kind.name)
            {
                keys.insert((other.namespace, other.name));
            }
        });
        keys
    }
}
